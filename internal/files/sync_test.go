package files

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/simorg"
)

func TestEveryKindOfRecordIsDownloadedOnceOrNotAtAll(t *testing.T) {
	w := newWorld(t)
	w.Configure(simorg.OrdinaryUser)
	w.Define(
		simorg.Object{Name: "TenantSecret", Fields: []simorg.Field{{Name: "SecretValue", Type: simorg.Base64}}},
		simorg.Object{Name: "TaxEngineInteractionLog", Fields: []simorg.Field{
			{Name: "RequestBody", Type: simorg.Base64}, {Name: "RequestLength", Type: simorg.Int}, {Name: "ResponseBody", Type: simorg.Base64},
		}},
	)
	w.Insert("TenantSecret", simorg.Values{"SecretValue": "key"})
	both := w.Insert("TaxEngineInteractionLog", simorg.Values{"RequestBody": "ask", "RequestLength": 3, "ResponseBody": "answer"})
	w.Insert("TaxEngineInteractionLog", nil)
	contract := w.Upload(simorg.UserID, "Contract.PDF", "\x00\xffsigned\r\n")
	w.add("ContentVersion", "link", "", simorg.Values{"ContentUrl": "https://example.com"})
	w.add("ContentVersion", "far.doc", "", simorg.Values{"ContentLocation": "E", "ContentSize": 900})
	w.add("Document", "link", "", simorg.Values{"Url": "https://example.com"})
	logo := w.add("Document", "logo", "png", simorg.Values{"Type": "../../x"})
	empty := w.add("Attachment", "../../empty.tar.gz", "")
	lower := w.add("Attachment", "a.b/../../c", "lower", simorg.Values{"Id": "00P8Z000000000a"})
	upper := w.add("Attachment", "a.txt\n.", "upper", simorg.Values{"Id": "00P8Z000000000A"})
	w.Delete("Attachment", w.add("Attachment", "binned.txt", "gone"))

	w.sync(9)
	assert.Contains(t, w.logged.String(), "Query All Files")
	assert.Contains(t, w.logged.String(), "Key material is never downloaded: TenantSecret.SecretValue")
	assert.NotEmpty(t, w.Queries("ContentDocumentLink"))
	assert.False(t, strings.EqualFold(lower, upper))
	assert.Empty(t, w.holds(tree{
		version(contract, "pdf"): "\x00\xffsigned\r\n", "document/" + logo + ".bin": "png",
		attachment(empty, "gz"): "", attachment(lower, "bin"): "lower", attachment(upper, "bin"): "upper",
		"taxengineinteractionlog/" + both + ".bin": "ask", "taxengineinteractionlog/" + both + "-responsebody.bin": "answer",
	}))
	w.sync(0)
}

func TestContentThatChangesUnderItsIdIsFetchedAgain(t *testing.T) {
	w := newWorld(t, "ContentVersion", "Attachment")
	retitled := w.add("ContentVersion", "a.txt", "same")
	renamed := w.add("ContentVersion", "b.txt", "same")
	edited := w.add("ContentVersion", "c.txt", "old")
	sameSize := w.add("Attachment", "d.txt", "old")
	w.sync(4)
	w.Update("ContentVersion", retitled, simorg.Values{"Title": "other"})
	w.Update("ContentVersion", renamed, simorg.Values{"FileExtension": "md"})
	w.Update("ContentVersion", edited, simorg.FileValues("ContentVersion", "c.txt", "new"))
	w.Update("Attachment", sameSize, simorg.FileValues("Attachment", "d.csv", "new"))
	w.sync(2)
	w.holds(tree{version(retitled, "txt"): "same", version(renamed, "md"): "same", version(edited, "txt"): "new", attachment(sameSize, "csv"): "new"})
}

