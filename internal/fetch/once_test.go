package fetch

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/simorg"
)

func TestARowEditedAfterItWasReadComesOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, func(s *simorg.Settings) { s.TimeoutRows, s.BulkTimeoutRows = 200, 200 })
		r.InsertMany("Account", 500, func(i int) simorg.Values {
			return simorg.Values{"SystemModstamp": may.Add(time.Duration(i) * time.Hour)}
		})
		task := r.task("Account")
		collect := task.Rows
		edited := 0
		task.Rows = func(batch *rows.Batch) error {
			err := collect(batch)
			for ; edited < min(len(r.got), 20); edited++ {
				r.Update("Account", r.got[edited]["Id"], simorg.Values{"Name": "edited"})
			}
			return err
		}
		require.NoError(t, r.run(task))
		assert.Equal(t, 20, edited)
		assert.Equal(t, r.LiveIDs("Account"), r.ids())
		assert.Zero(t, r.fetcher.sentIDs.Load())
	})
}

func TestIDsPastTheBoundAreLetThrough(t *testing.T) {
	sent := &sentIDs{used: &atomic.Int64{}, remembering: true, groups: map[[5]byte]*idGroup{}}
	sent.used.Store(maxSentIDs - 1)
	first, second := []byte(simorg.MakeID("001", 1)), []byte(simorg.MakeID("001", 2))
	assert.True(t, sent.isNew(first))
	assert.True(t, sent.isNew(second))
	sent.seal()
	assert.False(t, sent.isNew(first))
	assert.True(t, sent.isNew(second))
	assert.True(t, sent.overflowed)
}

func FuzzDifferentIDsPackDifferently(f *testing.F) {
	f.Add("001000000000009", "00100000000000A")
	f.Add("00100000000000Z", "00100000000000a")
	f.Add("001z0zzzzzzzzzzAAA", "001z0zzzzzzzzzz")
	f.Fuzz(func(t *testing.T, a, b string) {
		beginningA, endA, okA := packID([]byte(a))
		beginningB, endB, okB := packID([]byte(b))
		if okA && okB {
			assert.Equal(t, a[:15] == b[:15], beginningA == beginningB && endA == endB)
		}
	})
}
