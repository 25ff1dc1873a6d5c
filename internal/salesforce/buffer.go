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
	// Rows gets batches with one cell for each field of the query. Neither it
	// nor Total may call the client, as the query holds one of few places.
	Rows func(*rows.Batch) error
	// Total, if set, gets the number of rows that Salesforce announced, and may end the query.
	Total func(int64) error
	// Page, if set, is called when all the rows of a reply are delivered.
	Page func() error
	// PageCalls lets Page call the client. The next page is then not asked for early, as that would hold a place.
	PageCalls bool
}

// maxAsyncBytes is the largest buffer that is delivered in the background.
const maxAsyncBytes = 4 * rows.BatchBytes

// headBytes is the first read of a body. The link to the next page is at its start, and should not wait for a whole batch.
const headBytes = 16 << 10

// scanBuffer holds the part of a reply's body that is being scanned. The same
// bytes serve as the buffer of the batch that is being built, so most cells are
// never copied. Two batches alternate: one is scanned while the other is delivered.
type scanBuffer struct {
	source  io.Reader
	batch   rows.Batch
	deliver func(*rows.Batch) error
	// inFlight is the previous batch, which the goroutine in delivery is handing on.
	inFlight rows.Batch
	delivery errgroup.Group
	// batch.Buf[pos:end] is input that is not scanned yet. Rewritten cells lie past end.
	pos, end int
	// sourceErr is why the source has no more; io.EOF if it ended cleanly.
	sourceErr error

	// typed lists the columns whose text has a canonical form.
	typed []typedColumn
	// repaired counts the cells that were not valid UTF-8.
	repaired int
}

type typedColumn struct {
	index int
	kind  rows.Kind
	// mixed marks anyType, whose datetimes the two APIs spell differently.
	mixed bool
}

func newScanBuffer(fields []*Field, deliver func(*rows.Batch) error) *scanBuffer {
	sb := &scanBuffer{batch: rows.Batch{Width: len(fields)}, inFlight: rows.Batch{Width: len(fields)}, deliver: deliver}
	for i, field := range fields {
		kind := field.Kind()
		mixed := field.Type == "anyType"
		if mixed || kind != rows.Text && kind != rows.JSON {
			sb.typed = append(sb.typed, typedColumn{i, kind, mixed})
		}
	}
	return sb
}

// open starts on a new body and keeps the memory.
func (sb *scanBuffer) open(source io.Reader) {
	sb.batch.Reset()
	sb.source = source
	sb.pos = 0
	sb.end = 0
	sb.sourceErr = nil
}

// flush hands on the rows that are scanned, and returns once all are delivered.
// Every use of a body ends with it.
func (sb *scanBuffer) flush() error {
	if err := sb.delivery.Wait(); err != nil || len(sb.batch.Cells) == 0 {
		return err
	}
	err := sb.normalizeAndDeliver(&sb.batch)
	sb.batch.Cells = sb.batch.Cells[:0]
	return err
}

// deliverAsync starts the delivery of the scanned rows, and leaves only the
// unscanned input in the batch.
func (sb *scanBuffer) deliverAsync() error {
	rest := sb.batch.Buf[sb.pos:sb.end]
	// Rows of megabytes are delivered in place, as a second buffer would double their memory.
	if len(sb.batch.Cells) == 0 || sb.end > maxAsyncBytes {
		var err error
		if len(sb.batch.Cells) > 0 {
			err = sb.flush()
		}
		sb.batch.Buf = append(sb.batch.Buf[:0], rest...)
		return err
	}
	if err := sb.delivery.Wait(); err != nil {
		return err
	}
	sb.batch, sb.inFlight = sb.inFlight, sb.batch
	sb.batch.Reset()
	sb.batch.Buf = append(sb.batch.Buf, rest...)
	sb.delivery.Go(func() error { return sb.normalizeAndDeliver(&sb.inFlight) })
	return nil
}

// refill delivers the scanned rows and reads more input. At the end of the
// input it returns sourceErr.
func (sb *scanBuffer) refill() error {
	if sb.sourceErr != nil {
		return sb.sourceErr
	}
	if err := sb.deliverAsync(); err != nil {
		return err
	}
	buf := sb.batch.Buf
	if len(buf) >= rows.MaxRowBytes {
		return fmt.Errorf("a row is larger than the limit of %d MB", rows.MaxRowBytes>>20)
	}
	// Doubling for a row that does not fit keeps its rescans linear. Growing
	// from a small start keeps a small reply cheap.
	goal := min(max(rows.BatchBytes, 2*len(buf)), rows.MaxRowBytes)
	if sb.end == 0 {
		goal = headBytes
	}
	if goal > maxAsyncBytes && cap(buf) < 2*goal {
		// Room for the rewritten cells too: growing by steps would leave several times as much garbage.
		buf = append(make([]byte, 0, 3*goal), buf...)
	}
	for len(buf) < goal && sb.sourceErr == nil {
		buf = slices.Grow(buf, min(goal-len(buf), max(len(buf), 16<<10)))
		var n int
		n, sb.sourceErr = sb.source.Read(buf[len(buf):min(goal, cap(buf))])
		buf = buf[:len(buf)+n]
	}
	sb.batch.Buf = buf
	sb.pos = 0
	sb.end = len(buf)
	return nil
}

// more is refill for the middle of a value, where even a clean end of the
// input means that the reply was cut off.
func (sb *scanBuffer) more() error {
	err := sb.refill()
	if errors.Is(err, io.EOF) && errors.Is(sb.sourceErr, io.EOF) {
		return retryf("the reply ends in the middle of a value")
	}
	return err
}

// repairUTF8 replaces what is not UTF-8 in the last row of the batch, scanned from raw.
func (sb *scanBuffer) repairUTF8(raw []byte) {
	if utf8.Valid(raw) {
		return
	}
	b := &sb.batch
	row := b.Cells[len(b.Cells)-b.Width:]
	for i, cell := range row {
		if text := b.Text(cell); !utf8.Valid(text) {
			row[i] = b.Store(bytes.ToValidUTF8(text, []byte("\uFFFD")))
			sb.repaired++
		}
	}
}

// normalizeAndDeliver brings a batch into canonical form and delivers it.
// Normalizing here, and not while scanning, splits the work evenly between the
// two goroutines.
func (sb *scanBuffer) normalizeAndDeliver(b *rows.Batch) error {
	for i := range b.Len() {
		row := b.Row(i)
		for _, column := range sb.typed {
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
	return sb.deliver(b)
}

func (c *Client) warnOfRepairs(object string, sb *scanBuffer) {
	if sb.repaired > 0 {
		c.log.Warnf("%s: %d values were not valid UTF-8; their bad bytes became U+FFFD", object, sb.repaired)
	}
}
