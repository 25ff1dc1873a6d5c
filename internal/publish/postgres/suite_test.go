package postgres

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/testservers"
)

func TestPassesTheSuiteOfAllTargets(t *testing.T) {
	t.Parallel()
	publishtest.Run(t, func(t *testing.T) publishtest.Harness { return newHarness(t) })
}

func TestAKillLeavesTheLastPublish(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	publishtest.Kills(t, Parse, func(t *testing.T) publishtest.Harness { return newHarness(t) }, func(h publishtest.Harness) {
		require.Equal(t, "account", h.(*harness).sql("SELECT tablename FROM pg_tables WHERE schemaname = 'salesforce'"))
	})
}

// harness reaches a database of its own through psql.
type harness struct {
	t  *testing.T
	db testservers.Database
	// url is what is published to.
	url  string
	file *publishtest.File
	// log holds the messages of the last run.
	log string
}

func newHarness(t *testing.T, databaseOptions ...string) *harness {
	db := testservers.Postgres(t, databaseOptions...)
	return &harness{t: t, db: db, url: db.URL, file: publishtest.NewFile(t)}
}

func (h *harness) sql(format string, args ...any) string {
	h.t.Helper()
	return h.db.Psql(h.t, fmt.Sprintf(format, args...))
}

func (h *harness) Address() publish.Address { return mustParse(h.t, h.url) }

func mustParse(t *testing.T, url string) publish.Address {
	address, err := Parse(url)
	require.NoError(t, err)
	return address
}

func (h *harness) Read(table string) (found []publishtest.Row) {
	text := h.sql("SET extra_float_digits = 1; SELECT json_agg((SELECT json_object_agg(key, value) FROM json_each_text(to_json(t)))) FROM %s t", quote(defaultSchema, table))
	if text != "" {
		require.NoError(h.t, json.Unmarshal([]byte(text), &found))
	}
	return found
}

func (h *harness) Revision(table string) string {
	return h.sql(`SELECT string_agg(xmin || ' ' || xmax || ctid, ','), pg_relation_filenode('%s'),
		(SELECT obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conrelid = '%[1]s'::regclass AND contype = 'c') FROM %[1]s`, quote(defaultSchema, table))
}

func (h *harness) Tamper(table, id string) {
	h.sql("UPDATE %s SET name = 'tampered' WHERE id = '%s'", quote(defaultSchema, table), id)
}

func (h *harness) Empty(table string)  { h.sql("TRUNCATE %s", quote(defaultSchema, table)) }
func (h *harness) Remove(table string) { h.sql("DROP TABLE %s CASCADE", quote(defaultSchema, table)) }

func (h *harness) MakeForeign(table string) {
	h.sql("CREATE SCHEMA IF NOT EXISTS salesforce; CREATE TABLE %s AS SELECT 'mine' AS note", quote(defaultSchema, table))
}

func (h *harness) Backup() (restore func()) {
	dump, err := exec.Command(testservers.Program(h.t, "pg_dump"), "--clean", "--if-exists", h.db.URL).Output()
	require.NoError(h.t, err)
	return func() { h.db.Psql(h.t, string(dump)) }
}

func (h *harness) Unreachable() publish.Address {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(h.t, err)
	require.NoError(h.t, listener.Close())
	return mustParse(h.t, "postgres://admin@"+listener.Addr().String()+"/nothing")
}

// run returns each table's report, by name.
func (h *harness) run(o publish.Options) (map[string]publish.TableReport, error) {
	var guard sync.Mutex
	var log strings.Builder
	o.Log = logs.To(func(_ slog.Level, message string) {
		guard.Lock()
		defer guard.Unlock()
		log.WriteString(message + "\n")
	})
	report, err := publish.Run(h.t.Context(), h.file.Path, []publish.Address{h.Address()}, o)
	h.log = log.String()
	tables := map[string]publish.TableReport{}
	for _, table := range report.Targets[0].Tables {
		tables[table.Table] = table
	}
	return tables, err
}

// publish has to succeed, and a check after it too.
func (h *harness) publish() map[string]publish.TableReport {
	h.t.Helper()
	tables, err := h.run(publish.Options{})
	require.NoError(h.t, err)
	log := h.log
	checked, err := h.run(publish.Options{Check: true})
	require.NoError(h.t, err, "%+v", checked)
	h.log = log
	return tables
}

// fails requires a publish to fail for that table alone, with each phrase in the error.
func (h *harness) fails(table string, phrases ...string) {
	h.t.Helper()
	tables, err := h.run(publish.Options{})
	require.ErrorContains(h.t, err, table)
	for name, report := range tables {
		require.Equal(h.t, name == table, report.Result == publish.Failed, "%s: %s", name, report.Error)
	}
	for _, phrase := range phrases {
		require.Contains(h.t, tables[table].Error, phrase)
	}
}
