package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
)

func compare(t *testing.T, w *Writer, lines ...string) (rows.Comparison, rows.Tally) {
	t.Helper()
	var names []string
	for _, column := range w.table.Columns {
		names = append(names, column.Name)
	}
	c, err := w.Compare(t.Context(), names)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	require.NoError(t, c.Add(t.Context(), batchOf(w.table.Columns, lines...)))
	tally, err := c.Finish(t.Context())
	require.NoError(t, err)
	return c, tally
}

func TestComparisonSortsOutTheDifferences(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, account())
	upsert(t, w, "same|false|A|"+day1, "stale|false|A|"+day1, "binned|false|A|"+day1, "left|false|A|"+day1, "back|true|A|"+day1, "gone|true|A|"+day1)
	c, tally := compare(t, w, "same|false|earlier|"+day1, "same|false|A|"+day1, "stale|false|∅|"+day2, "binned|true|A|"+day1,
		"back|false|A|"+day2, "new|false|A|"+day2, "never|true|A|"+day1)
	assert.Equal(t, rows.Tally{Live: 4, Missing: 2, Stale: 2, Leftover: 1}, tally)

	upsert(t, w, "stale|false|∅|"+day2)
	flush(t, db)
	first := time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)
	second := first.AddDate(0, 0, 1)
	page := func(kind rows.Mismatch, after string, limit int) []rows.Difference {
		differences, err := c.Differences(t.Context(), kind, after, limit)
		require.NoError(t, err)
		return differences
	}
	assert.Equal(t, []rows.Difference{{ID: "back", OrgStamp: second, CopyStamp: first}}, page(rows.Missing, "", 1))
	assert.Equal(t, []rows.Difference{{ID: "new", OrgStamp: second}}, page(rows.Missing, "back", 5))
	assert.Equal(t, []rows.Difference{{ID: "left", CopyStamp: first}}, page(rows.Leftover, "", 5))
	assert.Equal(t, []rows.Difference{
		{ID: "binned", OrgStamp: first, CopyStamp: first, Columns: []string{"isdeleted"}},
		{ID: "stale", OrgStamp: second, CopyStamp: first, Columns: []string{"name", "systemmodstamp"}},
	}, page(rows.Stale, "", 5))

	_, tally = compare(t, w)
	assert.Equal(t, rows.Tally{Live: 4, Leftover: 4}, tally)
}

func TestComparisonRoundsNothingAndAltersNothing(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, valueTable(rows.Decimal, 2))
	upsert(t, w, "a|12.35", "b|0.5", "c|∅")
	_, tally := compare(t, w, "a|12.345", "b|0.5", "c|∅")
	assert.Equal(t, rows.Tally{Live: 3, Stale: 1}, tally)
	_, tally = compare(t, w, "a|12.35", "b|0.5", "c|NaN")
	assert.Equal(t, rows.Tally{Live: 3, Stale: 1}, tally)
	assert.Equal(t, []string{"DECIMAL(18,2)"}, ask(t, db, "SELECT DISTINCT typeof(v) FROM t"))
}

func TestComparisonTellsZeroFromTheNumberBelow(t *testing.T) {
	db := open(t, tempPath(t), Options{})
	w := writer(t, db, valueTable(rows.Decimal, 2))
	upsert(t, w, "a|123456789012345678901.23", "b|0")
	_, tally := compare(t, w, "a|123456789012345678901.23", "b|-0.01")
	assert.Equal(t, rows.Tally{Live: 2, Stale: 1}, tally)
}

func TestKeylessComparisonCountsRepeats(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := rows.Table{Stream: "K", Name: "k", Columns: []rows.Column{{Name: "a"}, {Name: "b"}}}
	w := writer(t, db, table)
	upsert(t, w, "1|2", "1|2", "3|4", "5|5")
	require.NoError(t, w.Complete(t.Context(), []byte(`{}`)))
	_, tally := compare(t, writer(t, db, table), "1|2", "4|3", "5|5", "5|5", "5|5")
	assert.Equal(t, rows.Tally{Live: 4, Missing: 3, Leftover: 2}, tally)
}