func TestADeletedRecordKeepsItsFileOnlyInSoftMode(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	soft := w.add("Attachment", "a.txt", "soft")
	hard := w.add("Attachment", "b.txt", "hard")
	late := w.add("Attachment", "c.txt", "late")
	w.sync(3)
	w.write("attachment/notes.txt", "mine")
	w.Delete("Attachment", soft)
	w.sync(0)
	want := tree{attachment(soft, "txt"): "soft", attachment(hard, "txt"): "hard", attachment(late, "txt"): "late", "attachment/notes.txt": "mine"}
	w.holds(want, "attachment/notes.txt")

	w.Undelete("Attachment", soft)
	w.settings["delete_mode"] = "hard"
	w.Purge("Attachment", hard)
	assert.EqualValues(t, 1, w.sync(1).Removed)
	delete(want, attachment(hard, "txt"))
	w.holds(want, "attachment/notes.txt")

	w.settings["files_path"] = nil
	w.Delete("Attachment", late)
	w.add("Attachment", "d.txt", "unwanted")
	w.sync(0)
	delete(want, attachment(late, "txt"))
	w.holds(want, "attachment/notes.txt")
}

func TestADownloadRidesOutTheNetwork(t *testing.T) {
	w := newWorld(t, "Attachment", "ContentVersion")
	w.settings["stall_timeout"] = "PT1S"
	content := strings.Repeat("0123456789", 100)
	want := tree{}
	var traps []*simorg.Trap
	for _, f := range []simorg.Fault{{Break: simorg.Cut}, {Break: simorg.Short}, {Break: simorg.Stall}, {Status: 503}, {Before: func(simorg.Request) { w.ExpireTokens() }}} {
		id := w.add("Attachment", "a.txt", content)
		want[attachment(id, "txt")] = content
		traps = append(traps, w.breakFile(id, f))
	}
	garbled := w.add("ContentVersion", "a.txt", "right")
	want[version(garbled, "txt")] = "right"
	traps = append(traps, w.breakFile(garbled, simorg.Fault{Rewrite: func([]byte) []byte { return []byte("wrong") }}))
	_, err := w.trySync()
	require.NoError(t, err)
	for _, trap := range traps {
		assert.Equal(t, 1, trap.Fired())
	}
	w.holds(want)
}

func TestAFailedFileIsNamedAndRetried(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	var visits atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer elsewhere.Close()
	replaced := w.add("Attachment", "a.txt", "old")
	w.sync(1)
	w.Update("Attachment", replaced, simorg.FileValues("Attachment", "a.txt", "new"))
	good := w.add("Attachment", "b.txt", "good")
	short := w.add("Attachment", "c.txt", "whole")
	moved := w.add("Attachment", "d.txt", "moved")
	absent := w.add("Attachment", "e.txt", "late")
	traps := []*simorg.Trap{
		w.breakFile(replaced, simorg.Fault{Code: "CONTENT_CUSTOMIZED_DOWNLOAD_EXCEPTION", Times: simorg.Always}),
		w.breakFile(short, simorg.Fault{Break: simorg.Short, Times: simorg.Always}),
		w.breakFile(moved, simorg.Fault{Status: http.StatusFound, Header: http.Header{"Location": {elsewhere.URL}}, Times: simorg.Always}),
		w.breakFile(absent, simorg.Fault{Status: http.StatusNotFound, Times: simorg.Always}),
	}
	_, err := w.trySync()
	require.ErrorContains(t, err, "3 files could not be downloaded")
	for _, id := range []string{replaced, short, moved, absent} {
		assert.Contains(t, w.logged.String(), id)
	}
	assert.Equal(t, 2, traps[1].Fired(), "the same wrong bytes twice end the attempts")
	assert.Zero(t, visits.Load())
	assert.Equal(t, map[string]status{replaced: failed, short: failed, moved: failed},
		w.holds(tree{attachment(replaced, "txt"): "old", attachment(good, "txt"): "good"}))
	result, err := w.verify(engine.Check{})
	require.ErrorIs(t, err, local.ErrDiffers)
	assert.EqualValues(t, 3, result.Failed)

	for _, trap := range traps {
		assert.Positive(t, trap.Fired())
		trap.Remove()
	}
	w.Delete("Attachment", moved, replaced)
	w.sync(2)
	assert.Empty(t, w.holds(tree{attachment(replaced, "txt"): "old", attachment(good, "txt"): "good", attachment(short, "txt"): "whole", attachment(absent, "txt"): "late"}))
}

