package acceptance

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/testservers"
)

// target is a place to publish to, with a client of its own.
type target struct {
	text string
	// names returns "ID|NAME" for each live row of a table, in the order of the Ids.
	names func(table string) []string
	// rename changes a name in the table account behind the program's back.
	rename func(from, to string)
}

var targetKinds = map[string]func(*world) target{
	"postgres": postgresTarget,
	"duckdb":   snapshotTarget,
	"parquet":  parquetTarget,
	"csv":      csvTarget,
}

func eachTarget(t *testing.T, test func(w *world, to target)) {
	t.Helper()
	t.Parallel()
	for kind, newTarget := range targetKinds {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			test(w, newTarget(w))
		})
	}
}

func postgresTarget(w *world) target { return inDatabase(w.t, testservers.Postgres(w.t)) }

func inDatabase(t *testing.T, db testservers.Database) target {
	return target{
		text: db.URL,
		names: func(table string) []string {
			return lines(db.Psql(t, fmt.Sprintf(`SELECT id, name FROM salesforce_live.%s ORDER BY id COLLATE "C"`, table)))
		},
		rename: func(from, to string) {
			db.Psql(t, fmt.Sprintf(`UPDATE salesforce.account SET name = '%s' WHERE name = '%s'`, to, from))
		},
	}
}

func snapshotTarget(w *world) target {
	path := filepath.Join(w.dir, "bi", "snapshot.duckdb")
	return target{
		text: "duckdb:bi/snapshot.duckdb",
		names: func(table string) []string {
			return namesIn(w.t, fmt.Sprintf("ATTACH '%s' (READ_ONLY)", path), "snapshot.live."+table)
		},
		rename: func(from, to string) {
			publishtest.Exec(w.t, fmt.Sprintf("ATTACH '%s'; UPDATE snapshot.account SET name = '%s' WHERE name = '%s'", path, to, from))
		},
	}
}

func parquetTarget(w *world) target {
	dir := filepath.Join(w.dir, "lake")
	return target{
		text: "parquet:lake",
		names: func(table string) []string {
			return namesIn(w.t, "", fmt.Sprintf("'%s/%s.parquet' WHERE _deleted_at IS NULL", dir, table))
		},
		rename: func(from, to string) {
			publishtest.Exec(w.t, fmt.Sprintf(`CREATE TABLE edited AS FROM '%s/account.parquet';
				UPDATE edited SET name = '%s' WHERE name = '%s'; COPY edited TO '%[1]s/account.parquet'`, dir, to, from))
		},
	}
}

func csvTarget(w *world) target {
	dir := filepath.Join(w.dir, "sheets")
	return target{
		text: "csv:sheets",
		names: func(table string) []string {
			return namesIn(w.t, "", fmt.Sprintf("read_csv('%s/%s.csv', header = true, all_varchar = true)", dir, table))
		},
		rename: func(from, to string) {
			text, err := os.ReadFile(filepath.Join(dir, "account.csv"))
			require.NoError(w.t, err)
			w.file("sheets/account.csv", []byte(strings.Replace(string(text), from, to, 1)))
		},
	}
}

// namesIn is target.names for what DuckDB can read.
func namesIn(t *testing.T, setup, source string) (names []string) {
	for _, row := range publishtest.Query(t, setup, "(SELECT id || '|' || name AS line FROM "+source+" ORDER BY id)") {
		names = append(names, *row["line"])
	}
	return names
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// closedPort returns a loopback address on which nothing listens.
func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// runWithCredentials starts the binary with the test servers' credentials in their usual variables.
func (w *world) runWithCredentials(args ...string) *process {
	w.t.Helper()
	p := prepare(w.t, w.dir, args...)
	p.cmd.Env = append(p.cmd.Env, testservers.Environ()...)
	return p.start()
}

func (w *world) publish(to target, flags ...string) *process {
	w.t.Helper()
	return w.runWithCredentials(append([]string{"publish", "--db", w.db, "--to", to.text}, flags...)...)
}

func (w *world) syncAndPublish(flags ...string) *process {
	w.t.Helper()
	return w.runWithCredentials(append([]string{"sync", "--config", w.config, "--db", w.db}, flags...)...)
}

// liveNames returns what target.names should, from the org's own contents.
func (w *world) liveNames(object string) (names []string) {
	for _, row := range w.Live(object) {
		names = append(names, row["Id"]+"|"+row["Name"])
	}
	slices.Sort(names)
	return names
}

func (w *world) requirePublished(to target, objects ...string) {
	w.t.Helper()
	for _, object := range objects {
		require.Equal(w.t, w.liveNames(object), to.names(strings.ToLower(object)))
	}
}
