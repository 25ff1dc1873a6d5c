// Package csv publishes the live rows of each table as a CSV file for spreadsheets.
package csv

import (
	"context"
	"errors"
	"io"
	"os"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
	"source-salesforce/internal/publish/folder"
)

// Example shows how the target is written.
const Example = "csv:DIR"

// sheetRows is how many rows a sheet of Excel or LibreOffice has, the header among them.
const sheetRows = 1 << 20

type address struct{ dir string }

// Parse reads csv:DIR.
func Parse(target string) (publish.Address, error) {
	dir, err := disk.ParsePath(target, Example)
	if err != nil {
		return nil, err
	}
	return address{dir}, nil
}

func (a address) String() string { return "csv:" + a.dir }

func (a address) Open(ctx context.Context, session publish.Session) (publish.Target, error) {
	place, err := folder.OpenLocal(ctx, a.dir, session)
	if err != nil {
		return nil, err
	}
	return folder.New(place, format{session.Log}), nil
}

type format struct{ log logs.Logger }

func (format) Extension() string { return "csv" }

func (format) Encoding() publish.Encoding { return publish.Encoding{Spreadsheet: true} }

// Write leaves the mark out, as a CSV file has no room for one.
func (f format) Write(ctx context.Context, path string, change *publish.Change, _ string) error {
	if change.Table.Rows >= sheetRows {
		if live, _ := change.Rows.Count(ctx); live >= sheetRows { // the write reports a failure
			f.log.Warnf("%s has %d live rows, and a spreadsheet shows only the first %d", change.Table.Name, live, sheetRows-1)
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(header(change.Table.Columns)); err == nil {
		err = change.Rows.WriteCSV(ctx, file)
	}
	return errors.Join(err, file.Close())
}

func (format) Inspect(_ context.Context, file io.ReaderAt, size int64) (folder.Contents, error) {
	start, err := io.ReadAll(io.NewSectionReader(file, 0, min(size, maxHeaderBytes)))
	return parseHeader(string(start)), err
}

func (format) Read(ctx context.Context, path string, into *publish.Readback) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	wanted := header(into.Table.Columns)
	found, err := io.ReadAll(io.LimitReader(file, int64(len(wanted))))
	if err != nil {
		return err
	}
	if string(found) != wanted {
		return publish.Differs("its header is not that of the file's columns")
	}
	return into.AddCSV(ctx, file)
}
