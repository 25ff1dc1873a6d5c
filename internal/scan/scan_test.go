package scan

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"source-salesforce/internal/rows"
)

// scanCSV returns the records up to the first error, and that error.
func scanCSV(text string) ([][]string, error) {
	batch := rows.Batch{Buf: []byte(text)}
	var records [][]string
	for pos := 0; pos < len(text); {
		batch.Cells = batch.Cells[:0]
		next, err := CSVRow(&batch, pos, len(text))
		if err != nil {
			return records, err
		}
		var record []string
		for _, cell := range batch.Cells {
			record = append(record, string(batch.Text(cell)))
		}
		records, pos = append(records, record), next
	}
	return records, nil
}

func FuzzCSVAgreesWithTheStandardReader(f *testing.F) {
	for _, seed := range []string{"a,b\n", `"a""b",""` + "\n", "\"x\ny\",z\n", `"a"b` + "\n", "a\"b\n", "\"open", ",\n", "\"\x00\\\"\n", strings.Repeat(`"ab","","#",`, 20)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += "\n"
		got, err := scanCSV(text)
		// The standard reader drops CRs and empty lines; the round trip below covers those.
		if strings.Contains(text, "\r") || strings.Contains("\n"+text, "\n\n") {
			return
		}
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, wantErr := reference.ReadAll()
		require.Equal(t, wantErr == nil, err == nil, "errors: %v and %v", wantErr, err)
		if err == nil {
			require.Equal(t, want, got)
		}
	})
}

func FuzzCSVKeepsEveryByteAndSeesEveryCut(f *testing.F) {
	f.Add("a\r\nb", "\r", true)
	f.Add(`"`, "\x00€", false)
	f.Fuzz(func(t *testing.T, first, second string, crlf bool) {
		quote := func(cell string) string { return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"` }
		line := quote(first) + "," + quote(second) + map[bool]string{true: "\r\n", false: "\n"}[crlf]
		got, err := scanCSV(line)
		require.NoError(t, err)
		require.Equal(t, [][]string{{first, second}}, got)
		for cut := max(len(line)-200, 1); cut < len(line); cut++ {
			got, err := scanCSV(line[:cut])
			require.ErrorIs(t, err, io.ErrUnexpectedEOF)
			require.Empty(t, got)
		}
	})
}

// Rows of many quoted cells put the quotes at every place of the search's steps.
func TestLongRowsOfQuotedCellsKeepEveryByte(t *testing.T) {
	cells := rapid.OneOf(rapid.StringMatching(`[a,#\]é]{0,5}`), rapid.StringMatching(`a{50,70}`), rapid.StringMatching(`[a,#"\\\n]{0,4}`))
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(cells, 10, 80).Draw(t, "cells")
		var quoted []string
		for _, cell := range want {
			quoted = append(quoted, `"`+strings.ReplaceAll(cell, `"`, `""`)+`"`)
		}
		line := strings.Join(quoted, ",") + "\n"
		batch := rows.Batch{Buf: []byte(line + line)}
		next, err := CSVRow(&batch, 0, 2*len(line))
		require.NoError(t, err)
		require.Len(t, line, next)
		require.Len(t, batch.Cells, len(want))
		for i, cell := range batch.Cells {
			require.Equal(t, want[i], string(batch.Text(cell)))
			require.Equal(t, want[i] == "", cell.IsNull())
			require.Equal(t, want[i] != "" && isPlain(want[i]), cell.Plain())
		}
		_, err = scanCSV(line[:rapid.IntRange(1, len(line)-1).Draw(t, "cut")])
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}

func FuzzJSONAgreesWithTheStandardDecoder(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e+3,true,null]}`, `"\ud83d\ude00\u0000\/"`, `"\ud800x"`, `01`, `[1,]`, `{"a" 1}`, "\"\t\"", `1.`, `nul`, "{ \"a b\" :\t[ \"\\\" \\\\\" ,\r\nnull ] }"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = append(bytes.Clone(text), ' ')
		j := JSON{Buf: text}
		value := j.Value()
		if errors.Is(j.Err, ErrTooDeep) {
			return
		}
		valid := j.Err == nil && len(bytes.Trim(text[j.Pos:], " \t\r\n")) == 0
		require.Equal(t, json.Valid(text), valid, "%v", j.Err)
		if valid {
			var want bytes.Buffer
			require.NoError(t, json.Compact(&want, text))
			require.Equal(t, want.String(), string(AppendCompact(nil, text)))
		}
		if valid && value.Type == String && utf8.Valid(text) {
			var want string
			require.NoError(t, json.Unmarshal(text, &want))
			require.Equal(t, want, string(Unescape(nil, text[value.Start:value.End])))
		}
	})
}

func FuzzAppendStringRoundTrips(f *testing.F) {
	f.Add("plain text of more than eight bytes \" \\ \x00 \x1f \x7f \u2028 €")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		var got string
		require.NoError(t, json.Unmarshal(AppendString(nil, []byte(text)), &got))
		require.Equal(t, text, got)
	})
}

func TestDeepJSONIsRefused(t *testing.T) {
	j := JSON{Buf: bytes.Repeat([]byte("["), MaxDepth+10)}
	j.Value()
	require.ErrorIs(t, j.Err, ErrTooDeep)
}
