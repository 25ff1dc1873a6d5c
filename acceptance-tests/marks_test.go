package acceptance

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/testservers"
)

// A mark starts each planted value. It has eight bytes and no capitals, so it outlasts
// the statistics that cut a value short, and the lowercasing of an email.
const (
	// markOld is in protected fields before there are rules, and markNew afterwards.
	markOld = "0ldzq7kx"
	markNew = "n3wvj4py"
	// markErased is in the other fields of a record that is erased.
	markErased = "3r4sdw9u"
)

// markedWorld is an org with marked values, whose file is published to every kind of target.
type markedWorld struct {
	*world
	haystacks map[string]haystack
	settings  settings
	contacts  []string
	// printed has what each command has printed since the last search.
	printed map[string][]byte
}

func newMarkedWorld(t *testing.T) *markedWorld {
	w := &markedWorld{world: newWorld(t, func(s *simorg.Settings) { s.BulkPageRows = 8 }), haystacks: map[string]haystack{}, printed: map[string][]byte{}}
	targets := []string{"duckdb:bi/snapshot.duckdb", "parquet:lake", "csv:sheets"}
	if _, running := testservers.Running(); !running {
		t.Log(`only the targets on this disk are searched: run eval "$(.ci/servers start)" first`)
	} else {
		for name, newHaystack := range haystacks {
			w.haystacks[name] = newHaystack(t)
			targets = append(targets, w.haystacks[name].target)
		}
	}
	w.settings = settings{"objects": contactsWithHistory, "publish": targets, "fivetran_views": true, "files_path": "files"}
	w.DefineFiles()
	w.Define(simorg.Object{Name: "Contact", Fields: []simorg.Field{
		{Name: "Name"}, {Name: "Email", Type: simorg.Email}, {Name: "SSN__c"}, {Name: "MailingAddress", Type: simorg.Address},
		{Name: "Badge__c", Formula: "SSN__c & Name", Computed: true}, {Name: "Shout__c", Formula: "LOWER(Name)", Computed: true},
	}}, simorg.HistoryObject("Contact"))
	w.contacts = w.InsertMany("Contact", 20, func(int) simorg.Values { return nil })
	attached := simorg.FileValues("Attachment", markErased+".txt", markErased+" in a letter")
	attached["ParentId"] = w.contacts[0]
	w.Insert("Attachment", attached)
	w.Insert("Document", simorg.FileValues("Document", "staff.txt", markOld+" in a list"))
	return w
}

// plant edits every contact. The first is the one to be erased.
func (w *markedWorld) plant(mark string) {
	for i, id := range w.contacts {
		value := fmt.Sprint(mark, i, w.Now().Unix())
		values := simorg.Values{"Name": "someone", "Email": value + "@example.com", "SSN__c": value, "MailingStreet": value}
		if i == 0 {
			values["Name"] = markErased + " as a name"
		}
		w.Update("Contact", id, values)
		for _, field := range []string{"Name", "Email", "SSN__c"} {
			w.Insert("ContactHistory", simorg.Values{"ContactId": id, "Field": field, "OldValue": values[field], "NewValue": values[field]})
		}
	}
	w.Advance(time.Hour)
}

func (w *markedWorld) prepare(args ...string) *process {
	p := prepare(w.t, w.dir, args...)
	p.cmd.Env = append(p.cmd.Env, testservers.Environ()...)
	return p
}

func (w *markedWorld) prepareLocal(command string, flags ...string) *process {
	return w.prepare(append([]string{command, "--config", w.config, "--db", w.db}, flags...)...)
}

// finish keeps what a process has printed once it has ended with the code.
func (w *markedWorld) finish(p *process, code int) *process {
	w.t.Helper()
	name := "the output of " + p.cmd.Args[1]
	w.printed[name] = append(w.printed[name], p.exits(code).output()...)
	return p
}

const killed = -1

// tripwire is closed when its phrase is written to it.
type tripwire struct {
	phrase  string
	tripped chan struct{}
	once    sync.Once
}

