package salesforce

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/rows"
)

// Receiver takes the rows of a query.
type Receiver struct {
	// Rows gets batches with one cell for each field of the query.
	Rows func(*rows.Batch) error
	// Total, if set, gets the number of rows that Salesforce announced.
	Total func(int64)
	// Page, if set, is called between replies, when no request is open.
	Page func() error
}

const maxLentBytes = 4 * rows.BatchBytes

// window is a stretch of a reply's body that doubles as the buffer of a batch,
// so that most cells are never copied.
type window struct {
	source  io.Reader
	batch   rows.Batch
	deliver func(*rows.Batch) error
	// lent is the batch before, which delivery delivers on another core while this one is scanned.
	lent     rows.Batch
	delivery errgroup.Group
	// batch.Buf[pos:end] is input that is not scanned yet. Rewritten cells lie past end.
	pos, end int
	// ended is why the source has no more; io.EOF if it ended cleanly.
	ended error

	// typed lists the columns whose text has a canonical form.
	typed []typedColumn
	// mended counts the cells that were not valid UTF-8.
	mended int
}

type typedColumn struct {
	index int
	kind  rows.Kind
	// mixed marks anyType, whose datetimes the two APIs spell differently.
	mixed bool
}

func newWindow(fields []*Field, deliver func(*rows.Batch) error) *window {
	w := &window{batch: rows.Batch{Width: len(fields)}, lent: rows.Batch{Width: len(fields)}, deliver: deliver}
	for i, field := range fields {
		if kind, mixed := field.Kind(), field.Type == "anyType"; mixed || kind != rows.Text && kind != rows.JSON {
			w.typed = append(w.typed, typedColumn{i, kind, mixed})
		}
	}
	return w
}

// open starts on a new body and keeps the memory.
func (w *window) open(source io.Reader) {
	w.batch.Reset()
	w.source, w.pos, w.end, w.ended = source, 0, 0, nil
}

// flush hands on the rows that are scanned, and returns once all are delivered.
// Every use of a body ends with it.
func (w *window) flush() error {
	if err := w.delivery.Wait(); err != nil || len(w.batch.Cells) == 0 {
		return err
	}
	err := w.finish(&w.batch)
	w.batch.Cells = w.batch.Cells[:0]
	return err
}

// lend starts the delivery of the rows that are scanned, and leaves the batch
// with nothing but the input that is not.
func (w *window) lend() error {
	rest := w.batch.Buf[w.pos:w.end]
	// Rows of megabytes are delivered in place, as a second buffer would double their memory.
	if len(w.batch.Cells) == 0 || w.end > maxLentBytes {
		var err error
		if len(w.batch.Cells) > 0 {
			err = w.flush()
		}
		w.batch.Buf = append(w.batch.Buf[:0], rest...)
		return err
	}
	if err := w.delivery.Wait(); err != nil {
		return err
	}
	w.batch, w.lent = w.lent, w.batch
	w.batch.Reset()
	w.batch.Buf = append(w.batch.Buf, rest...)
	w.delivery.Go(func() error { return w.finish(&w.lent) })
	return nil
}

// refill reads on. It returns the reason when there is no more.
func (w *window) refill() error {
	if w.ended != nil {
		return w.ended
	}
	if err := w.lend(); err != nil {
		return err
	}
	buf := w.batch.Buf
	if len(buf) >= rows.MaxRowBytes {
		return fmt.Errorf("a row is larger than the limit of %d MB", rows.MaxRowBytes>>20)
	}
	// Doubling for a row that does not fit keeps its rescans linear. Growing
	// from a small start keeps a small reply cheap.
	goal := min(max(rows.BatchBytes, 2*len(buf)), rows.MaxRowBytes)
	if goal > maxLentBytes && cap(buf) < 2*goal {
		// Room for the rewritten cells too: growing by steps would leave several times as much garbage.
		buf = append(make([]byte, 0, 3*goal), buf...)
	}
	for len(buf) < goal && w.ended == nil {
		buf = slices.Grow(buf, min(goal-len(buf), max(len(buf), 16<<10)))
		var n int
		n, w.ended = w.source.Read(buf[len(buf):min(goal, cap(buf))])
		buf = buf[:len(buf)+n]
	}
	w.batch.Buf, w.pos, w.end = buf, 0, len(buf)
	return nil
}

// more is refill in the middle of a value, where a clean end is a cut.
func (w *window) more() error {
	err := w.refill()
	if errors.Is(err, io.EOF) && errors.Is(w.ended, io.EOF) {
		return retryf("the reply ends in the middle of a value")
	}
	return err
}

// mend replaces what is not UTF-8 in the last row of the batch, scanned from raw.
func (w *window) mend(raw []byte) {
	if utf8.Valid(raw) {
		return
	}
	b := &w.batch
	row := b.Cells[len(b.Cells)-b.Width:]
	for i, cell := range row {
		if text := b.Text(cell); !utf8.Valid(text) {
			row[i] = b.Store(bytes.ToValidUTF8(text, []byte("\uFFFD")))
			w.mended++
		}
	}
}

// finish brings a batch into canonical form and delivers it. Doing the former
// here gives each of the two cores about half of the work.
func (w *window) finish(b *rows.Batch) error {
	for i := range b.Len() {
		row := b.Row(i)
		for _, column := range w.typed {
			cell := row[column.index]
			if cell.IsNull() {
				continue
			}
			if !column.mixed {
				row[column.index] = b.Canonical(column.kind, cell)
			} else if text := b.Text(cell); len(text) == len("2006-01-02T15:04:05.000+0000") && bytes.HasSuffix(text, []byte("+0000")) {
				if stamp := b.Canonical(rows.Timestamp, cell); !stamp.Misfit() {
					row[column.index] = stamp
				}
			}
		}
	}
	return w.deliver(b)
}

func (c *Client) reportMended(object string, w *window) {
	if w.mended > 0 {
		c.log.Warnf("%s: %d values were not valid UTF-8; their bad bytes became U+FFFD", object, w.mended)
	}
}
