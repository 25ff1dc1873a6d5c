package publishtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"source-salesforce/internal/publish"
)

// contents is a table of the file: its rows, and the type of each column.
type contents struct {
	rows  []Row
	types map[string]string
}

func (f *File) contents(table string) contents {
	attach := fmt.Sprintf("ATTACH %s AS file (READ_ONLY)", Literal(f.Path))
	c := contents{rows: Query(f.t, attach, "file.main."+Ident(table)), types: map[string]string{}}
	for _, column := range Query(f.t, attach, "(DESCRIBE file.main."+Ident(table)+")") {
		c.types[*column["column_name"]] = *column["column_type"]
	}
	return c
}

// encoded applies the documented rules of an encoding, apart from the code that does so in a publish.
func (c contents) encoded(encoding publish.Encoding) (encoded []Row) {
	for _, stored := range c.rows {
		if encoding.Spreadsheet && stored["_deleted_at"] != nil {
			continue
		}
		row := Row{}
		for name, value := range stored {
			if encoding.Spreadsheet && strings.HasPrefix(name, "_") {
				continue
			}
			if value != nil {
				value = new(encodeText(*value, c.types[name], encoding))
			}
			row[name] = value
		}
		encoded = append(encoded, row)
	}
	return encoded
}

func encodeText(text, sqlType string, encoding publish.Encoding) string {
	switch {
	case encoding.ReplaceNUL && sqlType == "JSON":
		return strings.NewReplacer(`\\`, `\\`, `\u0000`, "\uFFFD").Replace(text)
	case encoding.ReplaceNUL:
		return strings.ReplaceAll(text, "\x00", "\uFFFD")
	case encoding.Spreadsheet && sqlType == "VARCHAR" && strings.IndexAny(text, "=+-@\t\r\x00") == 0:
		return "'" + text
	}
	return text
}

// lines spells each row in one way, and sorts them. A table without a key is
// stamped anew by each sync, which need not reach a target.
func (c contents) lines(table []Row) []string {
	lines := []string{}
	for _, row := range table {
		var cells []string
		for _, name := range slices.Sorted(maps.Keys(row)) {
			switch _, keyed := c.types["id"]; {
			case name == "_synced_at" && !keyed:
			case row[name] == nil:
				cells = append(cells, name+"=null")
			default:
				cells = append(cells, fmt.Sprintf("%s=%q", name, canonical(*row[name], c.types[name])))
			}
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	slices.Sort(lines)
	return lines
}

// canonical returns text as it is where it is no value of the type.
func canonical(text, sqlType string) string {
	switch kind, _, _ := strings.Cut(sqlType, "("); kind {
	case "BOOLEAN":
		if value, err := strconv.ParseBool(text); err == nil {
			return strconv.FormatBool(value)
		}
	case "DOUBLE":
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			return fmt.Sprint(value)
		}
	case "BIGINT", "DECIMAL":
		if value, ok := new(big.Rat).SetString(text); ok {
			return value.RatString()
		}
	case "TIME", "TIMESTAMP WITH TIME ZONE":
		for _, layout := range []string{time.TimeOnly, "15:04:05Z", time.RFC3339, "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z07:00"} {
			if value, err := time.Parse(layout, text); err == nil {
				return value.UTC().Format(time.RFC3339Nano)
			}
		}
	case "JSON":
		var value any
		if json.Unmarshal([]byte(text), &value) == nil {
			sorted, _ := json.Marshal(value) // what was just parsed can be written
			return string(sorted)
		}
	}
	return text
}
