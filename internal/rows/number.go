package rows

import (
	"bytes"
	"strconv"
)

// maxPadding is the most zeros that writing out an exponent may add.
const maxPadding = 40

// number gives the canonical Number: a JSON number in plain digits with no
// needless zero, so 12.0 is 12 and 1.0E7 is 10000000. Only a value that would
// need more than maxPadding zeros keeps an exponent. No float is involved.
func (b *Batch) number(c Cell) (Cell, bool) {
	text := b.Text(c)
	sign := 0
	if len(text) > 0 && text[0] == '-' {
		sign = 1
	}
	point := skipDigits(text, sign)
	end := point
	if end < len(text) && text[end] == '.' {
		end = skipDigits(text, end+1)
	}
	whole, fraction := text[sign:point], text[min(point+1, end):end]
	if len(whole)+len(fraction) == 0 {
		return c, false
	}
	if end == len(text) && len(whole) > 0 && (whole[0] != '0' || len(whole) == 1 && sign == 0) {
		for end > point && (text[end-1] == '0' || end == point+1) {
			end--
		}
		return Cell{c.offset, uint32(end)}, true
	}
	exponent, ok := parseExponent(text[end:])
	if !ok {
		return c, false
	}
	start := len(b.Buf)
	b.Buf = appendNumber(b.Buf, sign == 1, whole, fraction, exponent)
	return Span(start, len(b.Buf)), true
}

func skipDigits(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

func parseExponent(text []byte) (int, bool) {
	if len(text) == 0 {
		return 0, true
	}
	if text[0]|0x20 != 'e' {
		return 0, false
	}
	exponent, err := strconv.ParseInt(string(text[1:]), 10, 16)
	return int(exponent), err == nil
}

func appendNumber(dst []byte, negative bool, whole, fraction []byte, exponent int) []byte {
	var scratch [40]byte
	digits := bytes.TrimLeft(append(append(scratch[:0], whole...), fraction...), "0")
	point := len(digits) - len(fraction) + exponent
	digits = bytes.TrimRight(digits, "0")
	if len(digits) == 0 {
		return append(dst, '0')
	}
	if negative {
		dst = append(dst, '-')
	}
	const zeros = "0000000000000000000000000000000000000000"
	switch {
	case point < -maxPadding || point > len(digits)+maxPadding:
		dst = append(append(dst, digits...), 'E')
		return strconv.AppendInt(dst, int64(point-len(digits)), 10)
	case point <= 0:
		return append(append(append(dst, "0."...), zeros[:-point]...), digits...)
	case point >= len(digits):
		return append(append(dst, digits...), zeros[:point-len(digits)]...)
	}
	return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
}
