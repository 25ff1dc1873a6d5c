package acceptance

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/simorg"
)

var releaseBinary = flag.String("release.binary", "", "make testdata/release-0.1.0 again with the binary at this absolute path")

// leads is five pages of the org of a released world.
const leads = 100

// released is a world whose past is the same at every run, with a frozen clock
// and so with the same stamps and Ids. Release 0.1.0 has worked on it, and what
// that wrote comes from testdata.
type released struct {
	*world
	accounts []string
}

func newReleased(t *testing.T, config settings) *released {
	t.Helper()
	r := &released{world: newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{leads / 5} })}
	r.set(config)
	r.Freeze()
	r.SetClock(time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC))
	r.Define(simorg.Object{Name: "Account", Label: "Customer", Fields: []simorg.Field{
		{Name: "Name", Label: "Customer Name"},
		{Name: "AnnualRevenue", Label: "Annual Revenue", Type: simorg.Currency},
		{Name: "BillingAddress", Type: simorg.Address},
		{Name: "Tier__c", Label: "Tier", Formula: "AnnualRevenue"},
	}})
	r.accounts = r.InsertMany("Account", 15, func(i int) simorg.Values {
		return simorg.Values{"Name": fmt.Sprint("row ", i), "AnnualRevenue": i * 100, "BillingCity": "Oslo", "Tier__c": "gold"}
	})
	r.fill("Contact", 15)
	r.Define(simorg.Object{Name: "Ledger__x", Fields: []simorg.Field{{Name: "Name"}}, Omit: []string{"Id"}})
	r.add("Ledger__x", 3)
	return r
}

// playPast has the release run three times: a first load, the changes of an
// hour, and a first load of Lead that fails on its third page.
func (r *released) playPast(run func(code int)) {
	r.t.Helper()
	step := func(code int) {
		if *releaseBinary != "" {
			run(code)
		}
		r.Advance(time.Hour)
	}
	step(0)
	r.Update("Account", r.accounts[0], simorg.Values{"Name": "second version"})
	r.Delete("Account", r.accounts[1])
	r.Purge("Account", r.accounts[2])
	r.Advance(time.Hour)
	step(0)
	r.fill("Lead", leads)
	outage := r.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Object: "Lead", Skip: 1, Times: simorg.Always, Status: 503})
	step(exitTransient)
	outage.Remove()
	r.ResetLog()
}

func byRelease(p *process) *process {
	p.cmd.Path = *releaseBinary
	return p.start()
}

// syncedByRelease returns a world with the file that the release's sync left.
func syncedByRelease(t *testing.T, fixture string, config settings) *released {
	t.Helper()
	r := newReleased(t, config)
	r.playPast(func(code int) { byRelease(prepare(t, r.dir, "sync", "--config", r.config, "--db", r.db)).exits(code) })
	r.restore(fixture, r.db)
	return r
}

// readByRelease returns a world with the catalog that the release discovered,
// the file that its write filled, and the states that were confirmed.
func readByRelease(t *testing.T, config settings) (*released, states) {
	t.Helper()
	r := newReleased(t, config)
	kept := states{}
	r.playPast(func(code int) {
		var catalog airbyte.ConfiguredCatalog
		for _, stream := range byRelease(prepare(t, r.dir, "discover", "--config", r.config)).transcribe(0).only("CATALOG").Catalog.Streams {
			if stream.Name != "Ledger__x" {
				catalog.Streams = append(catalog.Streams, stream.Deduplicated())
			}
		}
		r.jsonFile("catalog.json", catalog)
		read := byRelease(r.prepareRead(kept)).transcribe(code)
		write := byRelease(r.prepareWrite().reading(strings.NewReader(read.stdout.String())))
		kept.take(t, write.transcribe(write.wait()).messages)
		r.jsonFile("states.json", kept)
	})
	r.restore("written.db", r.db)
	r.restore("catalog.json", filepath.Join(r.dir, "catalog.json"))
	require.NoError(t, json.Unmarshal(r.restore("states.json", filepath.Join(r.dir, "states.json")), &kept))
	return r, kept
}

// restore unpacks a fixture to path, and returns its content. With -release.binary it first packs it from there.
func (r *released) restore(fixture, path string) []byte {
	r.t.Helper()
	archive := filepath.Join("testdata", "release-0.1.0", fixture+".gz")
	if *releaseBinary != "" {
		pack(r.t, path, archive)
	}
	packed, err := os.ReadFile(archive)
	require.NoError(r.t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(r.t, err)
	content, err := io.ReadAll(reader)
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(path, content, 0o600))
	return content
}

func pack(t *testing.T, path, archive string) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var packed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	require.NoError(t, err)
	_, err = writer.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	require.NoError(t, os.WriteFile(archive, packed.Bytes(), 0o600))
}
