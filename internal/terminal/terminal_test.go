package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATableIsCutAtItsWidestTextAndNeverInANumber(t *testing.T) {
	t.Parallel()
	table := Table{Headings: []string{"name", "amount"}, Rows: [][]Cell{
		{{Text: "東京 Heavy Industries Ltd"}, {Text: "12345678901234567890.5", Number: true}},
		{{Text: "a\tb"}, {Text: "NULL"}},
	}}
	for _, c := range []struct {
		width int
		cut   bool
		want  string
	}{
		{49, false, `
name                                       amount
東京 Heavy Industries Ltd  12345678901234567890.5
a\tb                                         NULL
`},
		{42, true, `
name                                amount
東京 Heavy Indust…  12345678901234567890.5
a\tb                                  NULL
`},
		{30, false, `
-- row 7
name    東京 Heavy Industries
        Ltd
amount  12345678901234567890.5
-- row 8
name    a\tb
amount  NULL
`},
	} {
		text, cut := table.Fit(c.width, 7)
		assert.Equal(t, c.want, "\n"+text)
		assert.Equal(t, c.cut, cut)
	}
}

func TestALoneRowIsPrintedWholeWithItsLines(t *testing.T) {
	t.Parallel()
	text, cut := Table{Headings: []string{"plan"}, Rows: [][]Cell{{{Text: "the first line\r\nthe second line"}}}}.Fit(25, 1)
	assert.Equal(t, "-- row 1\nplan  the first line\n      the second line\n", text)
	assert.False(t, cut)
}

func TestAParagraphBreaksBetweenWords(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "  one two\n  three\n  abcdefg\n  hi", Paragraph("one two three abcdefghi", "  ", 9))
}

func FuzzNoTextDrivesOrOverflowsTheTerminal(f *testing.F) {
	f.Add("\x1b]0;title\a\u009b2J\u202e\x7f", "名前 and some more words\r\n\xff", uint8(0))
	f.Add("name", strings.Repeat("wide ", 40), uint8(40))
	f.Fuzz(func(t *testing.T, heading, value string, extra uint8) {
		width := 20 + int(extra)
		row := []Cell{{Text: value}, {Text: heading}}
		for _, rows := range [][][]Cell{nil, {row}, {row, row}} {
			text, _ := Table{Headings: []string{heading, value}, Rows: rows}.Fit(width, 1)
			for line := range strings.SplitSeq(text, "\n") {
				require.LessOrEqual(t, runewidth.StringWidth(line), width, line)
				require.False(t, strings.ContainsFunc(line, isControl), line)
			}
		}
		plain, err := json.Marshal(heading)
		require.NoError(t, err)
		var safe strings.Builder
		_, err = JSON{To: &safe}.Write(plain)
		require.NoError(t, err)
		require.JSONEq(t, string(plain), safe.String())
		require.False(t, strings.ContainsFunc(safe.String(), isControl))
	})
}
