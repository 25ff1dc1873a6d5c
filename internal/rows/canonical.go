package rows

import "time"

// Canonical returns c rewritten to the canonical text of kind, or marked as a
// misfit when it is no such value. It may overwrite c's text or grow Buf.
// Text and JSON cells pass unchanged.
func (b *Batch) Canonical(kind Kind, c Cell) Cell {
	if c.IsNull() {
		return c
	}
	var fits bool
	switch kind {
	case Text, JSON:
		return c
	case Boolean:
		text := b.Text(c)
		fits = string(text) == "true" || string(text) == "false"
	case Integer, Double, Decimal:
		c, fits = b.number(c)
	case Date:
		text := b.Text(c)
		fits = len(text) == dateLen && isDate(text)
	case Time:
		c, fits = b.clock(c)
	case Timestamp:
		c, fits = b.timestamp(c)
	}
	if fits {
		c.bits |= plainBit
	} else {
		c.bits |= misfitBit
	}
	return c
}

// TimestampLayout is the canonical form of a Timestamp, for a time in UTC.
const TimestampLayout = "2006-01-02T15:04:05.000Z"

const (
	dateLen  = len("2006-01-02")
	clockLen = len("15:04:05.000")
	stampLen = dateLen + 1 + clockLen
)

func (b *Batch) timestamp(c Cell) (Cell, bool) {
	text := b.Text(c)
	if len(text) > stampLen && text[dateLen] == 'T' && isDate(text) && isClock(text[dateLen+1:]) {
		if zone := text[stampLen:]; string(zone) == "Z" || string(zone) == "+0000" {
			text[stampLen] = 'Z'
			return Cell{c.offset, uint32(stampLen + 1)}, true
		}
	}
	return b.reformat(c, "2006-01-02T15:04:05")
}

func (b *Batch) clock(c Cell) (Cell, bool) {
	if text := b.Text(c); len(text) == clockLen+1 && text[clockLen] == 'Z' && isClock(text) {
		return c, true
	}
	return b.reformat(c, "15:04:05")
}

// reformat is the slow path for times in another zone or precision. A time
// without a zone is UTC. Digits finer than a millisecond are kept.
func (b *Batch) reformat(c Cell, layout string) (Cell, bool) {
	for _, zone := range [...]string{"Z07:00", "Z0700", ""} {
		t, err := time.Parse(layout+zone, string(b.Text(c)))
		if err != nil {
			continue
		}
		fraction := ".000Z"
		if t.Nanosecond()%int(time.Millisecond) != 0 {
			fraction = ".999999999Z"
		}
		start := len(b.Buf)
		b.Buf = t.UTC().AppendFormat(b.Buf, layout+fraction)
		return Span(start, len(b.Buf)), true
	}
	return c, false
}

// isDate checks the first ten bytes of text.
func isDate(text []byte) bool {
	century, year, month, day := pair(text, 0), pair(text, 2), pair(text, 5), pair(text, 8)
	if text[4] != '-' || text[7] != '-' || century > 99 || year > 99 || month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= 28 || day <= time.Date(century*100+year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

// isClock checks the first twelve bytes of text.
func isClock(text []byte) bool {
	return text[2] == ':' && text[5] == ':' && text[8] == '.' && isDigit(text[11]) &&
		pair(text, 0) < 24 && pair(text, 3) < 60 && pair(text, 6) < 60 && pair(text, 9) < 100
}

// pair reads two digits, and returns 100 for anything else.
func pair(text []byte, at int) int {
	tens, ones := text[at]-'0', text[at+1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int(tens)*10 + int(ones)
}

func isDigit(c byte) bool { return c-'0' <= 9 }
