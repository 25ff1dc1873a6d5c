//go:build iceberg

package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"source-salesforce/internal/publish"
)

// Faults of a table that only writing it anew mends. Each completes "the table differs:".
var (
	errDeleteFiles = errors.New("another writer has deleted or changed rows with delete files")
	errManifests   = errors.New("a manifest is missing or damaged")
)

func isDamage(err error) bool { return errors.Is(err, errDeleteFiles) || errors.Is(err, errManifests) }

// dataFiles lists the files of the current snapshot.
func dataFiles(ctx context.Context, held *table.Table) ([]iceberg.DataFile, error) {
	snapshot := held.CurrentSnapshot()
	if snapshot == nil {
		return nil, nil
	}
	storage, err := held.FS(ctx)
	if err != nil {
		return nil, err
	}
	manifests, err := snapshot.Manifests(storage)
	if err != nil {
		return nil, manifestError(ctx, err)
	}
	var files []iceberg.DataFile
	for _, manifest := range manifests {
		const discardDeleted = true
		for entry, err := range manifest.Entries(storage, discardDeleted) {
			if err != nil {
				return nil, manifestError(ctx, err)
			}
			if entry.DataFile().ContentType() != iceberg.EntryContentData {
				return nil, errDeleteFiles
			}
			files = append(files, entry.DataFile())
		}
	}
	return files, nil
}

// manifestError tells a manifest that is lost or cannot be parsed from one that is out of reach for now.
func manifestError(ctx context.Context, err error) error {
	_, notOpened := errors.AsType[*fs.PathError](err)
	if notOpened && !errors.Is(err, fs.ErrNotExist) || isOutage(err) || ctx.Err() != nil {
		return fmt.Errorf("read the manifests: %w", err)
	}
	return errManifests
}

func (t *target) Read(ctx context.Context, into *publish.Readback) error {
	return t.attempt(ctx, func(ctx context.Context) error {
		held := t.loaded(into.Table.Name)
		if err := compareSchema(held.Schema(), into.Table.Columns); err != nil {
			return err
		}
		files, err := dataFiles(ctx, held)
		if isDamage(err) {
			return publish.Differs("%v", err)
		}
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := t.readFile(ctx, held, file, into); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *target) readFile(ctx context.Context, held *table.Table, file iceberg.DataFile, into *publish.Readback) error {
	local := into.ScratchPath(".parquet")
	defer func() { _ = os.Remove(local) }()
	size, err := download(ctx, held, file.FilePath(), local)
	switch {
	case errors.Is(err, errNoDataFile):
		return publish.Differs("its file %s is missing", file.FilePath())
	case err != nil:
		return fmt.Errorf("download a data file: %w", err)
	}
	footer, err := readFooter(local)
	if err != nil || size != file.FileSizeBytes() || footer.GetNumRows() != file.Count() {
		return publish.Differs("its file %s is not the Parquet file that the manifest describes", file.FilePath())
	}
	// Iceberg's readers find a column by its field id, and DuckDB below by its name.
	for i := range footer.Schema.NumColumns() {
		column := footer.Schema.Column(i).SchemaNode()
		if field, found := held.Schema().FindFieldByName(column.Name()); found && column.FieldID() >= 0 && int(column.FieldID()) != field.ID {
			return publish.Differs("its column %s was dropped or renamed, and another has the name", field.Name)
		}
	}
	return into.AddParquet(ctx, local)
}

var errNoDataFile = errors.New("no such data file")

func download(ctx context.Context, held *table.Table, remote, local string) (size int64, err error) {
	storage, err := held.FS(ctx)
	if err != nil {
		return 0, err
	}
	source, err := storage.Open(remote)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errNoDataFile
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = source.Close() }()
	destination, err := os.OpenFile(local, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(destination, source)
	return size, errors.Join(err, destination.Close())
}
