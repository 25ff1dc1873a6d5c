package sqlresult

import (
	"encoding/json"
	"io"
	"strings"

	"source-salesforce/internal/terminal"
)

// CSV prints a line of names and a line for each row. A null is an empty field
// and empty text is "", which encoding/csv cannot tell apart. On a terminal,
// control characters are spelled out.
func CSV(out io.Writer, onTerminal bool) *Printer {
	return &Printer{out: out, format: &csv{escaped: onTerminal}}
}

type csv struct {
	escaped bool
	text    []byte
}

func (c *csv) begin(names []string) {
	for i, name := range names {
		c.separate(i)
		c.field(name)
	}
	c.text = append(c.text, '\n')
}

func (c *csv) add(values []json.RawMessage) {
	for i, value := range values {
		c.separate(i)
		if !isNull(value) {
			c.field(textOf(value))
		}
	}
	c.text = append(c.text, '\n')
}

func (c *csv) separate(column int) {
	if column > 0 {
		c.text = append(c.text, ',')
	}
}

func (c *csv) field(text string) {
	if c.escaped {
		text = terminal.Printable(text)
	}
	// Some readers drop the spaces around a field that has no quotes.
	if text == "" || strings.ContainsAny(text, "\",\r\n") || strings.TrimSpace(text) != text {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	c.text = append(c.text, text...)
}

func (c *csv) block(bool) []byte {
	text := c.text
	c.text = c.text[:0]
	return text
}
