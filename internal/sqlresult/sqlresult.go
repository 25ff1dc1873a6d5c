// Package sqlresult prints a query's result as a table, as CSV or as JSON.
//
// Rows are gathered into blocks of a few megabytes, and a block is printed when
// it is full. So memory stays bounded, and a query that fails within its first
// block prints nothing. Only a table on a terminal ever cuts a value.
package sqlresult

import (
	"bytes"
	"encoding/json"
	"io"
)

const (
	// blockBytes bounds the rows that are held back. A table's columns are aligned within a block.
	blockBytes = 4 << 20
	// cellBytes is what a cell's bookkeeping takes, which outweighs a short value.
	cellBytes = 64
)

// format gathers rows, and turns them into text a block at a time.
type format interface {
	begin(names []string)
	add(values []json.RawMessage)
	// block returns the text of what was added since the last call. It is valid until the next add.
	block(last bool) []byte
}

// Printer prints one result. Call Header, then Row for each row, then Finish.
type Printer struct {
	out    io.Writer
	format format
	held   int
	// Printed is set once any of the result has been written.
	Printed bool
}

// Header takes the names of the columns.
func (p *Printer) Header(names []string) error {
	p.format.begin(names)
	return nil
}

// Row takes a JSON value for each column, and keeps no reference to them.
func (p *Printer) Row(values []json.RawMessage) error {
	p.format.add(values)
	for _, value := range values {
		p.held += len(value) + cellBytes
	}
	if p.held < blockBytes {
		return nil
	}
	return p.print(false)
}

// Finish prints what is still held back.
func (p *Printer) Finish() error { return p.print(true) }

func (p *Printer) print(last bool) error {
	p.held = 0
	p.Printed = true
	_, err := p.out.Write(p.format.block(last))
	return err
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }

// textOf returns a string without its quotes and escapes, and any other value as JSON spells it.
func textOf(value json.RawMessage) string {
	if len(value) < len(`""`) || value[0] != '"' {
		return string(value)
	}
	var text string
	if bytes.IndexByte(value, '\\') < 0 || json.Unmarshal(value, &text) != nil {
		return string(value[1 : len(value)-1])
	}
	return text
}
