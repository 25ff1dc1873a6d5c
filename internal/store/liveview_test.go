package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const liveComments = `SELECT comment FROM duckdb_views() WHERE schema_name = 'live' AND comment IS NOT NULL
	UNION ALL SELECT comment FROM duckdb_columns() WHERE schema_name = 'live' AND column_name = 'name' AND comment IS NOT NULL`

func TestLiveViewFollowsItsTablesComments(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	table := commented(account())
	table.Comment = "It's an account"
	upsert(t, writer(t, db, table), "a|false|Acme|"+day1)
	flush(t, db)
	assert.Equal(t, []string{"It's an account", "Label of name"}, ask(t, db, liveComments))

	table = commented(account())
	table.Comment = "Customer"
	table.Columns[2].Comment = "Company"
	upsert(t, writer(t, db, table), "a|false|Acme|"+day2)
	flush(t, db)
	assert.Equal(t, []string{"Customer", "Company"}, ask(t, db, liveComments))
}

func TestLiveViewWithoutCommentsGainsThem(t *testing.T) {
	t.Parallel()
	db := open(t, tempPath(t), Options{})
	upsert(t, writer(t, db, commented(account())), "a|false|Acme|"+day1)
	flush(t, db)
	assert.NoError(t, db.file.use(t.Context(), func(s *session) error {
		s.exec("CREATE OR REPLACE VIEW " + alias + ".live.account AS SELECT * FROM main.account WHERE _deleted_at IS NULL")
		s.catalog = nil
		return nil
	}))
	assert.Empty(t, ask(t, db, liveComments))

	upsert(t, writer(t, db, commented(account())), "a|false|Acme|"+day2)
	flush(t, db)
	assert.Equal(t, []string{"Label of name"}, ask(t, db, liveComments))
}
