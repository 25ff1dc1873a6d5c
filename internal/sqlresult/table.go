package sqlresult

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"source-salesforce/internal/terminal"
)

// Table prints aligned columns, with every value whole and its control characters spelled out.
func Table(out io.Writer) *Printer {
	t := &wholeTable{}
	t.columns = tabwriter.NewWriter(&t.text, 0, 0, 2, ' ', 0)
	return &Printer{out: out, format: t}
}

// FittedTable prints for a terminal of the given width. It calls cut for each block in which it cuts a value.
func FittedTable(out io.Writer, width int, cut func()) *Printer {
	return &Printer{out: out, format: &fittedTable{width: width, cut: cut}}
}

func cellOf(value json.RawMessage) terminal.Cell {
	if isNull(value) {
		return terminal.Cell{Text: "NULL"}
	}
	return terminal.Cell{Text: textOf(value), Number: bytes.IndexAny(value, "-0123456789") == 0}
}

type wholeTable struct {
	columns *tabwriter.Writer
	text    bytes.Buffer
}

func (t *wholeTable) begin(names []string) { t.line(slices.Clone(names)) }

func (t *wholeTable) add(values []json.RawMessage) {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = cellOf(value).Text
	}
	t.line(cells)
}

func (t *wholeTable) line(cells []string) {
	for i := range cells {
		cells[i] = terminal.Printable(cells[i])
	}
	_, _ = io.WriteString(t.columns, strings.TrimRight(strings.Join(cells, "\t"), "\t")+"\n") // a buffer takes every write
}

func (t *wholeTable) block(bool) []byte {
	_ = t.columns.Flush() // a buffer takes every write
	return t.text.Next(t.text.Len())
}

// fittedTable lays each block out by itself, under its own headings.
type fittedTable struct {
	width int
	cut   func()
	held  terminal.Table
	// printed counts the rows of earlier blocks.
	printed int
}

func (t *fittedTable) begin(names []string) { t.held.Headings = names }

func (t *fittedTable) add(values []json.RawMessage) {
	cells := make([]terminal.Cell, len(values))
	for i, value := range values {
		cells[i] = cellOf(value)
	}
	t.held.Rows = append(t.held.Rows, cells)
}

func (t *fittedTable) block(bool) []byte {
	if len(t.held.Rows) == 0 && t.printed > 0 {
		return nil
	}
	text, cut := t.held.Fit(t.width, t.printed+1)
	if cut {
		t.cut()
	}
	t.printed += len(t.held.Rows)
	t.held.Rows = nil
	return []byte(text)
}
