//go:build iceberg

package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/testservers"
)

// python is testdata/client.py, which the tests share.
var python struct {
	sync.Mutex
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func TestMain(m *testing.M) {
	m.Run()
	if python.process != nil {
		_ = python.requests.Close()
		_ = python.process.Wait()
	}
}

func startPython(t *testing.T, server testservers.Catalog) {
	process := exec.Command(testservers.Program(t, "python"), "testdata/client.py", server.URL, server.Warehouse)
	process.Stderr = os.Stderr
	requests, err := process.StdinPipe()
	require.NoError(t, err)
	replies, err := process.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())
	python.process = process
	python.requests = requests
	python.replies = json.NewDecoder(replies)
}

// harness is a namespace of the test catalog. PyIceberg reads and changes its rows.
type harness struct {
	t      *testing.T
	server testservers.Catalog
	direct *connection
	ctx    context.Context
}

func newHarness(t *testing.T) *harness {
	h := &harness{t: t, server: testservers.Iceberg(t)}
	var err error
	h.direct, err = connect(t.Context(), h.at(h.server.URL, ""))
	require.NoError(t, err)
	t.Cleanup(func() { _ = h.direct.close() })
	h.ctx = h.direct.context(t.Context())
	return h
}

func (h *harness) at(catalog, options string) address {
	parsed, err := Parse(fmt.Sprintf("iceberg:%s?warehouse=%s&namespace=%s&%s", catalog, h.server.Warehouse, h.server.Namespace, options))
	require.NoError(h.t, err)
	return parsed.(address)
}

// python calls a function of testdata/client.py.
func (h *harness) python(function, name string, arguments ...string) []publishtest.Row {
	h.t.Helper()
	python.Lock()
	defer python.Unlock()
	if python.process == nil {
		startPython(h.t, h.server)
	}
	require.NoError(h.t, json.NewEncoder(python.requests).Encode(append([]string{function, h.server.Namespace, name}, arguments...)))
	var reply struct {
		Rows  []publishtest.Row
		Error string
	}
	require.NoError(h.t, python.replies.Decode(&reply))
	require.Empty(h.t, reply.Error)
	return reply.Rows
}

func (h *harness) load(name string) *table.Table {
	held, err := h.direct.catalog.LoadTable(h.ctx, table.Identifier{h.server.Namespace, name})
	require.NoError(h.t, err)
	return held
}

func (h *harness) storage(name string) icebergio.WriteFileIO {
	storage, err := h.load(name).FS(h.ctx)
	require.NoError(h.t, err)
	return storage.(icebergio.WriteFileIO)
}

// stored lists the files in a table's folder whose names have the suffix.
func (h *harness) stored(name, suffix string) (paths []string) {
	err := h.storage(name).(icebergio.ListableIO).WalkDir(h.load(name).Location(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	})
	require.NoError(h.t, err)
	return paths
}

// current lists the data files of a table's current snapshot.
func (h *harness) current(name string) (paths []string) {
	files, err := dataFiles(h.ctx, h.load(name))
	require.NoError(h.t, err)
	for _, file := range files {
		paths = append(paths, file.FilePath())
	}
	return paths
}

func (h *harness) Address() publish.Address           { return h.at(h.server.URL, "") }
func (h *harness) Unreachable() publish.Address       { return h.at("http://127.0.0.1:1", "") }
func (h *harness) Read(name string) []publishtest.Row { return h.python("read", name) }
func (h *harness) Revision(name string) string        { return h.load(name).MetadataLocation() }
func (h *harness) Tamper(name, id string)             { h.python("tamper", name, id) }
func (h *harness) Empty(name string)                  { h.python("empty", name) }
func (h *harness) MakeForeign(name string)            { h.python("create", name) }

func (h *harness) Remove(name string) {
	require.NoError(h.t, h.direct.catalog.DropTable(h.ctx, table.Identifier{h.server.Namespace, name}))
}

func (h *harness) Backup() (restore func()) {
	saved := map[string]*table.Table{}
	for identifier, err := range h.direct.catalog.ListTables(h.ctx, table.Identifier{h.server.Namespace}) {
		require.NoError(h.t, err)
		saved[identifier[1]] = h.load(identifier[1])
	}
	return func() {
		for name, held := range saved {
			properties, err := json.Marshal(held.Properties())
			require.NoError(h.t, err)
			h.python("point", name, fmt.Sprint(held.CurrentSnapshot().SnapshotID), string(properties))
		}
	}
}

func TestAKillLeavesTheLastPublish(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	publishtest.Kills(t, Parse, func(t *testing.T) publishtest.Harness { return newHarness(t) }, func(publishtest.Harness) {})
}

func TestSuite(t *testing.T) {
	t.Parallel()
	publishtest.Run(t, func(t *testing.T) publishtest.Harness { return newHarness(t) })
}
