package salesforce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
)

// ErrJobSpoilt is in the chain of an error when pages do not add up to their
// number of rows, or change. Such a job is of no further use.
var ErrJobSpoilt = errors.New("the pages of the result do not add up")

// JobMiscount is the failure of a job whose pages hold another number of rows than it announced.
func JobMiscount(delivered, announced int64) error {
	return fault.Transientf("%w: they hold %d rows, and the Bulk job announced %d", ErrJobSpoilt, delivered, announced).Fix("Run again.")
}

// Results reads the pages of one job, one at a time.
type Results struct {
	client *Client
	job    string
	query  Query
	buffer *scanBuffer
	// order maps each field to its place in the CSV; nil when they agree.
	order   []int
	scratch []rows.Cell
}

// Results returns a reader of the job that was made from q.
func (c *Client) Results(job string, q Query, deliver func(*rows.Batch) error) *Results {
	return &Results{client: c, job: job, query: q, buffer: newScanBuffer(q.Fields, deliver)}
}

// Page says which rows to read.
type Page struct {
	// Locator is empty for the first page.
	Locator string
	// MaxRows is zero to read one whole chunk.
	MaxRows int
	// Remaining is how many rows the job has from this page on, or -1 if unknown.
	Remaining int64
	// Announce, if set, gets the page's number of rows and the next page's locator
	// at its first row, in each attempt whose reply has both.
	Announce func(count int64, next string)
}

// Read delivers each row of a page once, however many attempts that takes. It
// returns their number and the next page's locator, which is empty after the last.
func (r *Results) Read(ctx context.Context, page Page) (count int64, next string, err error) {
	params := url.Values{}
	if page.Locator != "" {
		params.Set("locator", page.Locator)
	}
	if page.MaxRows > 0 {
		params.Set("maxRecords", strconv.Itoa(page.MaxRows))
	}
	path := strings.TrimSuffix(r.client.jobPath(r.job)+"/results?"+params.Encode(), "?")
	var progress retriedPage
	err = r.client.do(ctx, request{method: http.MethodGet, path: path, read: func(header http.Header, body io.Reader) error {
		next = header.Get("Sforce-Locator")
		if next == "null" {
			next = ""
		}
		announced, headerErr := strconv.ParseInt(header.Get("Sforce-NumberOfRecords"), 10, 64)
		last := next == "" && page.Remaining >= 0
		if headerErr == nil && last && announced != page.Remaining {
			return retryf("%w: the last has %d rows where %d remain", ErrJobSpoilt, announced, page.Remaining)
		}
		announce := func() {
			if headerErr == nil && next != "" && page.Announce != nil {
				page.Announce(announced, next)
			}
		}
		if err := r.scan(body, &progress, announce); err != nil {
			return err
		}
		switch {
		case headerErr == nil && progress.seen != announced:
			return retryf("a page of Bulk results has %d rows, but announced %d", progress.seen, announced)
		case progress.seen != progress.delivered || last && progress.seen != page.Remaining:
			return retryf("%w: a page has too few rows", ErrJobSpoilt)
		}
		return nil
	}})
	r.client.warnOfRepairs(r.query.Object, r.buffer)
	r.buffer.repaired = 0
	return progress.delivered, next, err
}

func (r *Results) scan(body io.Reader, progress *retriedPage, atFirstRow func()) error {
	sb := r.buffer
	sb.open(body)
	progress.restart()
	for header := true; ; {
		start := len(sb.batch.Cells)
		next, err := scan.CSVRow(&sb.batch, sb.pos, sb.end)
		switch {
		case err == nil && header:
			header = false
			err = r.header()
		case err == nil:
			err = r.row(start, sb.batch.Buf[sb.pos:next], progress)
			if err == nil && progress.seen == 1 {
				atFirstRow()
			}
		case !errors.Is(err, io.ErrUnexpectedEOF):
			err = retryf("unreadable page of Bulk results: %w", err)
		case sb.pos == sb.end && errors.Is(sb.sourceErr, io.EOF):
			return sb.flush()
		default:
			err = sb.more()
			next = 0
		}
		if err != nil {
			// Rows that were scanned count as delivered, and are skipped by a retry.
			if flushErr := sb.flush(); flushErr != nil {
				return flushErr
			}
			return err
		}
		sb.pos = next
	}
}

func (r *Results) header() error {
	b := &r.buffer.batch
	places := map[string]int{}
	for i, cell := range b.Cells {
		places[strings.ToLower(string(b.Text(cell)))] = i
	}
	width := len(b.Cells)
	b.Cells = b.Cells[:0]
	r.order = nil
	for _, field := range r.query.Fields {
		place, found := places[strings.ToLower(field.Name)]
		if !found {
			return retryf("a page of Bulk results lacks the column %s", field.Name)
		}
		r.order = append(r.order, place)
	}
	if width != b.Width {
		return fmt.Errorf("a page of Bulk results has %d columns for %d fields", width, b.Width)
	}
	if slices.IsSorted(r.order) {
		r.order = nil
	}
	return nil
}

// row takes the cells that were scanned from raw, which begin at start.
func (r *Results) row(start int, raw []byte, progress *retriedPage) error {
	b := &r.buffer.batch
	row := b.Cells[start:]
	if len(row) != b.Width {
		b.Cells = b.Cells[:start]
		return retryf("a row of Bulk results has %d cells for %d fields", len(row), b.Width)
	}
	if fresh, err := progress.next(raw); !fresh {
		b.Cells = b.Cells[:start]
		return err
	}
	if r.order != nil {
		r.scratch = append(r.scratch[:0], row...)
		for i, place := range r.order {
			row[i] = r.scratch[place]
		}
	}
	r.buffer.repairUTF8(raw)
	return nil
}