func TestALargeFileWaitsForAHigherLimit(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	fits := w.add("Attachment", "a.txt", "12345")
	large := w.add("Attachment", "b.txt", "123456")
	untold := w.add("Attachment", "c.txt", "1234567", simorg.Values{"BodyLength": nil})
	w.settings["max_file_bytes"] = 5
	w.sync(2)
	assert.Equal(t, map[string]status{large: tooLarge, untold: tooLarge}, w.holds(tree{attachment(fits, "txt"): "12345"}))
	assert.Contains(t, strings.Join(w.sync(0).Lines(), "\n"), "too_large: Attachment "+large)
	_, err := w.verify(engine.Check{Deep: true})
	require.NoError(t, err)

	w.settings["max_file_bytes"] = 7
	w.sync(2)
	w.settings["max_file_bytes"] = 1
	w.sync(0)
	assert.Empty(t, w.holds(tree{attachment(fits, "txt"): "12345", attachment(large, "txt"): "123456", attachment(untold, "txt"): "1234567"}))
}

func TestAFileThatWeDidNotWriteIsLeftAlone(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment", "ContentVersion")
	w.settings["delete_mode"] = "hard"
	vouched := w.add("ContentVersion", "a.txt", "same")
	compared := w.add("Attachment", "b.txt", "same")
	longer := w.add("Attachment", "c.txt", "org")
	asLong := w.add("Attachment", "d.txt", "org")
	want := tree{version(vouched, "txt"): "same", attachment(compared, "txt"): "same", attachment(longer, "txt"): "my own", attachment(asLong, "txt"): "own"}
	for name, content := range want {
		w.write(name, content)
	}
	_, err := w.trySync()
	require.ErrorContains(t, err, "was not written by this program")
	assert.Equal(t, fault.Config, fault.KindOf(err))
	assert.Equal(t, 2, w.Count(simorg.KindBlob))

	w.Delete("Attachment", longer, asLong)
	w.sync(0)
	assert.Empty(t, w.holds(want, attachment(longer, "txt"), attachment(asLong, "txt")))
}

func TestTheQuotaGuardStopsDownloadsAndTheNextRunCarriesOn(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	w.Configure(func(s *simorg.Settings) { s.DailyAPIRequests = 100 })
	const count = 100
	for i := range count {
		w.add("Attachment", "a.txt", fmt.Sprint(i))
	}
	report, err := w.trySync()
	require.ErrorIs(t, err, salesforce.ErrQuota)
	assert.LessOrEqual(t, w.APICalls(), 70+salesforce.DeveloperConcurrency+1)
	assert.Zero(t, report.Failed)
	require.Positive(t, report.Stored)
	w.SetUsage(simorg.Usage{})
	assert.EqualValues(t, count, w.sync(count-int(report.Stored)).Stored)
}

func TestAnOutageEndsThePassAndDoesNotTryEveryFile(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	const count = 3 * troubleInARow
	for range count {
		w.add("Attachment", "a.txt", "a")
	}
	outage := w.Inject(simorg.Fault{Kind: simorg.KindBlob, Status: 503, Times: simorg.Always})
	report, err := w.trySync()
	require.ErrorContains(t, err, "downloads in a row failed")
	assert.Equal(t, fault.Transient, fault.KindOf(err))
	assert.Positive(t, report.Waiting)
	outage.Remove()
	w.sync(count)
}

func TestMoreFilesThanAPageAreEachFetchedOnce(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	const count = pageRows + 10
	w.InsertMany("Attachment", count, func(i int) simorg.Values { return simorg.FileValues("Attachment", "a.txt", fmt.Sprint(i)) })
	assert.EqualValues(t, count, w.sync(count).Stored)
	w.exec("DELETE FROM %s", "attachment")
	assert.EqualValues(t, count, w.prune())
	w.holds(tree{})
}

func TestTurningFilesOnLaterReadsNoRowAgain(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	w.settings["field_names"] = "label"
	w.ChangeObject("Attachment", func(o *simorg.Object) { o.Label = "../Anlage" })
	old := w.add("Attachment", "a.txt", "old")
	w.settings["files_path"] = nil
	assert.Nil(t, w.sync(0))
	require.NoDirExists(t, w.folder)

	delete(w.settings, "files_path")
	w.settings["exclude_objects"] = "Document"
	w.objects = nil
	contract := w.Upload(simorg.UserID, "b.pdf", "new")
	w.add("Document", "c.txt", "excluded")
	w.sync(2)
	for _, request := range w.Requests(simorg.KindQuery) {
		assert.False(t, request.Object == "Attachment" && request.Rows > 0, request.SOQL)
	}
	want := tree{attachment(old, "txt"): "old", version(contract, "pdf"): "new"}
	w.holds(want)

	require.NoError(t, os.RemoveAll(filepath.Join(w.folder, "attachment")))
	w.sync(1)
	w.holds(want)
}

