package files

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/store"
)

type settings = map[string]any

// world is one test's org, database and folder.
type world struct {
	*simorg.Org
	t          *testing.T
	db, folder string
	settings   settings
	// objects is what --objects would give.
	objects []string

	mu     sync.Mutex
	logged strings.Builder
}

// newWorld syncs only the objects that are named, or else those that files_path brings.
func newWorld(t *testing.T, objects ...string) *world {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	w := &world{Org: simorg.New(t), t: t, db: filepath.Join(dir, "crm.duckdb"), folder: filepath.Join(dir, "files"), settings: settings{}, objects: objects}
	w.DefineFiles()
	return w
}

func (w *world) add(object, name, content string, more ...simorg.Values) string {
	values := simorg.FileValues(object, name, content)
	for _, extra := range more {
		maps.Copy(values, extra)
	}
	return w.Insert(object, values)
}

// with runs a command an hour after what came before it, with empty logs.
func (w *world) with(access local.Access, work func(*local.Replica)) {
	w.t.Helper()
	w.Advance(time.Hour)
	defer w.Advance(time.Hour)
	w.ResetLog()
	w.logged.Reset()
	log := logs.To(func(_ slog.Level, message string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.logged.WriteString(message + "\n")
	})
	cfg, err := config.Load(w.ConfigFile(w.t, settings{"retry_delay": "PT0.001S", "files_path": w.folder}, w.settings), config.ForLocal, log)
	require.NoError(w.t, err)
	replica, err := local.Open(w.t.Context(), cfg, w.db, access, log)
	require.NoError(w.t, err)
	replica.Features = []local.Feature{Feature(cfg, nil)}
	work(replica)
	require.NoError(w.t, replica.Close())
}

func (w *world) trySync() (report *Report, err error) {
	w.t.Helper()
	w.with(local.Exclusive, func(replica *local.Replica) {
		var whole *local.Report
		whole, err = replica.Sync(w.t.Context(), local.Options{Objects: w.objects})
		report, _ = whole.Sections[featureName].(*Report)
	})
	return report, err
}

// sync requires a successful sync that asks for so many files.
func (w *world) sync(downloads int) *Report {
	w.t.Helper()
	report, err := w.trySync()
	require.NoError(w.t, err)
	require.Equal(w.t, downloads, w.Count(simorg.KindBlob), "downloads")
	return report
}

func (w *world) verify(check engine.Check) (result *Verification, err error) {
	w.t.Helper()
	access := local.ReadOnly
	if check.Repair {
		access = local.Exclusive
	}
	w.with(access, func(replica *local.Replica) {
		var whole *local.Verification
		whole, err = replica.Verify(w.t.Context(), local.Options{}, check)
		result, _ = whole.Sections[featureName].(*Verification)
	})
	return result, err
}

func (w *world) plan() (total *local.Forecast, files *Forecast) {
	w.t.Helper()
	w.with(local.ReadOnly, func(replica *local.Replica) {
		var err error
		total, err = replica.Plan(w.t.Context(), w.objects)
		require.NoError(w.t, err)
	})
	require.Zero(w.t, w.Count(simorg.KindBlob))
	return total, total.Sections[featureName].(*Forecast)
}

func (w *world) open(work func(*store.DB)) {
	w.t.Helper()
	db, err := store.Open(w.t.Context(), w.db, store.Options{})
	require.NoError(w.t, err)
	work(db)
	require.NoError(w.t, db.Close())
}

// exec runs a statement whose %s is a table of the schema main.
func (w *world) exec(statement, table string) {
	w.t.Helper()
	w.open(func(db *store.DB) {
		require.NoError(w.t, db.Work(w.t.Context(), func(b *store.Workbench) error {
			b.Define(func() { b.Exec(fmt.Sprintf(statement, b.Name("main", table))) })
			return nil
		}))
	})
}

// listed returns meta.files.
func (w *world) listed() (entries []entry) {
	w.t.Helper()
	w.open(func(db *store.DB) {
		require.NoError(w.t, db.Work(w.t.Context(), func(b *store.Workbench) error {
			var e entry
			b.Each("SELECT id, status, coalesce(path, ''), coalesce(bytes, 0), coalesce(sha256, '') FROM "+b.Name("meta", "files"),
				[]any{&e.ID, &e.Status, &e.Path, &e.Bytes, &e.SHA256}, func() { entries = append(entries, e) })
			return nil
		}))
	})
	return entries
}

// tree is the contents of files by their paths.
type tree = map[string]string

func treeOf(t *testing.T, dir string) tree {
	t.Helper()
	found := tree{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, item fs.DirEntry, err error) error {
		if err != nil || item.IsDir() {
			require.NotContains(t, name, incomingPrefix)
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(content)
		return err
	}))
	return found
}

// holds requires just these files in the folder and in meta.files, and returns the Ids that have another status.
func (w *world) holds(want tree, usersOwn ...string) map[string]status {
	w.t.Helper()
	require.Equal(w.t, want, treeOf(w.t, w.folder))
	unlisted := maps.Clone(want)
	others := map[string]status{}
	for _, e := range w.listed() {
		if e.Status != stored {
			others[e.ID] = e.Status
		}
		if e.Path != "" {
			require.Contains(w.t, unlisted, e.Path)
			require.Equal(w.t, fmt.Sprintf("%x", sha256.Sum256([]byte(want[e.Path]))), e.SHA256)
			require.Len(w.t, want[e.Path], int(e.Bytes))
			delete(unlisted, e.Path)
		}
	}
	for _, name := range usersOwn {
		require.Contains(w.t, unlisted, name)
		delete(unlisted, name)
	}
	require.Empty(w.t, unlisted)
	return others
}

func (w *world) write(name, content string) {
	w.t.Helper()
	require.NoError(w.t, os.MkdirAll(filepath.Join(w.folder, path.Dir(name)), 0o750))
	require.NoError(w.t, os.WriteFile(filepath.Join(w.folder, name), []byte(content), 0o600))
}

// breakFile injects a fault into the downloads of one record.
func (w *world) breakFile(id string, f simorg.Fault) *simorg.Trap {
	f.Kind = simorg.KindBlob
	f.Match = func(r simorg.Request) bool { return strings.Contains(r.Path, id) }
	return w.Inject(f)
}

func version(id, extension string) string    { return "contentversion/" + id + "." + extension }
func attachment(id, extension string) string { return "attachment/" + id + "." + extension }
