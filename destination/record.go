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

const (
	// maxWarnings bounds how many of a stream's keys are warned about, and
	// maxWarnedKeyBytes how much of each is remembered.
	maxWarnings       = 100
	maxWarnedKeyBytes = 1 << 10
	// maxRetainedMembers keeps each of many streams from holding on to the room for a huge record.
	maxRetainedMembers = 256
)

var errNoKey = errors.New("its primary key is null or missing")

// decoder turns a stream's records into rows, and collects them in a batch.
type decoder struct {
	batch rows.Batch
	// notes has an entry for each row of the batch. Their Keep masks point into masks.
	notes []store.Note
	masks []byte

	// fieldByKey and fieldByLowerKey give the position of a key's field.
	fieldByKey, fieldByLowerKey map[string]int
	// nextField[i+1] is the field that followed field i in the last record, and
	// nextField[0] its first. Most sources keep one order, so this saves most lookups.
	nextField []int

	// values and present describe the current record, by field. unknown holds its members that have no field.
	values  []scan.Value
	present []bool
	unknown []member
	// changes lists the record's values that were nulled or cut.
	changes []change

	warned map[warning]bool
	log    logs.Logger
}

func newDecoder(s *stream, log logs.Logger) *decoder {
	width := len(s.fields)
	d := &decoder{
		batch:           rows.Batch{Width: len(s.load.Columns)},
		fieldByKey:      map[string]int{},
		fieldByLowerKey: map[string]int{},
		nextField:       make([]int, width+1),
		values:          make([]scan.Value, width),
		present:         make([]bool, width),
		warned:          map[warning]bool{},
		log:             log,
	}
	// Going backwards lets the first win among fields that differ only in letter case.
	for i, f := range slices.Backward(s.fields) {
		if len(f.path) == 1 {
			d.fieldByKey[f.path[0]] = i
			d.fieldByLowerKey[strings.ToLower(f.path[0])] = i
		}
	}
	return d
}

// decode adds the record to the batch as a row.
func (s *stream) decode(m *message) error {
	s.matchExactKeys(m)
	var note store.Note
	if len(s.unknown) > 0 {
		s.matchOtherLetterCases()
		s.takeTombstoneKeys(m, &note)
	}
	first := len(s.batch.Cells)
	hasEveryField := s.addFieldCells(m)
	row := s.batch.Cells[first:]
	if len(s.key) > 0 && !slices.ContainsFunc(s.key, func(i int) bool { return !row[i].IsNull() }) {
		s.batch.Cells = s.batch.Cells[:first]
		return errNoKey
	}
	s.annotate(m, row, hasEveryField, &note)
	s.notes = append(s.notes, note)
	if s.fromSalesforce {
		s.warnOfLostValues(m)
	} else {
		s.addAirbyteCells(m)
	}
	if cap(s.unknown) > maxRetainedMembers {
		s.unknown = nil
	}
	return nil
}

// addFieldCells adds a cell for each field, and reports whether the record has them all. The deleted flag need not be there.
func (s *stream) addFieldCells(m *message) (hasEveryField bool) {
	hasEveryField = true
	s.changes = s.changes[:0]
	for i := range s.fields {
		f := &s.fields[i]
		if len(f.path) > 1 {
			s.values[i] = nestedValue(m, f.path)
			s.present[i] = true
		}
		cell := rows.Null
		if s.present[i] {
			cell = cellOf(&s.batch, m.line, s.values[i], f.Kind)
			if f.Kind == rows.JSON && s.fromSalesforce && isHash(m.line, s.values[i]) {
				// The catalog is from before the field was hashed.
				cell = cellOf(&s.batch, m.line, s.values[i], rows.Text).AsMisfit()
			}
		} else if i != s.deletedFlag {
			hasEveryField = false
		}
		if cell.Misfit() || !s.fromSalesforce && hasClock(f.Kind) {
			cell = s.fit(i, cell, m.line)
		}
		s.batch.Cells = append(s.batch.Cells, cell)
	}
	return hasEveryField
}

// warnOfLostValues is for a table without the _airbyte columns, which would otherwise record these.
func (s *stream) warnOfLostValues(m *message) {
	for _, unknown := range s.unknown {
		s.warnOnce(string(unknown.key), "%s: %.80q is not in the catalog's schema, and is left out. Refresh the source schema.")
	}
	if m.meta != nil && bytes.Contains(m.meta, []byte(`"field"`)) {
		s.warnOnce("meta.changes", "%s: the platform has nulled or truncated values, as %q of a record says")
	}
}

