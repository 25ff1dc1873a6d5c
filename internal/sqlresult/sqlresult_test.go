package sqlresult

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func rowOf(values ...string) (row []json.RawMessage) {
	for _, value := range values {
		row = append(row, json.RawMessage(value))
	}
	return row
}

func TestCSVKeepsEveryValueApart(t *testing.T) {
	t.Parallel()
	for onTerminal, last := range map[bool]string{false: "\"a\r\nb\",\x1b[2J", true: `a\r\nb,\x1b[2J`} {
		var out strings.Builder
		p := CSV(&out, onTerminal)
		require.NoError(t, p.Header([]string{"a,b", "c"}))
		for _, row := range [][]string{
			{`null`, `""`}, {`"null"`, `" x"`}, {`12345678901234567890.10`, `true`}, {`"say \"hi\""`, `{"k":1}`}, {`"a\r\nb"`, `"\u001b[2J"`},
		} {
			require.NoError(t, p.Row(rowOf(row...)))
		}
		require.NoError(t, p.Finish())
		assert.Equal(t, `"a,b",c
,""
null," x"
12345678901234567890.10,true
"say ""hi""","{""k"":1}"
`+last+"\n", out.String())
	}
}

func TestANameIsRepeatedOnlyInTheSameLetterCase(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ names, want []string }{
		{nil, nil},
		{[]string{"id", "name"}, nil},
		{[]string{"name", "Name"}, nil},
		{[]string{"name", "name", "name"}, []string{"name"}},
		{[]string{"id", "name", "city", "id", "name"}, []string{"id", "name"}},
	} {
		assert.Equal(t, c.want, RepeatedNames(c.names), c.names)
	}
}

func TestEachFormatPrintsABlockAtATimeAndLosesNoRow(t *testing.T) {
	t.Parallel()
	value := strings.Repeat("x", blockBytes/4)
	var out strings.Builder
	for name, p := range map[string]*Printer{"csv": CSV(&out, false), "json": JSON(&out), "table": Table(&out), "fitted": FittedTable(&out, len(value), nil)} {
		out.Reset()
		require.NoError(t, p.Header([]string{"a"}))
		for i := range 6 {
			assert.Equal(t, i >= 4, p.Printed, name)
			assert.Equal(t, i/4*4*len(value), strings.Count(out.String(), "x"), name)
			require.NoError(t, p.Row(rowOf(`"`+value+`"`)))
		}
		require.NoError(t, p.Finish())
		assert.Equal(t, 6*len(value), strings.Count(out.String(), "x"), name)
		assert.Equal(t, name == "json", json.Valid([]byte(out.String())), name)
	}
}
