package salesforce

import (
	"hash/crc32"

	"source-salesforce/internal/fault"
)

// retriedPage follows a page's rows over several attempts, so that a retry can skip
// those that were delivered, having checked that they are the same ones.
type retriedPage struct {
	delivered, seen       int64
	deliveredSum, seenSum uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (r *retriedPage) restart() {
	r.seen = 0
	r.seenSum = 0
}

// next takes a row's raw bytes and reports whether the row is new.
func (r *retriedPage) next(raw []byte) (fresh bool, err error) {
	r.seen++
	r.seenSum = crc32.Update(r.seenSum, castagnoli, raw)
	if r.seen > r.delivered {
		r.delivered = r.seen
		r.deliveredSum = r.seenSum
		return true, nil
	}
	if r.seen == r.delivered && r.seenSum != r.deliveredSum {
		return false, fault.Transientf("%w: one was cut off, and held other rows when it was fetched again", ErrJobSpoilt).Fix("Run again.")
	}
	return false, nil
}
