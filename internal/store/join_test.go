package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
)

// A merge finds stored rows by a join, and deletes them by a join on rowid. In
// DuckDB 2.0.0 the filter that such a join pushes into the scan sometimes lost
// rows once the transaction had added some, which left their keys in the table
// twice. The fault depends on timing, so the statements are repeated many times.
func TestJoinsFindRowsThatTheTransactionAdded(t *testing.T) {
	t.Parallel()
	longtest.SkipUnlessAsked(t)
	const rowCount = 3000
	db := open(t, tempPath(t), Options{})
	table := qualifiedName{"main", "t"}
	require.NoError(t, db.file.use(t.Context(), func(s *session) error {
		for round := range 30 {
			s.execf("CREATE OR REPLACE TABLE %s AS SELECT i::VARCHAR AS id, i FROM range(%d) r(i)", table, rowCount)
			s.transaction(func() {
				for step, size := range []int{3, 1000, 300, 1500, 50, 1000, 3000, 300} {
					s.execf("CREATE OR REPLACE TEMP TABLE arriving AS SELECT i::VARCHAR AS id, i FROM range(%d) r(i) ORDER BY hash(i, %d, %d) LIMIT %d", rowCount, round, step, size)
					s.execf("CREATE OR REPLACE TEMP TABLE found AS SELECT t.rowid AS row_id FROM %s t JOIN arriving USING (id)", table)
					if deleted := s.execf("DELETE FROM %s WHERE rowid IN (FROM found)", table); s.err == nil && deleted != int64(size) {
						t.Errorf("round %d, step %d: the joins found %d rows of %d", round, step, deleted, size)
					}
					s.execf("INSERT INTO %s FROM arriving", table)
				}
			})
		}
		return nil
	}))
}
