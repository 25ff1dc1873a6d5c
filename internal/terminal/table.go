package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	gap      = "  "
	ellipsis = "…"
	// narrowestCut is the least that a column of text is cut to. It leaves an Id whole.
	narrowestCut = 18
)

// Cell is one value of a Table.
type Cell struct {
	Text string
	// Number aligns the text to the right, and keeps it from being cut.
	Number bool
}

// Table is rows under their headings. Its text is escaped when it is laid out.
type Table struct {
	Headings []string
	Rows     [][]Cell
}

// Fit lays the table out in lines no wider than width, and reports whether it cut a value.
//
// The widest columns of text are cut first. Where that is not enough, or there
// is only one row, each row is printed whole, with a line for each column.
// Such rows are numbered from first.
func (t Table) Fit(width, first int) (text string, cut bool) {
	columns := t.measure()
	widths := fitWidths(columns, width)
	cut = !slices.EqualFunc(columns, widths, func(c column, width int) bool { return c.widest == width })
	if widths == nil || cut && len(t.Rows) == 1 {
		return t.asRecords(width, first), false
	}
	var lines strings.Builder
	headings := make([]Cell, len(columns))
	for i, heading := range t.Headings {
		headings[i] = Cell{Text: heading, Number: columns[i].numbers}
	}
	writeRow(&lines, headings, columns, widths)
	for _, row := range t.Rows {
		writeRow(&lines, row, columns, widths)
	}
	return lines.String(), cut
}

// column is how wide a column's cells are, and how narrow it may be made.
type column struct {
	widest, narrowest int
	numbers           bool
}

func (t Table) measure() []column {
	columns := make([]column, len(t.Headings))
	for i, heading := range t.Headings {
		c := &columns[i]
		c.widest = runewidth.StringWidth(Printable(heading))
		for _, row := range t.Rows {
			c.widest = max(c.widest, runewidth.StringWidth(Printable(row[i].Text)))
			if row[i].Number {
				c.numbers = true
				c.narrowest = max(c.narrowest, len(row[i].Text))
			}
		}
		c.narrowest = max(c.narrowest, min(c.widest, narrowestCut))
	}
	return columns
}

// fitWidths finds the highest limit on a column's width under which a line fits. It returns nil if there is none.
func fitWidths(columns []column, width int) []int {
	widths := make([]int, len(columns))
	for limit := width; limit > 0; limit-- {
		total := len(gap) * (len(columns) - 1)
		for i, c := range columns {
			widths[i] = max(c.narrowest, min(c.widest, limit))
			total += widths[i]
		}
		if total <= width {
			return widths
		}
	}
	return nil
}

func writeRow(lines *strings.Builder, row []Cell, columns []column, widths []int) {
	cells := make([]string, len(row))
	for i, cell := range row {
		text := runewidth.Truncate(Printable(cell.Text), widths[i], ellipsis)
		if columns[i].numbers {
			cells[i] = runewidth.FillLeft(text, widths[i])
		} else {
			cells[i] = runewidth.FillRight(text, widths[i])
		}
	}
	lines.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n")
}

// asRecords puts each value beside its heading, over as many lines as it takes.
func (t Table) asRecords(width, first int) string {
	var lines strings.Builder
	if len(t.Rows) == 0 {
		for _, heading := range t.Headings {
			lines.WriteString(runewidth.Wrap(Printable(heading), width) + "\n")
		}
	}
	margin := 0
	for _, heading := range t.Headings {
		margin = max(margin, min(runewidth.StringWidth(Printable(heading)), width/2))
	}
	for n, row := range t.Rows {
		fmt.Fprintf(&lines, "-- row %d\n", first+n)
		for i, cell := range row {
			heading := runewidth.Truncate(Printable(t.Headings[i]), margin, ellipsis)
			for _, line := range wrap(cell.Text, width-margin-len(gap)) {
				lines.WriteString(strings.TrimRight(runewidth.FillRight(heading, margin)+gap+line, " ") + "\n")
				heading = ""
			}
		}
	}
	return lines.String()
}

// wrap breaks text at its own line ends, and wherever a line would pass width.
func wrap(text string, width int) (lines []string) {
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\r\n", "\n"), "\n") {
		lines = append(lines, strings.Split(runewidth.Wrap(Printable(line), width), "\n")...)
	}
	return lines
}