func (w *tripwire) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte(w.phrase)) {
		w.once.Do(func() { close(w.tripped) })
	}
	return len(text), nil
}

// killAt kills a process as soon as it logs the phrase.
func (w *markedWorld) killAt(p *process, phrase string) {
	w.t.Helper()
	wire := &tripwire{phrase: phrase, tripped: make(chan struct{})}
	p.cmd.Stderr = io.MultiWriter(wire, &p.stderr)
	p.start()
	await(w.t, wire.tripped, phrase)
	p.kill()
	w.finish(p, killed)
}

// killWhileLoading kills a sync by Bulk that has rows in its working files.
func (w *markedWorld) killWhileLoading() {
	w.t.Helper()
	w.set(merged(w.settings, settings{"api": "bulk"}))
	stall := w.Inject(simorg.Fault{Kind: simorg.KindJobResults, Object: "Contact", Skip: 2, Hold: true, Times: simorg.Always})
	defer stall.Remove()
	p := w.prepareLocal("sync", "--objects", "Contact", "--full").start()
	await(w.t, stall.Hit(), "the third page")
	eventually(w.t, "a page is spooled", func() bool {
		spooled, _ := filepath.Glob(w.db + ".*/*") // the pattern is well formed
		return slices.ContainsFunc(spooled, func(path string) bool {
			data, _ := os.ReadFile(path) // it may be gone by now
			return bytes.Contains(data, []byte("someone"))
		})
	})
	p.kill()
	w.finish(p, killed)
	w.set(w.settings)
}

func merged[V any](base, extra map[string]V) map[string]V {
	all := maps.Clone(base)
	maps.Copy(all, extra)
	return all
}

// runAirbyte reads by a catalog from before the rules, and writes the records to a file of their own.
func (w *markedWorld) runAirbyte(api string) {
	w.t.Helper()
	w.set(merged(w.settings, settings{"api": api}))
	read := w.finish(w.prepareRead(nil).start(), 0)
	destination := w.jsonFile("destination.json", settings{"destination_path": filepath.Join(w.dir, "airbyte.duckdb")})
	w.finish(w.prepare("write", "--config", destination, "--catalog", "catalog.json").reading(strings.NewReader(read.stdout.String())).start(), 0)
	w.set(w.settings)
}

// find returns the names of the files and outputs that have each mark.
func (w *markedWorld) find(onServers bool) map[string][]string {
	w.t.Helper()
	contents := merged(unpackFolder(w.t, w.dir), w.printed)
	for name, stack := range w.haystacks {
		if onServers {
			for file, data := range stack.contents() {
				contents[name+":"+file] = data
			}
		}
	}
	found := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		for _, mark := range []string{markOld, markNew, markErased} {
			if bytes.Contains(contents[name], []byte(mark)) {
				found[mark] = append(found[mark], name)
			}
		}
	}
	clear(w.printed)
	return found
}

func (w *markedWorld) requireFoundIn(found []string, patterns ...string) {
	w.t.Helper()
	for _, pattern := range patterns {
		require.Regexp(w.t, "(?m)^"+pattern+"$", strings.Join(found, "\n"))
	}
}