// matchExactKeys finds the fields of the keys that are spelled as in the schema, and puts the others in unknown.
func (s *stream) matchExactKeys(m *message) {
	clear(s.present)
	s.unknown = s.unknown[:0]
	previous := 0
	for _, member := range m.data {
		i := s.nextField[previous]
		if i >= len(s.fields) || len(s.fields[i].path) > 1 || s.fields[i].path[0] != string(member.key) {
			var known bool
			if i, known = s.fieldByKey[string(member.key)]; !known {
				s.unknown = append(s.unknown, member)
				continue
			}
			s.nextField[previous] = i
		}
		s.values[i] = member.value
		s.present[i] = true
		previous = i + 1
	}
}

// matchOtherLetterCases gives a field that has no value yet the unknown key that differs from its own only in letter case.
func (s *stream) matchOtherLetterCases() {
	s.unknown = slices.DeleteFunc(s.unknown, func(unknown member) bool {
		i, known := s.fieldByLowerKey[string(bytes.ToLower(unknown.key))]
		if !known || s.present[i] {
			return false
		}
		s.values[i] = unknown.value
		s.present[i] = true
		return true
	})
}

// takeTombstoneKeys moves _deleted_by and _deleted_at from the unknown keys into the note.
func (s *stream) takeTombstoneKeys(m *message, note *store.Note) {
	if !s.hasTombstoneKeys {
		return
	}
	flag := s.deletedFlag
	flagged := flag >= 0 && s.present[flag] && string(rawOf(m.line, s.values[flag])) == "true"
	s.unknown = slices.DeleteFunc(s.unknown, func(unknown member) bool {
		switch key := string(unknown.key); {
		case key != airbyte.DeletedByKey && key != airbyte.DeletedAtKey:
			return false
		case unknown.value.Type == scan.Null:
			return true
		case !s.fromSalesforce && !flagged:
			// In another source's live row, keys of these names are its own data.
			return false
		case key == airbyte.DeletedByKey:
			note.DeletedBy = rows.DeletedBy(textOf(m.line, unknown.value))
			return note.DeletedBy != ""
		}
		note.DeletedAt = s.timeOf(m, unknown.value)
		return !note.DeletedAt.IsZero()
	})
}

// nestedValue returns the value at a path of two or more keys, or a null.
func nestedValue(m *message, path []string) (v scan.Value) {
	for _, member := range m.data {
		if string(member.key) == path[0] {
			v = valueAt(m.line, member.value, path[1:])
		}
	}
	return v
}

// annotate notes whether the row is deleted, and which stored values it keeps.
//
// A change event for a delete keeps the values that it leaves out or sends as null.
// A record of the Salesforce source, or a deleted one of any source, keeps those
// that it leaves out. Any other record replaces the whole row.
func (s *stream) annotate(m *message, row []rows.Cell, hasEveryField bool, note *store.Note) {
	flagged := s.deletedFlag >= 0 && string(s.batch.Text(row[s.deletedFlag])) == "true"
	deletedByEvent := s.cdcDeletedAt >= 0 && row[s.cdcDeletedAt].Len() > 0
	if deletedByEvent {
		note.DeletedBy = rows.ByChangeEvent
		note.DeletedAt = s.timeOf(m, s.values[s.cdcDeletedAt])
	}
	keepsValues := deletedByEvent || !hasEveryField && (s.fromSalesforce || flagged)
	if len(s.key) == 0 || !keepsValues {
		return
	}
	start := len(s.masks)
	// A tombstone says what deleted the row, and has no values but its key, cursor and flag.
	note.Tombstone = note.DeletedBy != "" && !deletedByEvent
	for i := range s.fields {
		keep := byte('0')
		if !s.present[i] || deletedByEvent && row[i].IsNull() {
			keep = '1'
		} else if i != s.deletedFlag && i != s.cursor && !slices.Contains(s.key, i) {
			note.Tombstone = false
		}
		s.masks = append(s.masks, keep)
	}
	note.Keep = s.masks[start:]
}

// timeOf returns the zero time for a value that is not a timestamp.
func (s *stream) timeOf(m *message, v scan.Value) (t time.Time) {
	if cell := cellOf(&s.batch, m.line, v, rows.Timestamp); !cell.IsNull() && !cell.Misfit() {
		t, _ = time.Parse(time.RFC3339, string(s.batch.Text(cell))) // Canonical text always parses.
	}
	return t
}

// warning is a message and the key that it is about.
type warning struct{ key, format string }

// warnOnce logs a warning the first time that a key causes it. The format takes the stream and the key.
func (s *stream) warnOnce(key, format string) {
	key = key[:min(len(key), maxWarnedKeyBytes)]
	if !s.warned[warning{key, format}] && len(s.warned) < maxWarnings {
		kept := strings.Clone(key)
		s.warned[warning{kept, format}] = true
		s.log.Warnf(format, s, kept)
	}
}
