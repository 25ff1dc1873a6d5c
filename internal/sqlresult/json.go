package sqlresult

import (
	"encoding/json"
	"io"

	"source-salesforce/internal/scan"
)

// JSON prints an array with an object for each row, each on its own line.
func JSON(out io.Writer) *Printer { return &Printer{out: out, format: &jsonArray{}} }

// RepeatedNames returns each name that several columns have, once. JSON gives all of
// those columns under one key, and most of its readers then keep only the last.
func RepeatedNames(names []string) (repeated []string) {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
		if counts[name] == 2 {
			repeated = append(repeated, name)
		}
	}
	return repeated
}

type jsonArray struct {
	keys   [][]byte
	opened bool
	text   []byte
}

func (j *jsonArray) begin(names []string) {
	for _, name := range names {
		j.keys = append(j.keys, append(scan.AppendString(nil, []byte(name)), ':'))
	}
}

func (j *jsonArray) add(values []json.RawMessage) {
	if j.opened {
		j.text = append(j.text, ",\n{"...)
	} else {
		j.text = append(j.text, "[\n{"...)
	}
	j.opened = true
	for i, value := range values {
		if i > 0 {
			j.text = append(j.text, ',')
		}
		j.text = append(j.text, j.keys[i]...)
		j.text = append(j.text, value...)
	}
	j.text = append(j.text, '}')
}

func (j *jsonArray) block(last bool) []byte {
	text := j.text
	j.text = j.text[:0]
	switch {
	case !last:
		return text
	case j.opened:
		return append(text, "\n]\n"...)
	}
	return []byte("[]\n")
}
