// Package scan reads and writes the two wire formats, CSV and JSON, as bytes.
// The standard decoders are ten times too slow for the rows, and encoding/csv
// drops the CR of a CR LF inside a cell.
package scan

import (
	"encoding/binary"
	"math/bits"

	"source-salesforce/internal/rows"
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// specials sets the high bit of the first byte of word that is a quote, a
// backslash or a control byte. Later bytes may be marked wrongly.
func specials(word uint64) uint64 {
	// Flipping bit 1 turns a quote into 0x20 and keeps control bytes below it,
	// so one subtraction finds both.
	low, backslash := word^(ones*0x02), word^(ones*'\\')
	return ((low - ones*0x21) | (backslash - ones)) &^ word & highs
}

// specialBits is specials for 64 bytes, with one bit for each.
func specialBits(text *[64]byte) uint64 {
	return specialByte(text[0:]) | specialByte(text[8:])<<8 | specialByte(text[16:])<<16 | specialByte(text[24:])<<24 |
		specialByte(text[32:])<<32 | specialByte(text[40:])<<40 | specialByte(text[48:])<<48 | specialByte(text[56:])<<56
}

// specialByte is specials for the first eight bytes of text, with one bit for each.
func specialByte(text []byte) uint64 {
	// The product has the high bits of all eight bytes side by side in its top byte.
	const gather = 0x0002040810204081
	return specials(binary.LittleEndian.Uint64(text)) * gather >> 56
}

// nextSpecial returns the index of the first quote, backslash or control byte
// at or after i, or len(buf). It reads eight bytes at a step.
func nextSpecial(buf []byte, i int) int {
	for ; i+8 <= len(buf); i += 8 {
		if found := specials(binary.LittleEndian.Uint64(buf[i : i+8])); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(buf) && buf[i] != '"' && buf[i] != '\\' && buf[i] >= ' ' {
		i++
	}
	return i
}

// AppendString appends text, which must be valid UTF-8, as a JSON string.
func AppendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for start := 0; ; {
		i := nextSpecial(text, start)
		dst = append(dst, text[start:i]...)
		if i == len(text) {
			return append(dst, '"')
		}
		switch c := text[i]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, '\\', 'n')
		case '\r':
			dst = append(dst, '\\', 'r')
		case '\t':
			dst = append(dst, '\\', 't')
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
		start = i + 1
	}
}

// isQuoted reports whether JSON has values of the kind as strings.
func isQuoted(kind rows.Kind) bool {
	const unquoted = 1<<rows.Boolean | 1<<rows.Integer | 1<<rows.Double | 1<<rows.Decimal | 1<<rows.JSON
	return unquoted&(uint32(1)<<kind) == 0
}

// AppendCell appends a cell of b as the JSON value that its kind calls for.
func AppendCell(dst []byte, b *rows.Batch, cell rows.Cell, kind rows.Kind) []byte {
	switch {
	case cell.IsNull():
		return append(dst, "null"...)
	case !isQuoted(kind) && !cell.Misfit():
		return append(dst, b.Text(cell)...)
	case cell.Plain():
		return append(append(append(dst, '"'), b.Text(cell)...), '"')
	}
	return AppendString(dst, b.Text(cell))
}
