//go:build iceberg

package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"source-salesforce/internal/publish"
)

// dataPrefix starts the path of each data file that this package writes for the table.
func dataPrefix(held *table.Table) string {
	return fmt.Sprintf("%s/data/%s-", strings.TrimSuffix(held.Location(), "/"), held.Metadata().TableUUID())
}

// writeRanges puts the rows of those keys in storage, as files with the staged table's schema.
func (t *target) writeRanges(ctx context.Context, staged *table.Table, change *publish.Change, ranges []publish.KeyRange) ([]iceberg.DataFile, error) {
	var files []iceberg.DataFile
	for _, keys := range ranges {
		rows := change.All.Within(keys)
		parts, err := t.split(ctx, rows, change.Table.Rows)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			written, err := t.writeFile(ctx, staged, rows.Within(part), change.Table.Key)
			if err != nil {
				return nil, err
			}
			files = append(files, written)
		}
	}
	return files, nil
}

// split returns a range for each file, and none if there are no rows.
func (t *target) split(ctx context.Context, rows publish.Rows, tableRows int64) ([]publish.KeyRange, error) {
	count, bytes, err := rows.Size(ctx)
	if err != nil || count == 0 {
		return nil, err
	}
	return rows.Split(ctx, rowsPerFile(tableRows, count, bytes))
}

func (t *target) writeFile(ctx context.Context, staged *table.Table, rows publish.Rows, key string) (iceberg.DataFile, error) {
	var options publish.ParquetOptions
	for _, field := range staged.Schema().Fields() {
		options.FieldIDs = append(options.FieldIDs, field.ID)
	}
	local := t.session.File.ScratchPath(".parquet")
	defer func() { _ = os.Remove(local) }()
	_, err := rows.WriteParquet(ctx, local, options)
	if err != nil {
		return nil, err
	}
	footer, err := readFooter(local)
	if err != nil {
		return nil, err
	}
	remote := dataPrefix(staged) + uuid.NewString() + ".parquet"
	size, err := t.upload(ctx, staged, local, remote)
	if err != nil {
		return nil, fmt.Errorf("upload a data file: %w", err)
	}
	return table.DataFileFromMetadata(table.DataFileArgs{
		Schema:   staged.Schema(),
		Format:   iceberg.ParquetFile,
		Metadata: footer,
		FilePath: remote,
		FileSize: size,
		Content:  iceberg.EntryContentData,
		// Bounds are cut to 16 characters otherwise, which does not tell two Ids apart.
		Properties: iceberg.Properties{table.MetricsModeColumnConfPrefix + "." + key: "full"},
	})
}

func readFooter(path string) (*metadata.FileMetaData, error) {
	local, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = local.Close() }()
	reader, err := file.NewParquetReader(local)
	if err != nil {
		return nil, err
	}
	return reader.MetaData(), nil
}

func (t *target) upload(ctx context.Context, held *table.Table, local, remote string) (size int64, err error) {
	storage, err := held.FS(ctx)
	if err != nil {
		return 0, err
	}
	writable, ok := storage.(icebergio.WriteFileIO)
	if !ok {
		return 0, errors.New("the table's storage cannot be written")
	}
	source, err := os.Open(local)
	if err != nil {
		return 0, err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return 0, err
	}
	buffered := min(info.Size(), uploadBytes)
	if err := t.uploads.Acquire(ctx, buffered); err != nil {
		return 0, err
	}
	defer t.uploads.Release(buffered)
	destination, err := writable.Create(remote)
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(destination, source)
	return size, errors.Join(destination.Close(), err)
}
