package csv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/rows"
)

var account = publishtest.Plain("account")

// published returns a target that holds three accounts.
func published(t *testing.T) *harness {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(account, publishtest.Numbered(0, 3, "first")...)
	h.file.MustPublish(h.Address())
	return h
}

func TestTextCannotRunAndNumbersStayNumbers(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	table := publishtest.Plain("account", rows.Column{Name: "=amount", Kind: rows.Decimal, Scale: 2}, rows.Column{Name: "a;b"}, rows.Column{Name: "at", Kind: rows.Timestamp})
	h.file.Upsert(table, []string{"1", "false", "-5.25", "-5.25", "x;=1+1", "2024-05-01T12:00:00.000Z"}, []string{"2", "true", "gone", "0", "", publishtest.Null})
	report := h.file.MustPublish(h.Address()).Tables["account"]
	require.Equal(t, "\uFEFF"+`id,isdeleted,name,'=amount,"a;b",at`+"\n"+`"1",false,"'-5.25",-5.25,"x;=1+1",2024-05-01T12:00:00.000Z`+"\n", h.text("account"))
	require.EqualValues(t, 1, report.Sent)
}

func TestAFileCutShortAnywhereIsNoticedAndMended(t *testing.T) {
	h := published(t)
	whole := h.text("account")
	for _, length := range []int{0, 2, 7, len(whole) / 2, len(whole) - 3} {
		h.write("account", whole[:length])
		require.ErrorIs(t, h.file.Publish(h.Address(), publish.Options{Check: true}).Err, publish.ErrDiffers, length)
		h.file.MustPublish(h.Address())
		require.Equal(t, whole, h.text("account"))
	}
}

func TestAFileSavedByASpreadsheetIsMendedUnlessItGainedAColumn(t *testing.T) {
	h := published(t)
	h.write("account", "\"id\",\"isdeleted\",\"name\"\r\n1,FALSE,edited\r\n")
	require.Equal(t, publish.Replaced, h.file.MustPublish(h.Address()).Tables["account"].Result)

	const annotated = "id,isdeleted,name,my notes\r\n1,FALSE,first 0,call back\r\n"
	h.write("account", annotated)
	require.ErrorContains(t, h.file.Publish(h.Address(), publish.Options{}).Err, "account.csv was not made by this program")
	require.Equal(t, annotated, h.text("account"))
}

func TestTheUsersOwnExportWithTheSameHeaderIsLeftAlone(t *testing.T) {
	h := published(t)
	h.write("contact", h.text("account"))
	h.file.Upsert(publishtest.Plain("contact"))
	for i := range 2 {
		h.file.Upsert(account, publishtest.Numbered(i, 5, "second")...)
		require.ErrorContains(t, h.file.Publish(h.Address(), publish.Options{}).Err, "contact.csv was not made by this program")
	}
	require.Len(t, h.Read("contact"), 3)
}

func TestALinkUnderATablesNameIsLeftAlone(t *testing.T) {
	h := published(t)
	elsewhere := filepath.Join(t.TempDir(), "mine.csv")
	require.NoError(t, os.Rename(h.path("account"), elsewhere))
	require.NoError(t, os.Symlink(elsewhere, h.path("account")))
	require.ErrorContains(t, h.file.Publish(h.Address(), publish.Options{}).Err, "not made by this program")
}

func TestNoTableNameLeavesTheFolder(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	for _, name := range []string{"../up", "/root", ".source-salesforce/csv", strings.Repeat("long", 100)} {
		h.file.Upsert(publishtest.Plain(name), publishtest.Numbered(0, 1, "first")...)
	}
	h.file.MustPublish(h.Address())
	tables := 0
	for path := range publishtest.Tree(t, filepath.Dir(h.dir)) {
		if strings.HasSuffix(path, ".csv") {
			require.Equal(t, "/"+filepath.Base(h.dir), filepath.Dir(path))
			tables++
		}
	}
	require.Equal(t, 4, tables)
}

func TestACheckAndAnUnchangedPublishWriteNothing(t *testing.T) {
	h := published(t)
	before := publishtest.Tree(t, h.dir)
	h.file.MustPublish(h.Address())
	require.Equal(t, before, publishtest.Tree(t, h.dir))

	absent := filepath.Join(t.TempDir(), "absent")
	require.ErrorIs(t, h.file.Publish(address{absent}, publish.Options{Check: true}).Err, publish.ErrDiffers)
	require.NoDirExists(t, absent)
}

func TestWhatAKillLeftIsClearedAndItsFileIsStillOurs(t *testing.T) {
	h := published(t)
	// The ledger knows the file's columns, but the run ended before it could note the stamp.
	own := filepath.Join(h.dir, ".source-salesforce")
	require.NoError(t, os.WriteFile(filepath.Join(own, "csv.json"), []byte(`{"account.csv":{"columns":["id","isdeleted","name"]}}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(own, "half.unfinished"), []byte("id"), 0o600))
	require.Equal(t, publish.Replaced, h.file.MustPublish(h.Address()).Tables["account"].Result)
	require.NoFileExists(t, filepath.Join(own, "half.unfinished"))
}

func TestNarrowedPermissionsAreKept(t *testing.T) {
	h := published(t)
	require.NoError(t, os.Chmod(h.path("account"), 0o640))
	h.file.Upsert(account, publishtest.Numbered(0, 1, "second")...)
	h.file.MustPublish(h.Address())
	require.Contains(t, h.Revision("account"), "-rw-r----- ")
}

func FuzzAHeaderGivesItsNamesBack(f *testing.F) {
	f.Add("id", "=1")
	f.Add("'+a", `"b",c`)
	f.Fuzz(func(t *testing.T, a, b string) {
		parseHeader(a + b)
		if !strings.Contains(a, "\r\n") && !strings.Contains(b, "\r\n") {
			require.Equal(t, []string{a, b}, parseHeader(header([]publish.Column{{Name: a}, {Name: b}})).Columns)
		}
	})
}
