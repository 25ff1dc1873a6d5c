package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
)

// indexed returns a file whose table t has one row, the state 1, and an index that blocks the widening of v.
func indexed(t *testing.T) (*DB, rows.Table) {
	db := open(t, tempPath(t), Options{})
	table := valueTable(rows.Decimal, 2)
	w := writer(t, db, table)
	upsert(t, w, "a|1.5")
	require.NoError(t, w.Complete(t.Context(), []byte(`1`)))
	ask(t, db, "CREATE INDEX by_value ON t (v)")
	return db, table
}

func TestOneTablesFailureStaysItsOwn(t *testing.T) {
	t.Parallel()
	db, table := indexed(t)
	bad, good := writer(t, db, table), writer(t, db, account())
	upsert(t, good, "a|false|A|"+day1)
	upsert(t, bad, "b|12.345")
	require.NoError(t, good.Complete(t.Context(), []byte(`2`)))
	require.NoError(t, db.Flush(t.Context()))
	require.NoError(t, good.Wait(t.Context()))

	err := bad.Wait(t.Context())
	require.ErrorContains(t, err, "store the rows of T in the table main.t")
	assert.ErrorContains(t, err, "Drop the index main.by_value")
	assert.Equal(t, fault.Config, fault.KindOf(err))
	assert.Equal(t, err, bad.Complete(t.Context(), []byte(`2`)))
	assert.Equal(t, []string{"Account|2", "T|1"}, ask(t, db, "SELECT stream, state FROM _sync.state ORDER BY 1"))

	ask(t, db, "DROP INDEX by_value")
	again := writer(t, db, table)
	upsert(t, again, "b|12.345")
	require.NoError(t, again.Wait(t.Context()))
	assert.Equal(t, err, bad.Wait(t.Context()), "the writer that failed stays failed")
	assert.Equal(t, []string{"1.500", "12.345"}, ask(t, db, "SELECT v::VARCHAR FROM t ORDER BY id"))
	assert.NoError(t, db.Close())
}

func TestUniqueIndexFailsItsTableAlone(t *testing.T) {
	t.Parallel()
	db, table := indexed(t)
	ask(t, db, "CREATE UNIQUE INDEX once ON t (v)")
	w := writer(t, db, table)
	upsert(t, w, "b|1.5")
	assert.ErrorContains(t, w.Wait(t.Context()), "the index main.once")
	assert.NoError(t, db.Flush(t.Context()))
}

func TestOpeningAgainDoesNotHideAFailure(t *testing.T) {
	t.Parallel()
	db, table := indexed(t)
	upsert(t, writer(t, db, table), "b|12.345")
	flush(t, db)
	_, err := db.OpenCopy(t.Context(), table)
	assert.ErrorContains(t, err, "by_value")
}

func TestCloseReturnsAFailureThatNobodyWaitedFor(t *testing.T) {
	t.Parallel()
	db, table := indexed(t)
	upsert(t, writer(t, db, table), "b|12.345")
	assert.ErrorContains(t, db.Close(), "by_value")
}

func TestFailedLoadFailsAwait(t *testing.T) {
	t.Parallel()
	db, table := indexed(t)
	w, err := db.Load(Load{Table: table})
	require.NoError(t, err)
	upsert(t, w, "b|12.345")
	assert.ErrorContains(t, db.Await(t.Context(), db.Mark()), "by_value")
}
