package fetch

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
)

// maxTakenIDs bounds the Ids that are kept in case a range has to be read again.
const maxTakenIDs = 1 << 20

// takenIDs remembers the Ids that a REST read has delivered. They are seldom
// needed, so each is kept as its distance from the one before. That takes two or
// three bytes for Ids in order, and ten at the most.
type takenIDs struct {
	seed      maphash.Seed
	distances []byte
	last      uint64
	count     int
}

func newTakenIDs() *takenIDs { return &takenIDs{seed: maphash.MakeSeed()} }

// number is a 64-bit hash of an Id, in which Ids that follow each other stay close.
func (t *takenIDs) number(id []byte) uint64 {
	beginning, end, ok := packID(id)
	if !ok {
		return maphash.Bytes(t.seed, id)
	}
	return maphash.Bytes(t.seed, beginning[:]) + end
}

func (t *takenIDs) add(number uint64) {
	if !t.full() {
		t.distances = binary.AppendUvarint(t.distances, number-t.last)
		t.last = number
		t.count++
	}
}

// full reports that Ids may have been left out.
func (t *takenIDs) full() bool { return t.count >= maxTakenIDs }

func (t *takenIDs) sorted() []uint64 {
	numbers := make([]uint64, 0, t.count)
	var number uint64
	for rest := t.distances; len(rest) > 0; {
		distance, size := binary.Uvarint(rest)
		number += distance
		numbers = append(numbers, number)
		rest = rest[size:]
	}
	slices.Sort(numbers)
	return numbers
}
