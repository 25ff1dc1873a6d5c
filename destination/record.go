package destination

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
	"source-salesforce/internal/store"
)

// maxWarnings bounds how many of a stream's keys are warned about.
const maxWarnings = 100

var errNoKey = errors.New("its primary key is null or missing")

// decoder gathers a stream's records as rows.
type decoder struct {
	batch rows.Batch
	notes []store.Note
	// masks holds the notes' Keep.
	masks []byte

	// exact and folded give the position of the field for a key, the latter for one in lower case.
	exact, folded map[string]int
	// follower guesses the field that comes after a field, or at 0 the first one.
	follower []int
	// values, present and strays are the record's: by field, and the members that have none.
	values  []scan.Value
	present []bool
	strays  []member
	warned  map[string]bool
	log     logs.Logger
}

func newDecoder(s *stream, log logs.Logger) *decoder {
	width := len(s.fields)
	d := &decoder{
		batch: rows.Batch{Width: len(s.load.Columns)}, exact: map[string]int{}, folded: map[string]int{},
		follower: make([]int, width+1), values: make([]scan.Value, width), present: make([]bool, width), warned: map[string]bool{}, log: log,
	}
	for i, f := range slices.Backward(s.fields) {
		if len(f.path) == 1 {
			d.exact[f.path[0]], d.folded[strings.ToLower(f.path[0])] = i, i
		}
	}
	return d
}

// decode adds the record as a row.
func (s *stream) decode(m *message) error {
	s.match(m)
	var note store.Note
	if len(s.strays) > 0 {
		s.placeStrays(m, &note)
	}
	batch := &s.batch
	first, complete := len(batch.Cells), true
	for i := range s.fields {
		f := &s.fields[i]
		if len(f.path) > 1 {
			s.values[i], s.present[i] = nested(m, f.path), true
		}
		cell := rows.Null
		if s.present[i] {
			cell = cellOf(batch, m.line, s.values[i], f.Kind)
		} else if i != s.flag {
			complete = false
		}
		if cell.Misfit() {
			s.warnOnce(f.path[0], "%s: a value of %q is not of its declared type, so its column holds text")
		}
		batch.Cells = append(batch.Cells, cell)
	}
	row := batch.Cells[first:]
	if len(s.key) > 0 && !slices.ContainsFunc(s.key, func(i int) bool { return !row[i].IsNull() }) {
		batch.Cells = batch.Cells[:first]
		return errNoKey
	}
	s.annotate(m, row, complete, &note)
	s.notes = append(s.notes, note)
	if !s.own {
		s.addAirbyteCells(m)
		return nil
	}
	for _, stray := range s.strays {
		s.warnOnce(string(stray.key), "%s: %.80q is not in the catalog's schema, and is left out. Refresh the source schema.")
	}
	if m.meta != nil && bytes.Contains(m.meta, []byte(`"field"`)) {
		s.warnOnce("meta.changes", "%s: the platform has nulled or truncated values, as %q of a record says")
	}
	return nil
}

// match finds the fields of the keys that are spelled as in the schema.
func (s *stream) match(m *message) {
	clear(s.present)
	s.strays = s.strays[:0]
	previous := 0
	for _, member := range m.data {
		i := s.follower[previous]
		if i >= len(s.fields) || len(s.fields[i].path) > 1 || s.fields[i].path[0] != string(member.key) {
			var known bool
			if i, known = s.exact[string(member.key)]; !known {
				s.strays = append(s.strays, member)
				continue
			}
			s.follower[previous] = i
		}
		s.values[i], s.present[i], previous = member.value, true, i+1
	}
}

// placeStrays takes the keys in another letter case whose field is still free, and a tombstone's.
func (s *stream) placeStrays(m *message, note *store.Note) {
	s.strays = slices.DeleteFunc(s.strays, func(stray member) bool {
		i, known := s.folded[string(bytes.ToLower(stray.key))]
		if known = known && !s.present[i]; known {
			s.values[i], s.present[i] = stray.value, true
		}
		return known
	})
	// In another source's live row, keys of these names are its own data.
	marked := s.own || s.flag >= 0 && s.present[s.flag] && string(rawOf(m.line, s.values[s.flag])) == "true"
	s.strays = slices.DeleteFunc(s.strays, func(stray member) bool {
		switch key := string(stray.key); {
		case !s.marks || key != airbyte.DeletedByKey && key != airbyte.DeletedAtKey:
			return false
		case stray.value.Type == scan.Null || !marked:
			return stray.value.Type == scan.Null
		case key == airbyte.DeletedByKey:
			note.DeletedBy = rows.DeletedBy(textOf(m.line, stray.value))
			return note.DeletedBy != ""
		}
		note.DeletedAt = s.timeOf(m, stray.value)
		return !note.DeletedAt.IsZero()
	})
}

func nested(m *message, path []string) (v scan.Value) {
	for _, member := range m.data {
		if string(member.key) == path[0] {
			v = below(m.line, member.value, path[1:])
		}
	}
	return v
}

// annotate notes whether the row is deleted, and which stored values it keeps.
func (s *stream) annotate(m *message, row []rows.Cell, complete bool, note *store.Note) {
	flagged := s.flag >= 0 && string(s.batch.Text(row[s.flag])) == "true"
	byEvent := s.cdc >= 0 && row[s.cdc].Len() > 0
	if byEvent {
		note.DeletedBy, note.DeletedAt = rows.ByChangeEvent, s.timeOf(m, s.values[s.cdc])
	}
	if len(s.key) == 0 || !byEvent && (complete || !s.own && !flagged) {
		return
	}
	start := len(s.masks)
	note.Tombstone = note.DeletedBy != "" && !byEvent
	for i := range s.fields {
		// A change event for a delete has nulls for the values that it does not carry.
		keep := byte('0')
		if !s.present[i] || byEvent && row[i].IsNull() {
			keep = '1'
		} else if i != s.flag && i != s.cursor && !slices.Contains(s.key, i) {
			note.Tombstone = false
		}
		s.masks = append(s.masks, keep)
	}
	note.Keep = s.masks[start:]
}

// timeOf returns the zero time for what is no timestamp.
func (s *stream) timeOf(m *message, v scan.Value) (t time.Time) {
	if cell := cellOf(&s.batch, m.line, v, rows.Timestamp); !cell.IsNull() && !cell.Misfit() {
		t, _ = time.Parse(time.RFC3339, string(s.batch.Text(cell)))
	}
	return t
}

// warnOnce logs a format that takes the stream and the key.
func (s *stream) warnOnce(key, format string) {
	if !s.warned[key] && len(s.warned) < maxWarnings {
		s.warned[key] = true
		s.log.Warnf(format, s, key)
	}
}
