package csv

import (
	"encoding/csv"
	"strings"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/folder"
	"source-salesforce/internal/store"
)

const (
	// byteOrderMark makes Excel read the file as UTF-8.
	byteOrderMark  = "\uFEFF"
	maxHeaderBytes = 1 << 20
)

// header is the start of a file. A column may be named after a label, so a name is guarded like any text.
func header(columns []publish.Column) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cell := column.Name
		if needsApostrophe(cell) {
			cell = "'" + cell
		}
		if strings.ContainsAny(cell, ",;\t\"\r\n") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		cells[i] = cell
	}
	return byteOrderMark + strings.Join(cells, ",") + "\n"
}

// needsApostrophe looks past apostrophes, so that parseHeader can take exactly one off.
func needsApostrophe(name string) bool {
	return strings.IndexAny(strings.TrimLeft(name, "'"), store.FormulaStarts) == 0
}

// parseHeader reads the start of a file, which a spreadsheet may have saved in its own way.
func parseHeader(start string) folder.Contents {
	rest, marked := strings.CutPrefix(start, byteOrderMark)
	if !strings.ContainsAny(rest, "\r\n") && (marked || strings.HasPrefix(byteOrderMark, start)) {
		return folder.Contents{Broken: true}
	}
	names, err := csv.NewReader(strings.NewReader(rest)).Read()
	if err != nil {
		return folder.Contents{}
	}
	for i, name := range names {
		if needsApostrophe(name) {
			names[i] = strings.TrimPrefix(name, "'")
		}
	}
	return folder.Contents{Columns: names}
}
