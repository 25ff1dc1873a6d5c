package snapshot

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
)

func TestPassesTheSuiteOfAllTargets(t *testing.T) {
	t.Parallel()
	publishtest.Run(t, func(t *testing.T) publishtest.Harness { return newHarness(t) })
}

func TestAKillLeavesTheLastPublish(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	publishtest.Kills(t, Parse, func(t *testing.T) publishtest.Harness { return newHarness(t) }, func(h publishtest.Harness) {
		require.Len(t, h.(*harness).databases(), 1)
	})
}

type harness struct {
	t    *testing.T
	path string
	file *publishtest.File
}

func newHarness(t *testing.T) *harness {
	return &harness{t: t, path: filepath.Join(t.TempDir(), "it's [out]", "bi.duckdb"), file: publishtest.NewFile(t)}
}

func (h *harness) Address() publish.Address     { return address{h.path} }
func (h *harness) Unreachable() publish.Address { return address{publishtest.UnusablePath(h.t)} }

func (h *harness) dir() string { return filepath.Dir(h.path) }

// databases lists the real DuckDB files at and beside the path.
func (h *harness) databases() (paths []string) {
	for path, description := range publishtest.Tree(h.t, h.dir()) {
		if strings.HasSuffix(path, ".duckdb") && strings.HasPrefix(description, "-") {
			paths = append(paths, h.dir()+path)
		}
	}
	return paths
}

func attach(path, options string) string {
	return fmt.Sprintf("ATTACH %s AS bi (TYPE duckdb%s); USE bi; ", publishtest.Literal(path), options)
}

// exec writes to the snapshot, as a client would.
func (h *harness) exec(statements string) { publishtest.Exec(h.t, attach(h.path, "")+statements) }

// ask returns the one value that a query of the snapshot gives.
func (h *harness) ask(query string) string {
	return *publishtest.Query(h.t, attach(h.path, ", READ_ONLY"), "(SELECT ("+query+") AS answer)")[0]["answer"]
}

func (h *harness) Read(table string) []publishtest.Row {
	source := "bi.main." + publishtest.Ident(table)
	if name, isMeta := strings.CutPrefix(table, "meta_"); isMeta {
		source = "bi.meta." + name
	}
	return publishtest.Query(h.t, attach(h.path, ", READ_ONLY"), source)
}

func (h *harness) Revision(string) string {
	real, err := filepath.EvalSymlinks(h.path)
	require.NoError(h.t, err)
	return fmt.Sprint(real, publishtest.Tree(h.t, filepath.Dir(real)))
}

func (h *harness) Tamper(table, id string) {
	h.exec(fmt.Sprintf("UPDATE %s SET name = 'tampered' WHERE id = '%s'", table, id))
}

func (h *harness) Empty(table string)  { h.exec("DELETE FROM " + table) }
func (h *harness) Remove(table string) { h.exec("DROP TABLE " + table) }
func (h *harness) MakeForeign(table string) {
	h.exec("CREATE TABLE " + table + " AS SELECT 'mine' AS note")
}
func (h *harness) Backup() (restore func()) { return publishtest.BackupFolder(h.t, h.dir()) }

func (h *harness) bytes(path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(h.t, err)
	return content
}
