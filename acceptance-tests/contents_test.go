package acceptance

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// attach adds attachments, and notes their contents by their paths.
func (w *world) attach(want map[string]string, count int) []string {
	defer w.Advance(time.Hour)
	var ids []string
	for i := range count {
		content := strings.Repeat(fmt.Sprint(len(want), " "), 10+i)
		id := w.Insert("Attachment", simorg.FileValues("Attachment", "note.txt", content))
		want["attachment/"+id+".txt"] = content
		ids = append(ids, id)
	}
	return ids
}

// downloaded returns the contents of what is in the folder files, and matches a pattern, by path.
func (w *world) downloaded(pattern string) map[string]string {
	folder := os.DirFS(filepath.Join(w.dir, "files"))
	names, err := fs.Glob(folder, pattern)
	require.NoError(w.t, err)
	found := map[string]string{}
	for _, name := range names {
		if content, err := fs.ReadFile(folder, name); err == nil {
			found[name] = string(content)
		}
	}
	return found
}

func (w *world) holdDownload(id string) *simorg.Trap {
	return w.Inject(simorg.Fault{Kind: simorg.KindBlob, Break: simorg.Stall, Match: func(r simorg.Request) bool { return strings.Contains(r.Path, id) }})
}

func TestAKilledSyncFetchesNoFileTwice(t *testing.T) {
	w := newWorld(t)
	w.DefineFiles()
	w.set(settings{"files_path": "files", "stall_timeout": "PT1H", "exclude_objects": "Content*,Document"})
	want := map[string]string{}
	held := w.holdDownload(w.attach(want, 30)[7])
	p := w.local("sync")
	await(t, held.Hit(), "the held download")
	eventually(t, "the other files are there", func() bool { return len(w.downloaded("attachment/*")) == 29 })
	p.kill()
	require.Subset(t, want, w.downloaded("attachment/*"))
	require.NotEmpty(t, w.downloaded(".*/*.part"))

	w.ResetLog()
	elsewhere := prepare(t, t.TempDir(), "sync", "--config", w.config, "--db", w.db, "--full")
	elsewhere.start().exits(0).says("Files: 1 downloaded", "30 files")
	require.Equal(t, 1, w.Count(simorg.KindBlob))
	require.Equal(t, want, w.downloaded("*/*"))
	require.Equal(t, "30", w.value("SELECT count(*) FROM meta.files WHERE status = 'stored'"))
}

func TestCommandsTellOfFiles(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.DefineFiles()
	w.set(settings{"files_path": "~/files/"})
	ids := w.attach(map[string]string{}, 2)
	w.local("plan").exits(0).says("2 files to download", "(42 bytes)")
	refusal := w.Inject(simorg.Fault{Kind: simorg.KindBlob, Code: "CONTENT_CUSTOMIZED_DOWNLOAD_EXCEPTION"})
	w.local("sync").exits(1).says("1 file could not be downloaded", "CONTENT_CUSTOMIZED_DOWNLOAD_EXCEPTION")
	require.Equal(t, 1, refusal.Fired())
	w.run("status", "--db", w.db).exits(0).says("1 failed")

	type report struct {
		Features struct {
			Files struct{ Downloaded, Stored int }
		}
	}
	files := decode[report](t, w.sync("--json").stdout.String()).Features.Files
	require.Equal(t, []int{1, 2}, []int{files.Downloaded, files.Stored})
	require.NoError(t, os.Remove(filepath.Join(w.dir, "files", "attachment", ids[0]+".txt")))
	w.local("verify").exits(exitDiffers).says("missing: Attachment " + ids[0])
	w.local("verify", "--repair").exits(0).says("repaired")

	w.set(settings{"files_path": "config.json"})
	w.local("sync").exits(exitConfig).says("files_path", "not a directory")
}

func TestAFollowersRowsNeverWaitForFiles(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.Edition = "Developer Edition" })
	w.DefineFiles()
	w.fill("Account", 1)
	w.set(settings{"files_path": "files", "poll_interval": "PT1S", "stall_timeout": "PT1H", "delete_mode": "hard", "exclude_objects": "Content*,Document"})
	want := map[string]string{}
	first := w.attach(want, 1)[0]
	follower := w.follow()
	arrived := func() bool { return fmt.Sprint(want) == fmt.Sprint(w.downloaded("*/*")) }
	eventually(t, "the first file is there", arrived)

	stall := w.Inject(simorg.Fault{Kind: simorg.KindBlob, Break: simorg.Stall, Times: simorg.Always})
	w.attach(want, 40)
	await(t, stall.Hit(), "a download")
	w.add("Account", 1)
	w.Delete("Attachment", first)
	delete(want, "attachment/"+first+".txt")
	w.awaitMirrored("Account")
	eventually(t, "the deleted record's file is gone", func() bool { return len(w.downloaded("attachment/*")) == 0 })
	require.LessOrEqual(t, stall.Fired(), 3, "two of a Developer org's five places stay free for rows")
	stall.Remove()
	eventually(t, "the backlog is there", arrived)
	require.Equal(t, 41, w.Count(simorg.KindBlob))

	refusal := w.Inject(simorg.Fault{Kind: simorg.KindBlob, Status: 403, Times: 2})
	w.attach(want, 1)
	eventually(t, "the refused file is there", arrived)
	require.Equal(t, 2, refusal.Fired())

	w.SetUsage(simorg.Usage{APIRequests: 3_000_000})
	w.attach(want, 1)
	follower.awaitSaying("Downloads pause", 1)
	w.add("Account", 1)
	w.awaitMirrored("Account")
	require.False(t, arrived())
	w.SetUsage(simorg.Usage{})
	eventually(t, "downloads go on", arrived)

	held := w.Inject(simorg.Fault{Kind: simorg.KindBlob, Break: simorg.Stall})
	w.attach(map[string]string{}, 1)
	await(t, held.Hit(), "the last download")
	follower.signal(syscall.SIGTERM).exits(0)
	require.Equal(t, want, w.downloaded("*/*"))
	require.Equal(t, "42", w.value("SELECT count(*) FROM meta.files"))
}

func TestTheManualsQueryFindsTheFilesOfEachAccount(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.DefineFiles()
	w.set(settings{"files_path": "files"})
	version := w.Upload(w.fill("Account", 1)[0], "Contract.pdf", "signed")
	w.sync()
	page, err := os.ReadFile("../docs/files.md")
	require.NoError(t, err)
	_, query, _ := strings.Cut(string(page), "```sql")
	query, _, _ = strings.Cut(query, ";")
	require.Equal(t, []simorg.Row{{"name": "row 0", "title": "Contract.pdf", "path": "contentversion/" + version + ".pdf"}}, w.query("%s", query))
}

func TestABlockedFieldLosesItsFilesThoughItsObjectIsLeftOut(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.DefineFiles()
	w.fill("Account", 1)
	w.attach(map[string]string{}, 2)
	w.set(settings{"files_path": "files"})
	w.sync("--objects", "Account,Attachment")
	require.Len(t, w.downloaded("attachment/*"), 2)
	w.set(settings{"files_path": "files", "block_fields": []string{"Attachment.Body"}})
	w.sync("--objects", "Account")
	require.Empty(t, w.downloaded("attachment/*"))
}
