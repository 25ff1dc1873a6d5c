package rows

// BatchBytes is the size at which a producer hands its batch on. A batch
// exceeds it by one row at most.
const BatchBytes = 256 << 10

// MaxRowBytes is the largest row that is accepted, as it stands on the wire.
const MaxRowBytes = 256 << 20

const (
	nullBit   = 1 << 31
	plainBit  = 1 << 30
	misfitBit = 1 << 29
	sizeMask  = misfitBit - 1
)

// Cell locates one value in its Batch's buffer.
type Cell struct{ offset, bits uint32 }

// Null is the cell with no value. It differs from empty text.
var Null = Cell{bits: nullBit}

// Span is the cell for Buf[start:end].
func Span(start, end int) Cell { return Cell{uint32(start), uint32(end - start)} }

// PlainSpan is Span for text known to be Plain.
func PlainSpan(start, end int) Cell { return Cell{uint32(start), uint32(end-start) | plainBit} }

// IsNull reports whether the cell has no value.
func (c Cell) IsNull() bool { return c.bits&nullBit != 0 }

// Plain promises that the text has no quote, backslash or control byte, so it
// can be copied between JSON or CSV quotes as it is. False promises nothing.
func (c Cell) Plain() bool { return c.bits&plainBit != 0 }

// Misfit reports text that is not of its column's Kind, such as NaN in a
// number. It must be kept as text.
func (c Cell) Misfit() bool { return c.bits&misfitBit != 0 }

// AsMisfit returns the cell marked as a Misfit.
func (c Cell) AsMisfit() Cell { return Cell{c.offset, c.bits | misfitBit} }

// Len is the length of the cell's text in bytes.
func (c Cell) Len() int { return int(c.bits & sizeMask) }

// Batch holds rows of equal width. Each cell is null, a misfit, or the
// canonical text of its column's Kind, and is valid UTF-8.
//
// A batch is on loan: it is valid until the call that received it returns.
type Batch struct {
	Width int
	// Buf holds the cells' text, in any order and with gaps.
	Buf []byte
	// Cells holds the rows one after another.
	Cells []Cell
}

// Len is the number of rows.
func (b *Batch) Len() int {
	if b.Width == 0 {
		return 0
	}
	return len(b.Cells) / b.Width
}

// Row returns the cells of row i.
func (b *Batch) Row(i int) []Cell { return b.Cells[i*b.Width : (i+1)*b.Width] }

// Text returns a cell's bytes, which stay the batch's own.
func (b *Batch) Text(c Cell) []byte {
	return b.Buf[c.offset : c.offset+c.bits&sizeMask]
}

// Store copies text into the buffer and returns its cell.
func (b *Batch) Store(text []byte) Cell {
	start := len(b.Buf)
	b.Buf = append(b.Buf, text...)
	return Span(start, len(b.Buf))
}

// Adopt copies a cell of another batch into the buffer, keeping its flags.
func (b *Batch) Adopt(from *Batch, c Cell) Cell {
	if c.IsNull() {
		return Null
	}
	return Cell{b.Store(from.Text(c)).offset, c.bits}
}

// Full reports whether the batch should be handed on.
func (b *Batch) Full() bool { return len(b.Buf)+8*len(b.Cells) >= BatchBytes }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Buf, b.Cells = b.Buf[:0], b.Cells[:0] }
