package destination

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
)

func TestStreamWithTheNameOfAUsersTableFailsAlone(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	for _, mode := range []string{"append", "append_dedup", "overwrite"} {
		s := newFixture(t)
		db, err := sql.Open("duckdb", s.path)
		require.NoError(t, err)
		_, err = db.Exec("CREATE TABLE Notes AS SELECT 'mine' AS id")
		require.NoError(t, err)
		require.NoError(t, db.Close())

		const id, key = `"id":{"type":"string"}`, `,"primary_key":[["id"]]`
		streams := configured("notes", mode, id, key) + "," + configured("other", "append_dedup", id, key)
		for range 2 {
			p, err := s.try(streams, record("notes", `{"id":"a"}`), state("notes", `{"n":1}`), status("notes", "COMPLETE"),
				record("other", `{"id":"b"}`), state("other", `{"n":2}`))
			require.ErrorContains(t, err, "the table main.notes was not made by this program", mode)
			assert.Equal(t, fault.Config, p.trace.FailureType)
			require.Len(t, p.states, 1)
			assert.Contains(t, p.states[0], `"other"`)
		}
		assert.Equal(t, []string{"mine"}, s.ask("FROM notes"))
		assert.Equal(t, []string{"b"}, s.ask("SELECT id FROM other"))
	}
}
