package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/simorg"
)

// settings is keys to lay over a config. They are untyped so that tests can spell them as users do.
type settings = map[string]any

// world is one test's org, with a config and a DuckDB file in a folder of its own.
type world struct {
	*simorg.Org
	t               *testing.T
	dir, config, db string
}

func newWorld(t *testing.T, changes ...func(*simorg.Settings)) *world {
	t.Helper()
	t.Parallel()
	w := &world{Org: simorg.New(t, changes...), t: t, dir: t.TempDir()}
	w.config, w.db = filepath.Join(w.dir, "config.json"), filepath.Join(w.dir, "crm.duckdb")
	w.set(nil)
	return w
}

// set replaces the config with the credentials and these settings.
func (w *world) set(extra settings) {
	w.t.Helper()
	all := settings{"retry_delay": "PT0.01S"}
	maps.Copy(all, extra)
	w.file("config.json", w.Config(all))
}

func (w *world) file(name string, content []byte) string {
	w.t.Helper()
	path := filepath.Join(w.dir, name)
	require.NoError(w.t, os.WriteFile(path, content, 0o600))
	return path
}

func (w *world) jsonFile(name string, value any) string {
	w.t.Helper()
	text, err := json.Marshal(value)
	require.NoError(w.t, err)
	return w.file(name, text)
}

func (w *world) run(args ...string) *process {
	w.t.Helper()
	return prepare(w.t, w.dir, args...).start()
}

func (w *world) local(command string, flags ...string) *process {
	w.t.Helper()
	return w.run(append([]string{command, "--config", w.config, "--db", w.db}, flags...)...)
}

// sync requires a successful sync, and then lets the lookback pass.
func (w *world) sync(flags ...string) *process {
	w.t.Helper()
	p := w.local("sync", flags...).exits(0)
	w.Advance(time.Hour)
	return p
}

func (w *world) forecast() local.Forecast {
	w.t.Helper()
	return decodeReport[local.Forecast](w.t, w.local("plan", "--json").exits(0).stdout.String())
}

// fill defines an object with a Name and the fields, and gives it rows that are an hour old.
func (w *world) fill(object string, count int, fields ...simorg.Field) []string {
	w.Define(simorg.Object{Name: object, Fields: append([]simorg.Field{{Name: "Name"}}, fields...)})
	return w.add(object, count)
}

func (w *world) add(object string, count int) []string {
	defer w.Advance(time.Hour)
	return w.InsertMany(object, count, func(i int) simorg.Values { return simorg.Values{"Name": fmt.Sprint("row ", i)} })
}

// served counts the rows that the org has sent since the log was reset.
func (w *world) served() (rows int) {
	for _, request := range w.Requests(simorg.KindQuery, simorg.KindQueryMore, simorg.KindJobResults) {
		rows += request.Rows
	}
	return rows
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// decodeReport leaves out the sections of the features, each of which has a type of its own.
func decodeReport[T any](t *testing.T, text string) T {
	t.Helper()
	keys := decode[map[string]json.RawMessage](t, text)
	delete(keys, "features")
	rest, err := json.Marshal(keys)
	require.NoError(t, err)
	return decode[T](t, string(rest))
}

func eachAPI(t *testing.T, test func(t *testing.T, api string)) {
	t.Helper()
	t.Parallel()
	for _, api := range []string{"rest", "bulk"} {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}
