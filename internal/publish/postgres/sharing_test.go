package postgres

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/testservers"
)

// These tests share the database with a user, who reads the tables and builds on them.

var withAmount = publishtest.Plain("account", rows.Column{Name: "amount", Kind: rows.Decimal, Scale: 2})

// session is a connection of the user's that stays open.
func (h *harness) session(statements string) *pgx.Conn {
	conn, err := pgx.Connect(h.t.Context(), h.db.URL)
	require.NoError(h.t, err)
	h.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	_, err = conn.Exec(h.t.Context(), statements)
	require.NoError(h.t, err)
	return conn
}

func TestAnOlderTransactionSeesATableWhole(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(withAmount, row(0, "1.25"), row(1, "2"))
	h.publish()
	for _, c := range []struct{ amount, sees string }{
		{"3", "1.25 2.00"},
		// This widens the column, and so loads the table again.
		{"12.345", "12.345 2.000"},
	} {
		reader := h.session("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
		h.file.Upsert(withAmount, row(0, c.amount))
		h.publish()
		var seen string
		require.NoError(t, reader.QueryRow(t.Context(), "SELECT string_agg(amount::text, ' ' ORDER BY id) FROM salesforce_live.account").Scan(&seen))
		assert.Equal(t, c.sees, seen)
		require.NoError(t, reader.Close(t.Context()))
	}
}

func TestAReaderDelaysOnlyAChangeOfColumns(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(withAmount, row(0, "1"))
	h.publish()
	h.session("BEGIN; SELECT FROM salesforce_live.account")
	h.file.Upsert(withAmount, row(0, "2"))
	h.publish()

	h.url += "?connect_timeout=2"
	h.file.Upsert(withAmount, row(0, "12.345"))
	h.file.Upsert(contact, row(0))
	h.fails("account", "Another session holds the table")
}

func TestOnlyRowsThatDifferAreWritten(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(account, numbered(0, 10, "first")...)
	h.publish()
	first := h.sql("SELECT DISTINCT xmin::text FROM salesforce.account")
	h.file.Upsert(account, numbered(0, 2, "second")...)
	h.publish()
	h.sql("DELETE FROM salesforce.account WHERE id = '%s'", id(5))
	assert.Equal(t, publish.Replaced, h.publish()["account"].Result)
	assert.Equal(t, "7", h.sql("SELECT count(*) FROM salesforce.account WHERE xmin::text = '%s'", first))
}

func TestGrantsAndViewsSurviveOrTheTableFails(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(account, row(0))
	h.publish()
	h.sql(`GRANT SELECT ON salesforce.account TO pg_monitor; GRANT SELECT ON salesforce_live.account TO pg_monitor WITH GRANT OPTION;
		GRANT SELECT (name) ON salesforce_live.account TO PUBLIC; ALTER VIEW salesforce_live.account SET (security_invoker = true);
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_signal_backend; CREATE INDEX mine ON salesforce.account (name);
		CREATE VIEW on_table AS SELECT name FROM salesforce.account; CREATE VIEW on_view AS SELECT name FROM salesforce_live.account`)
	const access = `SELECT relname, relacl, reloptions, (SELECT string_agg(attacl::text, '') FROM pg_attribute WHERE attrelid = c.oid)
		FROM pg_class c WHERE relname IN ('account', 'mine') ORDER BY relkind`
	before := h.sql(access)

	h.file.Upsert(withAmount, row(0, "1.25"))
	h.publish()
	assert.Equal(t, "name|1.25", h.sql("SELECT on_view.name, amount FROM on_view, salesforce_live.account"))
	assert.Equal(t, before, h.sql(access))

	h.file.Upsert(withAmount, row(0, "12.345"))
	h.fails("account", "view on_view depends on", "drops nothing of yours")
	h.sql("DROP VIEW on_view; CREATE VIEW on_column AS SELECT amount FROM salesforce.account")
	h.fails("account", "view on_column depends on", "drops nothing of yours")
	assert.Equal(t, "1.25", h.sql("SELECT * FROM on_column"))

	h.sql("DROP VIEW on_column")
	h.publish()
	assert.Equal(t, "name|12.345", h.sql("SELECT on_table.name, amount FROM on_table, salesforce_live.account"))
	assert.Equal(t, before, h.sql(access))
}

func TestAUsersColumnsAndChildRowsAreKept(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(withAmount, row(0, "1"))
	h.publish()
	h.sql(`ALTER TABLE salesforce.account ADD score int; UPDATE salesforce.account SET score = 7;
		CREATE TABLE child (parent text REFERENCES salesforce.account ON DELETE CASCADE); INSERT INTO child SELECT id FROM salesforce.account`)
	for _, amount := range []string{"2.50", "12.345"} {
		h.file.Upsert(withAmount, row(0, amount))
		h.publish()
		assert.Equal(t, amount+"|7", h.sql("SELECT amount, score FROM salesforce.account JOIN child ON parent = id"))
	}
	h.file.Upsert(publishtest.Plain("account", rows.Column{Name: "score"}), row(0, "theirs"))
	h.fails("account", "the column salesforce.account.score was not made by this program")
}

func TestWhatTheUserMadeUnderOurNamesIsLeftAlone(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(account, row(0))
	h.publish()
	h.file.Upsert(contact, row(0))
	for _, c := range []struct{ create, drop, named string }{
		{"CREATE VIEW salesforce_live.contact AS SELECT 1", "DROP VIEW salesforce_live.contact", "view salesforce_live.contact"},
		{"CREATE TABLE salesforce_live.contact ()", "DROP TABLE salesforce_live.contact", "table salesforce_live.contact"},
		{"CREATE SEQUENCE salesforce.contact", "DROP SEQUENCE salesforce.contact", "sequence salesforce.contact"},
		{"CREATE TABLE salesforce.contact (LIKE salesforce.account INCLUDING ALL)", "DROP TABLE salesforce.contact", "table salesforce.contact"},
	} {
		h.sql("%s", c.create)
		h.fails("contact", c.named+" was not made by this program")
		h.sql("%s", c.drop)
	}
	h.sql(`CREATE OR REPLACE VIEW salesforce_live.account AS
		SELECT id, isdeleted, md5(name) AS name, _synced_at, _deleted_at, _deleted_by FROM salesforce.account WHERE _deleted_at IS NULL`)
	h.fails("account", "view salesforce_live.account was not made by this program")
}

func TestAPlainPublishMendsWhatWasDoneBehindItsBack(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(withAmount, row(0, "1.25"), row(1, "2"))
	h.publish()
	h.sql("CREATE TABLE older AS TABLE salesforce.account")
	h.file.Upsert(withAmount, row(0, "3.75"))
	h.publish()
	for _, meddling := range []string{
		"DELETE FROM salesforce.account; INSERT INTO salesforce.account TABLE older",
		"UPDATE salesforce.account SET _synced_at = 'infinity'",
		"DROP VIEW salesforce_live.account",
		"DROP VIEW salesforce_live.account; ALTER TABLE salesforce.account ALTER amount TYPE numeric(18,0)",
		"ALTER TABLE salesforce.account DROP amount CASCADE",
		"ALTER TABLE salesforce.account DROP CONSTRAINT account_pkey; INSERT INTO salesforce.account TABLE salesforce.account",
		"COMMENT ON CONSTRAINT " + markName + " ON salesforce.account IS NULL",
		"ALTER TABLE salesforce.account RENAME amount TO renamed",
		"ALTER TABLE salesforce.account RENAME TO moved",
		"DROP SCHEMA salesforce, salesforce_live CASCADE",
	} {
		h.sql("%s", meddling)
		_, err := h.run(publish.Options{})
		require.NoError(t, err, meddling)
		assert.Equal(t, "3.75\n2.00", h.sql("SELECT amount FROM salesforce_live.account ORDER BY id"), meddling)
		tables, err := h.run(publish.Options{})
		require.NoError(t, err, meddling)
		assert.Equal(t, publish.Unchanged, tables["account"].Result, meddling)
	}
	h.publish()
}

func TestACheckFindsAColumnThatShouldHaveLeft(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(withAmount, row(0, "1"))
	h.publish()
	h.file.Exec("ALTER TABLE account DROP COLUMN amount")
	tables, err := h.run(publish.Options{Check: true})
	require.ErrorIs(t, err, publish.ErrDiffers)
	assert.Contains(t, tables["account"].Reason, "still has the column amount")
}

func TestAUserWithTwoSchemasAndNoOtherRightsCanPublish(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	role := h.db.Name
	h.sql("CREATE ROLE %s LOGIN PASSWORD '%s'", role, testservers.Secret())
	t.Cleanup(func() { h.sql("DROP OWNED BY %s; DROP ROLE %[1]s", role) })
	h.url = strings.Replace(h.url, "admin", role, 1) + "?schema=My%20%22Org%22"
	h.file.Upsert(withAmount, row(0, "1"))
	h.fails("account", "permission denied", "CREATE in both schemas")

	h.sql(`CREATE SCHEMA "My ""Org"""; CREATE SCHEMA "My ""Org""_live"; GRANT USAGE, CREATE ON SCHEMA "My ""Org""", "My ""Org""_live" TO %s`, role)
	for _, amount := range []string{"1.00", "2.00", "12.345"} {
		h.file.Upsert(withAmount, row(0, amount))
		h.publish()
		assert.Equal(t, amount, h.sql(`SELECT amount FROM "My ""Org""_live".account`))
	}
}
