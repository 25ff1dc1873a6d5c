package salesforce

import (
	"hash/maphash"
	"strings"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
)

// recordScanner turns the records of REST pages into rows.
type recordScanner struct {
	buffer *scanBuffer
	kinds  []rows.Kind
	slots  map[string]int
	// lastKeys holds the previous record's keys as they were spelled, commas and
	// colons included. The next record nearly always repeats them.
	lastKeys []knownKey
	row      []rows.Cell
	keyed    bool

	// A page that is fetched again may hold other rows, or fewer. delivered has a
	// hash of each Id of the current page. When the page is retried they go into
	// repeats, and are skipped until the query ends. Rows without an Id cannot be
	// recognised, so page checks that they come again unchanged.
	seed      maphash.Seed
	delivered []uint64
	repeats   map[uint64]bool
	page      retriedPage
}

type knownKey struct {
	literal string
	slot    int
}

const noSlot = -1

func newRecordScanner(sb *scanBuffer, fields []*Field) *recordScanner {
	s := &recordScanner{buffer: sb, slots: map[string]int{}, row: make([]rows.Cell, len(fields)), seed: maphash.MakeSeed(), repeats: map[uint64]bool{}}
	for i, field := range fields {
		s.slots[strings.ToLower(field.Name)] = i
		s.kinds = append(s.kinds, field.Kind())
	}
	s.keyed = len(fields) > 0 && fields[0].Name == "Id"
	return s
}

// nextPage starts a new page.
func (s *recordScanner) nextPage() {
	s.delivered = s.delivered[:0]
	s.page = retriedPage{}
}

// restart starts another attempt at the same page.
func (s *recordScanner) restart() {
	s.page.restart()
	for _, id := range s.delivered {
		s.repeats[id] = true
	}
}

// scan reads one record into s.row.
func (s *recordScanner) scan(j *scan.JSON) {
	for i := range s.row {
		s.row[i] = rows.Null
	}
	j.Expect('{')
	for member := 0; j.Err == nil; member++ {
		if member >= len(s.lastKeys) || !j.Literal(s.lastKeys[member].literal) {
			if !s.readKey(j, member) {
				return
			}
		}
		value := j.Value()
		if slot := s.lastKeys[member].slot; slot != noSlot && value.Type != scan.Null && j.Err == nil {
			s.row[slot] = s.cell(j.Buf, value, slot)
		}
	}
}

// readKey parses a key that lastKeys did not predict, and remembers it.
// It returns false at the record's end.
func (s *recordScanner) readKey(j *scan.JSON, member int) bool {
	start := j.Pos
	if !j.More('}', member == 0) {
		return false
	}
	slot, wanted := s.slots[strings.ToLower(string(j.Key()))]
	if j.Err != nil {
		return false
	}
	if !wanted {
		slot = noSlot
	}
	s.lastKeys = append(s.lastKeys[:member], knownKey{string(j.Buf[start:j.Pos]), slot})
	return true
}

// cell gives a value the text that Bulk would have given it. Bulk cannot tell
// empty text from null, so neither does this.
func (s *recordScanner) cell(buf []byte, value scan.Value, slot int) rows.Cell {
	b := &s.buffer.batch
	switch {
	case value.Start == value.End:
		return rows.Null
	case value.Type == scan.Nested:
		start := len(b.Buf)
		b.Buf = scan.AppendCompact(b.Buf, buf[value.Start:value.End])
		return rows.Span(start, len(b.Buf))
	case value.Type == scan.String && s.kinds[slot] == rows.JSON:
		return rows.Span(value.Start-1, value.End+1)
	case value.Escaped:
		start := len(b.Buf)
		b.Buf = scan.Unescape(b.Buf, buf[value.Start:value.End])
		return rows.Span(start, len(b.Buf))
	}
	return rows.PlainSpan(value.Start, value.End)
}

// keep adds the scanned row to the batch, unless an earlier attempt delivered it.
func (s *recordScanner) keep(raw []byte) (fresh bool, err error) {
	b := &s.buffer.batch
	if s.keyed && !s.row[0].IsNull() && string(b.Text(s.row[0])) != PlaceholderID {
		id := maphash.Bytes(s.seed, b.Text(s.row[0]))
		if s.repeats[id] {
			return false, nil
		}
		s.delivered = append(s.delivered, id)
	} else if fresh, err := s.page.next(raw); !fresh {
		return false, err
	}
	b.Cells = append(b.Cells, s.row...)
	s.buffer.repairUTF8(raw)
	return true, nil
}
