package fetch

import (
	"slices"
	"sync/atomic"

	"source-salesforce/internal/rows"
)

// maxSentIDs bounds, at 16 MB, the Ids that all of a Fetcher's reads remember together.
const maxSentIDs = 2_000_000

// sentIDs keeps a read from delivering a row twice, as it would when an edit
// moves the row from a range that is done into one that is to come. Dropping the
// second version is safe: it is an edit after the row was read, like any other.
//
// Ids are kept exactly, since a collision of hashes would lose a row. The last
// ten of an Id's fifteen characters fit in eight bytes, and an object has few
// different beginnings.
type sentIDs struct {
	// used is shared with the other reads, and held is this one's part of it.
	used *atomic.Int64
	held int64
	// remembering is off for a read that has no way to repeat a row, which is most of them.
	remembering bool
	// overflowed is set once an Id could not be remembered.
	overflowed bool
	groups     map[[5]byte]*idGroup
}

// idGroup holds the ends of Ids that begin alike. The first sealed of them are sorted.
type idGroup struct {
	ends   []uint64
	sealed int
}

// seal makes the Ids so far count as sent. One query repeats no row, so this is
// needed only between two.
func (s *sentIDs) seal() {
	for _, group := range s.groups {
		if group.sealed < len(group.ends) {
			slices.Sort(group.ends)
			group.sealed = len(group.ends)
		}
	}
}

// dropRepeats removes the rows that were sent before. Their first cell is the Id.
func (s *sentIDs) dropRepeats(batch *rows.Batch) {
	if !s.remembering && s.held == 0 {
		return
	}
	fresh := batch.Cells[:0]
	for i := range batch.Len() {
		if row := batch.Row(i); s.isNew(batch.Text(row[0])) {
			fresh = append(fresh, row...)
		}
	}
	batch.Cells = fresh
}

func (s *sentIDs) isNew(id []byte) bool {
	beginning, end, ok := packID(id)
	if !ok {
		return true
	}
	group := s.groups[beginning]
	if group != nil {
		if _, sent := slices.BinarySearch(group.ends[:group.sealed], end); sent {
			return false
		}
	}
	if !s.remembering || !s.reserve() {
		return true
	}
	if group == nil {
		group = &idGroup{}
		s.groups[beginning] = group
	}
	group.ends = append(group.ends, end)
	return true
}

func (s *sentIDs) reserve() bool {
	if s.used.Add(1) > maxSentIDs {
		s.used.Add(-1)
		s.overflowed = true
		return false
	}
	s.held++
	return true
}

// release gives the read's share of the memory back.
func (s *sentIDs) release() { s.used.Add(-s.held) }

// packID splits an Id into its first five characters and six bits for each of the next ten.
func packID(id []byte) (beginning [5]byte, end uint64, ok bool) {
	if len(id) != 15 && len(id) != 18 {
		return beginning, 0, false
	}
	for _, c := range id[5:15] {
		switch {
		case '0' <= c && c <= '9':
			c -= '0'
		case 'A' <= c && c <= 'Z':
			c -= 'A' - 10
		case 'a' <= c && c <= 'z':
			c -= 'a' - 36
		default:
			return beginning, 0, false
		}
		end = end<<6 | uint64(c)
	}
	return [5]byte(id), end, true
}