func TestMarkedValuesAreInNoByteThatIsWritten(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newMarkedWorld(t)
	erased := w.contacts[0]

	// With no rules, the search finds the marks in every kind of place.
	w.set(w.settings)
	w.plant(markOld)
	w.finish(w.prepareLocal("sync", "--objects", "Contact*,Attachment,Document").start(), 0)
	w.plant(markOld)
	w.Purge("Contact", w.contacts[len(w.contacts)-1])
	w.contacts = w.contacts[:len(w.contacts)-1]
	w.Advance(time.Hour)
	w.finish(w.prepareLocal("sync").start(), 0)
	w.configure(airbyte.Incremental)
	w.runAirbyte("rest")
	w.finish(w.prepare("sql", "--db", w.db, "FROM history.contact").start(), 0)
	w.killWhileLoading()
	found := w.find(true)
	for _, mark := range []string{markOld, markErased} {
		w.requireFoundIn(found[mark], `crm.duckdb`, `crm.duckdb \(unpacked\)`, `airbyte.duckdb`, `bi/.+`,
			`lake/contact.parquet \(unpacked\)`, `sheets/contacthistory.csv`, `the output of read`, `the output of sql`)
		for name := range w.haystacks {
			w.requireFoundIn(found[mark], name+":.+")
		}
		if w.haystacks["iceberg"].target != "" {
			w.requireFoundIn(found[mark], `iceberg:.+avro \(unpacked\)`)
		}
	}
	w.requireFoundIn(found[markOld], `crm.duckdb\..+/.+`, `files/document/.+`)
	w.requireFoundIn(found[markErased], `files/attachment/.+`)
	// write has no rules, so its file is the user's to replace.
	require.NoError(t, os.Remove(filepath.Join(w.dir, "airbyte.duckdb")))

	// From here on, no kill leaves a new value anywhere.
	w.settings = merged(w.settings, settings{"block_fields": []string{"*.SSN*", "Contact.MailingStreet", "Document.Body"}, "hash_fields": []string{"type:email"}, "hash_key": firstKey})
	w.set(w.settings)
	w.plant(markNew)
	w.finish(w.prepareLocal("plan").start(), 0)
	w.finish(w.prepareLocal("verify", "--deep").start(), exitDiffers)
	w.killAt(w.prepareLocal("sync"), "Rewriting")
	require.Empty(t, w.find(false)[markNew])
	w.killWhileLoading()
	require.Empty(t, w.find(false)[markNew])
	w.finish(w.prepareLocal("sync").start(), 0)
	for _, api := range []string{"rest", "bulk"} {
		w.runAirbyte(api)
	}
	found = w.find(true)
	require.Empty(t, found[markOld])
	require.Empty(t, found[markNew])
	require.NotEmpty(t, found[markErased])
	require.NoError(t, os.Remove(filepath.Join(w.dir, "airbyte.duckdb")))

	// A publish finishes a killed erase, and the next erase cleans the other targets.
	w.killAt(w.prepareLocal("erase", "--object", "Contact", "--ids", erased), "Rewriting")
	w.finish(w.prepare("publish", "--db", w.db, "--to", "csv:sheets").start(), 0)
	require.NotRegexp(t, `(?m)^(crm|sheets|files)`, strings.Join(w.find(false)[markErased], "\n"))
	w.finish(w.prepareLocal("erase", "--object", "Contact", "--ids", erased).start(), 0)
	require.Empty(t, w.find(true))

	w.plant(markNew)
	w.stream(w.settings, "Contact")
	follower := w.prepareLocal("sync", "--follow").start()
	follower.awaitSaying("Polled", 1)
	w.plant(markNew)
	w.Update("Contact", w.contacts[2], simorg.Values{"Name": "streamed"})
	eventually(t, "the last event is published", func() bool {
		sheet, _ := os.ReadFile(filepath.Join(w.dir, "sheets", "contact.csv")) // it is there since the first sync
		return bytes.Contains(sheet, []byte("streamed"))
	})
	follower.kill()
	w.finish(follower, killed)
	require.Empty(t, w.find(false))

	w.set(w.settings)
	w.UpdateSilently("Contact", w.contacts[3], simorg.Values{"Email": markNew + "@example.org"})
	w.finish(w.prepareLocal("verify", "--deep", "--repair").start(), 0)
	w.finish(w.prepareLocal("sync", "--full").start(), 0)
	for _, args := range [][]string{
		{"check", "--config", w.config}, {"discover", "--config", w.config}, {"doctor", "--config", w.config}, {"describe", "--config", w.config, "Contact"},
		{"status", "--db", w.db}, {"sql", "--db", w.db, "FROM history.contact_at(now() + INTERVAL 1 DAY)"}, {"publish", "--db", w.db, "--to", "parquet:lake", "--check"},
	} {
		w.finish(w.prepare(args...).start(), 0)
	}
	require.Empty(t, w.find(true))
}
