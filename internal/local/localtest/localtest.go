// Package localtest syncs a simulated org into a real DuckDB file, in process,
// for the tests of features.
package localtest

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // the driver of a user's own client
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/simorg"
)

// Settings are keys of a config. They are untyped so that tests can spell them as users do.
type Settings = map[string]any

// World is one test's org and file.
type World struct {
	*simorg.Org
	Path string
	// Settings are laid over the credentials at each sync.
	Settings Settings
	// Features gives those of each sync.
	Features func(*config.Source) []local.Feature

	t        *testing.T
	logGuard sync.Mutex
	log      strings.Builder
}

// New marks the test as parallel. The org's clock moves only when it is told to.
func New(t *testing.T, feature func(*config.Source) local.Feature) *World {
	t.Helper()
	t.Parallel()
	w := &World{Org: simorg.New(t), Path: filepath.Join(t.TempDir(), "crm.duckdb"), Settings: Settings{}, t: t}
	w.Features = func(cfg *config.Source) []local.Feature { return []local.Feature{feature(cfg)} }
	w.Freeze()
	return w
}

// Tick lets an hour pass, and returns the time halfway through it.
func (w *World) Tick() time.Time {
	w.Advance(time.Hour)
	return w.Now().Add(-30 * time.Minute)
}

// TrySync returns the failure of a sync of the objects, or of the file's usual ones.
func (w *World) TrySync(objects ...string) error {
	w.t.Helper()
	replica := w.Open(local.Exclusive)
	_, err := replica.Sync(w.t.Context(), local.Options{Objects: objects})
	return errors.Join(err, replica.Close())
}

// Sync requires a successful sync.
func (w *World) Sync(objects ...string) {
	w.t.Helper()
	require.NoError(w.t, w.TrySync(objects...))
}

// RequireIdle requires that a follower's poll finds nothing to write.
func (w *World) RequireIdle() {
	w.t.Helper()
	replica := w.Open(local.Shared)
	defer func() { require.NoError(w.t, replica.Close()) }()
	before, err := os.Stat(w.Path)
	require.NoError(w.t, err)
	_, err = replica.Sync(w.t.Context(), local.Options{})
	require.NoError(w.t, err)
	after, err := os.Stat(w.Path)
	require.NoError(w.t, err)
	require.Equal(w.t, before.ModTime(), after.ModTime(), "the poll wrote the file")
}

// Open returns a replica, which the caller closes.
func (w *World) Open(access local.Access) *local.Replica {
	w.t.Helper()
	log := logs.To(func(_ slog.Level, message string) {
		w.logGuard.Lock()
		defer w.logGuard.Unlock()
		w.log.WriteString(message + "\n")
	})
	cfg, err := config.Load(w.ConfigFile(w.t, Settings{"retry_delay": "PT0.001S"}, w.Settings), config.ForLocal, log)
	require.NoError(w.t, err)
	replica, err := local.Open(w.t.Context(), cfg, w.Path, access, log)
	require.NoError(w.t, err)
	replica.Features = w.Features(cfg)
	return replica
}

// Log returns all that the syncs have logged.
func (w *World) Log() string {
	w.logGuard.Lock()
	defer w.logGuard.Unlock()
	return w.log.String()
}

// Client is a user's own connection to the file.
type Client struct {
	db *sql.DB
	t  *testing.T
}

// Use gives action a Client, far from UTC, and closes it for the next sync.
func (w *World) Use(action func(*Client)) {
	w.t.Helper()
	db, err := sql.Open("duckdb", w.Path+"?threads=1")
	require.NoError(w.t, err)
	defer func() { require.NoError(w.t, db.Close()) }()
	db.SetMaxOpenConns(1)
	client := &Client{db: db, t: w.t}
	client.Rows("SET TimeZone = 'Asia/Kathmandu'")
	action(client)
}

// Rows is Client.Rows for one statement.
func (w *World) Rows(query string, args ...any) (lines []string) {
	w.t.Helper()
	w.Use(func(client *Client) { lines = client.Rows(query, args...) })
	return lines
}

// Rows returns a line for each row of a query, with spaces between the values.
func (c *Client) Rows(query string, args ...any) []string {
	c.t.Helper()
	lines, err := c.TryRows(query, args...)
	require.NoError(c.t, err, query)
	return lines
}

// TryRows is Rows for a query that may fail.
func (c *Client) TryRows(query string, args ...any) (lines []string, err error) {
	result, err := c.db.QueryContext(c.t.Context(), query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = result.Close() }()
	columns, err := result.Columns()
	for err == nil && result.Next() {
		values := make([]any, len(columns))
		targets := make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		err = result.Scan(targets...)
		lines = append(lines, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	}
	return lines, errors.Join(err, result.Err())
}
