package acceptance

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestABusyFileDoesNotEndThePlatformsRetries(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 2)
	c := w.connect(airbyte.AppendDedup)
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Status: 403, Code: "REQUEST_LIMIT_EXCEEDED", Message: "TotalRequests Limit exceeded.", Times: simorg.Always})
	var notebook *sql.DB
	c.beforeAttempt = func(attempt int) {
		switch attempt {
		case 1:
			outage.Remove()
			var err error
			notebook, err = sql.Open("duckdb", w.db)
			require.NoError(t, err)
			require.NoError(t, notebook.Ping())
		case 2:
			require.NoError(t, notebook.Close())
		}
	}
	result := c.runSync()
	require.Equal(t, []fault.Kind{fault.Transient, fault.Transient}, result.failures)
	require.True(t, result.succeeded)
	w.requireMirrored("Account")
}

func TestAPathThatCannotBeWrittenFailsItsCheckForGood(t *testing.T) {
	w := newWorld(t)
	for _, path := range []string{w.dir, w.file("notes.txt", []byte("no database")), filepath.Join(w.dir, "notes.txt", "crm.duckdb")} {
		check := w.run("destination", "check", "--config", w.jsonFile("destination.json", settings{"destination_path": path}))
		require.Equal(t, "FAILED", check.transcribe(0).only("CONNECTION_STATUS").ConnectionStatus.Status, path)
	}
}

// byLink prepares a run of the binary by a link named destination-duckdb.
func (w *world) byLink(args ...string) *process {
	w.t.Helper()
	p := prepare(w.t, w.dir, args...)
	link := filepath.Join(w.t.TempDir(), "destination-duckdb")
	require.NoError(w.t, os.Symlink(p.cmd.Path, link))
	p.cmd.Path, p.cmd.Args[0] = link, link
	return p
}

func TestByItsLinkTheBinaryIsTheDestination(t *testing.T) {
	w := newWorld(t)
	require.Equal(t, w.run("destination", "spec").exits(0).output(), w.byLink("spec").start().exits(0).output())
	w.byLink("check", "--config", w.config).start().transcribe(0).says("FAILED", "destination_path is missing")
	w.byLink("read").start().exits(exitConfig)
}

func TestPlainCheckTakesTheConnectorThatTheConfigIsFor(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.run("check", "--config", w.jsonFile("destination.json", settings{"destination_path": w.db})).transcribe(0).says("SUCCEEDED")
	w.run("source", "check", "--config", "destination.json").transcribe(0).says("FAILED")
	w.set(settings{"destination_path": w.db, "client_secret": "wrong"})
	w.run("check", "--config", w.config).transcribe(0).says("FAILED")
}

// PyAirbyte gives every stream of every write the generation 1 as its minimum too, and forwards all of the source's output.
func TestWritesThatAllClaimOneGenerationAddUp(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Account", 3)
	stream := w.discover()[0].Deduplicated()
	stream.GenerationID, stream.MinimumGenerationID, stream.SyncID = new(int64(1)), new(int64(1)), new(int64(1))
	w.jsonFile("catalog.json", airbyte.ConfiguredCatalog{Streams: []airbyte.ConfiguredStream{stream}})
	w.jsonFile("destination.json", settings{"destination_path": w.db})
	kept := states{}
	for _, id := range ids[:2] {
		w.Update("Account", id, simorg.Values{"Name": "edited"})
		w.Advance(time.Hour)
		read := w.read(kept, 0)
		write := w.byLink("write", "--config", "destination.json", "--catalog", "catalog.json").reading(&read.stdout.text)
		kept = write.start().transcribe(0).states()
		w.requireMirrored("Account")
	}
}
