package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
	"source-salesforce/internal/publish/folder"
	"source-salesforce/internal/store"
)

// markKey names the owner's mark in a file's metadata.
const markKey = "source-salesforce"

// A file starts with magic. It ends with its footer, and a trailer of the footer's length and magic.
const (
	magic        = "PAR1"
	trailerBytes = 8
)

type format struct{ export *store.Export }

func (format) Extension() string { return "parquet" }

func (format) Encoding() publish.Encoding { return publish.Encoding{} }

func (format) Write(ctx context.Context, path string, change *publish.Change, mark string) error {
	_, err := change.Rows.WriteParquet(ctx, path, publish.ParquetOptions{Metadata: map[string]string{markKey: mark}})
	return err
}

func (format) Read(ctx context.Context, path string, into *publish.Readback) error {
	return into.AddParquet(ctx, path)
}

// Inspect shows DuckDB a file of the footer alone, so that a large one need not be downloaded.
func (f format) Inspect(ctx context.Context, file io.ReaderAt, size int64) (folder.Contents, error) {
	start, err := io.ReadAll(io.NewSectionReader(file, 0, min(size, int64(len(magic)))))
	if err != nil || !strings.HasPrefix(magic, string(start)) {
		return folder.Contents{}, err
	}
	footer, err := findFooter(file, size)
	if footer == nil {
		return folder.Contents{Broken: true}, err
	}
	path := f.export.ScratchPath(".parquet")
	defer func() { _ = os.Remove(path) }()
	if err := disk.WriteFile(path, io.MultiReader(strings.NewReader(magic), footer)); err != nil {
		return folder.Contents{}, err
	}
	columns, mark, err := f.export.DescribeParquet(ctx, path, markKey)
	if _, unreadable := errors.AsType[*store.ShapeError](err); unreadable {
		// The file is whole, so it may be the user's, with something that DuckDB does not know.
		return folder.Contents{}, nil
	}
	return folder.Contents{Columns: columns, Mark: mark}, err
}

// findFooter returns the footer with its trailer, or nil if the file does not end in one.
func findFooter(file io.ReaderAt, size int64) (*io.SectionReader, error) {
	room := size - int64(len(magic))
	if room < trailerBytes {
		return nil, nil
	}
	trailer := make([]byte, trailerBytes)
	if _, err := io.ReadFull(io.NewSectionReader(file, size-trailerBytes, trailerBytes), trailer); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer)) + trailerBytes
	if !strings.HasSuffix(string(trailer), magic) || length > room {
		return nil, nil
	}
	return io.NewSectionReader(file, size-length, length), nil
}
