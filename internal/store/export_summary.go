package store

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"source-salesforce/internal/logs"
)

// A summary is what an Export has said of some tables: their names, columns and
// versions, and no value of a row. It is stored behind a heading that names the
// file's edition, the build that read it, and what the caller had asked for.
type summary struct {
	Org    string
	Tables []summarizedTable
	// Histories has the answers of HistoryVersions, by table.
	Histories map[string]string
}

type summarizedTable struct {
	Table  *ExportTable
	Place  [2]string
	Digest string
}

// build tells this program from another release, which may give out other tables or versions.
// It is found at the start, as an upgrade may replace the file while a follower runs.
var build = findBuild()

func findBuild() string {
	path, _ := os.Executable() // Stat fails then
	info, err := os.Stat(path)
	if err != nil {
		return rand.Text()
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func summaryHeading(edition, request string) string {
	return shortHash(fmt.Sprintln(edition, build, request))
}

// WriteSummary stores what RecallExport gives back. request is any text that stands for how the tables were chosen.
func (e *Export) WriteSummary(ctx context.Context, w io.Writer, request string, tables []*ExportTable) (err error) {
	stored := summary{Histories: e.histories}
	if stored.Org, err = e.Org(ctx); err != nil {
		return err
	}
	for _, t := range tables {
		stored.Tables = append(stored.Tables, summarizedTable{Table: t, Place: [2]string{t.place.schema, t.place.name}, Digest: t.digest})
	}
	encoder := gob.NewEncoder(w)
	if err := encoder.Encode(summaryHeading(e.edition, request)); err != nil {
		return err
	}
	return encoder.Encode(stored)
}

// RecallExport is OpenExport and Tables without the cost of attaching the file, which path
// names as ExistingPath does. It returns nil unless r has a summary for the same request and
// the file's present edition. The tables have their versions, but their rows cannot be read.
func RecallExport(ctx context.Context, path, scratchDir string, log logs.Logger, r io.Reader, request string) (*Export, []*ExportTable) {
	var lock readLock
	defer func() { _ = lock.release() }()
	var heading string
	var stored summary
	decoder := gob.NewDecoder(r)
	if decoder.Decode(&heading) != nil || lock.take(path) != nil || heading != summaryHeading(editionOf(lock.file).Edition, request) || decoder.Decode(&stored) != nil {
		return nil, nil
	}
	e := newExport(ctx, path, scratchDir, log)
	e.recalled = &stored
	tables := make([]*ExportTable, len(stored.Tables))
	for i, t := range stored.Tables {
		tables[i] = t.Table
		tables[i].export = e
		tables[i].place = qualifiedName{t.Place[0], t.Place[1]}
		tables[i].digest = t.Digest
	}
	return e, tables
}
