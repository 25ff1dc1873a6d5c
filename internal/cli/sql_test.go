package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestSQLTakesAQueryAsPeopleSaveAndTypeIt(t *testing.T) {
	s := newSite(t)
	s.local("sync").exits(0)
	const query = "-- how many?\r\nSELECT count(*) AS n, 'München' AS city, '' AS empty, NULL AS nothing\r\nFROM live.account; -- all of them"
	const want = "n,city,empty,nothing\n3,München,\"\",\n"
	assert.Equal(t, want, invoke(t, "sql", query, "--db", s.db, "--csv").exits(0).stdout)
	assert.Equal(t, want, invokeWith(t.Context(), t, "\ufeff"+query, "sql", "--db", s.db, "--csv", "-").exits(0).stdout)

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(query)
	require.NoError(t, err)
	t.Setenv("HOME", t.TempDir())
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("HOME"), "q.sql"), []byte(utf16), 0o600))
	assert.Equal(t, want, invoke(t, "sql", "--db", s.db, "--csv", "--file=~/q.sql").exits(0).stdout)

	failed := invoke(t, "sql", "--db", s.db, "--json", "SELECT if(range < 9000, '1', 'x' || range)::INT FROM range(9001)").exits(exitConfig)
	assert.Regexp(t, `^\{"error":.*\}\n$`, failed.stdout, "a failure is still one JSON value")
}

func TestSQLWarnsWhenJSONReadersWouldLoseAColumn(t *testing.T) {
	s := newSite(t)
	s.local("sync").exits(0)
	const repeats = "SELECT 1 AS name, 2 AS name"

	asJSON := invoke(t, "sql", "--db", s.db, "--json", repeats).exits(0)
	assert.Equal(t, "[\n{\"name\":1,\"name\":2}\n]\n", asJSON.stdout, "scripts get the keys that they always got")
	assert.Contains(t, asJSON.stderr, `Several columns have the same name: ["name"]`)

	assert.Empty(t, invoke(t, "sql", "--db", s.db, "--csv", repeats).exits(0).stderr)
	assert.Empty(t, invoke(t, "sql", "--db", s.db, "--json", "SELECT 1 AS name, 2 AS city").exits(0).stderr)
}

func TestSQLNamesWhatIsWrongWithItsInput(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stdin, want string
		args        []string
	}{
		{"SELECT\n'M\xfcnchen'", "line 2 of standard input is not UTF-8", []string{"-"}},
		{"S\x00E\x00L\x00", "line 1 of standard input is not UTF-8", []string{"--file", "-"}},
		{"", "cannot read the query from absent.sql: no such file", []string{"--file", "absent.sql"}},
		{"", "is a directory", []string{"--file", "."}},
		{"", "--file is empty", []string{"--file="}},
		{"", "give --file report.sql", []string{"report.sql"}},
		{"", "a query or --file, not both", []string{"--file", "a.sql", "SELECT 1"}},
		{"", "--csv or --json, not both", []string{"--csv", "--json", "SELECT 1"}},
		{"", "unknown flag: --cvs", []string{"--cvs", "SELECT 1"}},
	} {
		o := invokeWith(t.Context(), t, c.stdin, append([]string{"sql", "--db", "absent.duckdb"}, c.args...)...)
		assert.Contains(t, o.exits(exitConfig).stderr, c.want)
	}
}
