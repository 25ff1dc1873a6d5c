package simorg

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// layout is all that rendering needs besides the rows. It holds nothing that changes.
type layout struct {
	object      string
	outputs     []output
	placeholder bool
	rowBytes    int
	key         string // tells the layouts of workload objects apart; empty for others
}

func (q *query) layout() layout {
	t := q.table
	l := layout{object: t.Name, outputs: q.outputs, placeholder: t.PlaceholderID || t.column(idField) == nil, rowBytes: t.rowBytes}
	if t.generated > 0 {
		slots := make([]int, len(q.outputs))
		for i, out := range q.outputs {
			slots[i] = out.slot
		}
		l.key = fmt.Sprint(t.revision, slots)
	}
	return l
}

// cacheKey names a page by all that decides its bytes.
func (l layout) cacheKey(format string, rows *store, positions []int) string {
	if l.key == "" {
		return ""
	}
	var sum uint64
	for _, position := range positions {
		if sum = mix(sum, position); len(rows.edited)+len(rows.stored) > 0 && rows.at(position) != nil {
			sum = mix(sum, -rows.at(position).revision)
		}
	}
	if l.computes() {
		format += rows.world.key
	}
	return fmt.Sprint(l.key, format, len(positions), sum)
}

// mix folds a number into a hash, by the steps of SplitMix64.
func mix(hash uint64, n int) uint64 {
	hash += uint64(n) + 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>27) * 0x94d049bb133111eb
	return hash ^ hash>>31
}

func (l layout) appendRecord(out []byte, basePath string, r rowRef) []byte {
	id := r.id()
	if l.placeholder {
		id = placeholderID
	}
	path := basePath + "/sobjects/" + l.object + "/" + id
	out = append(out, `{"attributes":{"type":"`+l.object+`","url":"`+path+`"}`...)
	for _, o := range l.outputs {
		parent, name, nested := strings.Cut(o.Name, ".")
		out = append(append(append(out, `,"`...), parent...), `":`...)
		switch cell := r.cell(o.column); {
		case nested:
			out = fmt.Appendf(out, `{"attributes":{"type":%q,"url":"%s/sobjects/%s/%s"},%q:%q}`, parent, basePath, parent, cell, name, cell)
		case o.class == classCompound:
			out = appendCompound(out, o.parts, r)
		case o.class == classBlob && cell != "":
			out = appendString(out, path+"/"+o.Name)
		default:
			out = o.appendJSON(out, cell)
		}
	}
	return append(out, '}')
}

func appendCompound(out []byte, parts []part, r rowRef) []byte {
	if !slices.ContainsFunc(parts, func(p part) bool { return r.cell(p.column) != "" }) {
		return append(out, "null"...)
	}
	separator := byte('{')
	for _, p := range parts {
		out = append(appendString(append(out, separator), p.key), ':')
		out, separator = p.appendJSON(out, r.cell(p.column)), ','
	}
	return append(out, '}')
}

func (c *column) appendJSON(out []byte, cell string) []byte {
	switch {
	case cell == "":
		return append(out, "null"...)
	case c.class == classBool || c.class == classInt || c.class == classDecimal || c.class == classJSON:
		return append(out, cell...)
	case c.class == classAny && cell[:1] == anyBare:
		return append(out, cell[1:]...)
	case c.class == classAny:
		return appendString(out, cell[1:])
	case c.class == classDateTime:
		return appendString(out, offsetZone(cell))
	}
	return appendString(out, cell)
}

func offsetZone(cell string) string {
	if local, utc := strings.CutSuffix(cell, "Z"); utc {
		return local + "+0000"
	}
	return cell
}

func appendString(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			return append(out, must(json.Marshal(text))...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

// sampleRows is how many rows it takes to guess the size of the rest.
const sampleRows = 10

type csvFormat struct {
	delimiter, newline string
	offsetZone         bool
}

func (l layout) csv(format csvFormat, rows *store, positions []int) []byte {
	var out []byte
	line := func(cell func(output) string) {
		for i, o := range l.outputs {
			if i > 0 {
				out = append(out, format.delimiter...)
			}
			out = append(append(append(out, '"'), strings.ReplaceAll(cell(o), `"`, `""`)...), '"')
		}
		out = append(out, format.newline...)
	}
	line(func(o output) string { return o.Name })
	for i, position := range positions {
		if i == sampleRows {
			out = slices.Grow(out, len(out)/sampleRows*len(positions))
		}
		r := rows.row(position)
		line(func(o output) string {
			cell := r.cell(o.column)
			if o.class == classAny && cell != "" {
				return cell[1:]
			}
			if o.class == classDateTime && format.offsetZone {
				return offsetZone(cell)
			}
			return cell
		})
	}
	return out
}