func TestPlanCountsWhatSyncThenDownloads(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment", "ContentVersion")
	w.settings["max_file_bytes"] = 10
	w.settings["objects"] = settings{"Attachment": settings{"where": "Name != 'no.txt'"}}
	edited := w.add("Attachment", "a.txt", "123")
	retitled := w.add("ContentVersion", "b.txt", "1234")
	refused := w.add("ContentVersion", "c.txt", "12345")
	w.add("Attachment", "no.txt", "filtered")
	w.add("Attachment", "d.txt", "far too large")
	w.add("ContentVersion", "link", "", simorg.Values{"ContentUrl": "https://example.com"})
	w.Delete("Attachment", w.add("Attachment", "e.txt", "binned"))
	total, forecast := w.plan()
	assert.Equal(t, &Forecast{Backlog: Backlog{Files: 3, Bytes: 12, TooLarge: 1}, APICalls: 3}, forecast)
	require.NoDirExists(t, w.folder)
	w.breakFile(refused, simorg.Fault{Status: http.StatusForbidden})
	_, err := w.trySync()
	require.Error(t, err)
	assert.InDelta(t, w.APICalls(), total.APICalls, 2)

	w.Update("Attachment", edited, simorg.FileValues("Attachment", "a.txt", "12"))
	w.Update("ContentVersion", retitled, simorg.Values{"Title": "other"})
	_, forecast = w.plan()
	assert.Equal(t, &Forecast{Backlog: Backlog{Files: 2, Bytes: 7}, APICalls: 2}, forecast)
	w.sync(2)
}

func TestVerifyNamesLostAndAlteredFilesAndRepairFetchesThem(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, "Attachment")
	ids := map[string]string{}
	want := tree{}
	for _, name := range []string{"whole", "lost", "cut", "edited", "binned"} {
		ids[name] = w.add("Attachment", "a.txt", name)
		want[attachment(ids[name], "txt")] = name
	}
	w.sync(5)
	w.Delete("Attachment", ids["binned"])
	w.sync(0)
	require.NoError(t, os.Remove(filepath.Join(w.folder, attachment(ids["lost"], "txt"))))
	require.NoError(t, os.Remove(filepath.Join(w.folder, attachment(ids["binned"], "txt"))))
	w.write(attachment(ids["cut"], "txt"), "c")
	w.write(attachment(ids["edited"], "txt"), "EDITED")
	named := func(check engine.Check) map[string]string {
		result, err := w.verify(check)
		require.ErrorIs(t, err, local.ErrDiffers)
		kinds := map[string]string{}
		for _, found := range result.Listed {
			kinds[found.ID] = found.Kind
		}
		return kinds
	}
	kinds := map[string]string{ids["lost"]: missing, ids["binned"]: missing, ids["cut"]: altered}
	assert.Equal(t, kinds, named(engine.Check{}))
	kinds[ids["edited"]] = altered
	assert.Equal(t, kinds, named(engine.Check{Deep: true}))

	result, err := w.verify(engine.Check{Deep: true, Repair: true})
	require.NoError(t, err)
	assert.Equal(t, local.Repaired, result.Result)
	assert.Equal(t, 3, w.Count(simorg.KindBlob))
	assert.Contains(t, w.logged.String(), ids["binned"]+" (Body) is lost for good")
	delete(want, attachment(ids["binned"], "txt"))
	w.holds(want)
}

func TestContentThatIsNeverFoundFailsFromTheSecondSyncOn(t *testing.T) {
	w := newWorld(t, "Attachment")
	id := w.add("Attachment", "a.txt", "promised")
	w.breakFile(id, simorg.Fault{Status: http.StatusNotFound, Times: simorg.Always})
	w.sync(1)
	for range 2 {
		_, err := w.trySync()
		require.ErrorContains(t, err, "does not find its content")
	}
	w.Delete("Attachment", id)
	w.sync(0)
}
