package snapshot

import (
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/store"
)

func view(name, query string) store.Companion {
	columns := []store.OwnColumn{{Name: "n", Comment: "It's a count"}}
	return store.Companion{Kind: store.CompanionView, Schema: "reports", Name: name, Comment: "Of " + name, Columns: columns, Query: query}
}

func (h *harness) keepViews(views ...store.Companion) {
	macro := store.Companion{Kind: store.CompanionMacro, Schema: "history", Name: "named", Parameters: []string{"t"}, Query: "FROM main.account WHERE name = t"}
	h.file.Keep(append(append(publishtest.MetaCompanions(), macro), views...)...)
}

const listReports = "SELECT coalesce(string_agg(view_name, ' ' ORDER BY view_name), '') FROM duckdb_views() WHERE schema_name = 'reports'"

func TestDuckDBsOwnClientFindsTheSchemaMetaTheViewsAndTheMacros(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	byBothPlans(t, func(t *testing.T, h *harness) {
		h.keepViews(view("total", "SELECT count(*) AS n FROM main.account"))
		h.file.Exec("INSERT INTO meta.notes VALUES ('a', 'one'); INSERT INTO _sync.words VALUES ('b', 'hey')")
		h.file.MustPublish(h.Address())
		require.Equal(t, "one|HEY|3|1|Of total|It's a count", publishtest.AskDuckDBClient(t, "-readonly", h.path, `SELECT
			(SELECT name FROM meta.notes), (SELECT name FROM meta.shouts), (FROM reports.total), (SELECT count(*) FROM history.named('first 1')),
			(SELECT comment FROM duckdb_views() WHERE view_name = 'total'), (SELECT comment FROM duckdb_columns() WHERE table_name = 'total')`))

		h.keepViews(view("twice", "SELECT 2 * count(*) AS n FROM main.account"))
		h.file.MustPublish(h.Address())
		require.Equal(t, "twice", h.ask(listReports), "a change of the views alone is published")
	})
}

func TestAFileWithCompanionsIsStillCopiedWhole(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	h := published(t)
	h.keepViews(view("total", "SELECT count(*) AS n FROM main.account"))
	h.file.MustPublish(h.Address())
	// Rows keep their places only in a copy of the bytes.
	h.file.Exec("DELETE FROM account WHERE rowid = 0")
	h.file.MustPublish(h.Address())
	require.Equal(t, "1", h.ask("SELECT min(rowid) FROM account"))
}

func TestAViewIsLeftOutWhereItsTableIsMissingOrAClientHasItsName(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(account)
	h.file.Upsert(publishtest.Plain("contact"))
	accounts, contacts := view("accounts", "SELECT count(*) AS n FROM main.account"), view("contacts", "SELECT count(*) AS n FROM main.contact")
	h.keepViews(accounts, contacts)
	h.file.MustPublish(h.Address(), "account")
	require.Equal(t, "accounts", h.ask(listReports))

	h.exec("CREATE VIEW reports.contacts AS SELECT 'mine'; ALTER VIEW reports.accounts RENAME TO kept")
	h.file.MustPublish(h.Address())
	require.Equal(t, "accounts contacts kept", h.ask(listReports))
	require.Equal(t, "mine", h.ask("FROM reports.contacts"))

	h.exec("CREATE OR REPLACE TABLE meta.notes AS SELECT 'mine'")
	require.ErrorContains(t, h.file.Publish(h.Address(), publish.Options{}).Err, "meta.notes was not made by this program")
	require.Equal(t, "mine", h.ask("FROM meta.notes"))
}
