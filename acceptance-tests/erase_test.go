package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/erase"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// fillContacts gives each contact an email, and a row of field history on it.
func (w *world) fillContacts(emails ...string) []string {
	w.Define(simorg.Object{Name: "Contact", Fields: []simorg.Field{
		{Name: "Name"}, {Name: "Email", Type: simorg.Email}, {Name: "Phone", Type: simorg.Phone},
		{Name: "Birthdate", Type: simorg.Date}, {Name: "Income__c", Type: simorg.Currency},
	}}, simorg.HistoryObject("Contact"))
	ids := w.InsertMany("Contact", len(emails), func(i int) simorg.Values {
		return simorg.Values{"Name": fmt.Sprint("row ", i), "Email": emails[i], "Phone": "555 0100", "Birthdate": "1980-02-29", "Income__c": 1200.5}
	})
	for i, id := range ids {
		w.Insert("ContactHistory", simorg.Values{"ContactId": id, "Field": "Email", "NewValue": emails[i]})
	}
	w.Advance(time.Hour)
	return ids
}

func (w *world) erase(object, ids string, flags ...string) *process {
	w.t.Helper()
	return w.runWithCredentials(append([]string{"erase", "--db", w.db, "--object", object, "--ids", ids}, flags...)...)
}

// rowsOf counts a contact's rows in its table, its history and its field history.
func (w *world) rowsOf(id string) string {
	w.t.Helper()
	return w.value(`SELECT count(*) FROM (SELECT id FROM contact UNION ALL SELECT id FROM history.contact
		UNION ALL SELECT contactid FROM contacthistory) WHERE id = '%s'`, id)
}

var contactsWithHistory = settings{"Contact": settings{"history": true}}

func TestEraseSaysWhatItRemovedAndTheRecordsStayOut(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"objects": contactsWithHistory})
	ids := w.fillContacts("ann@example.com", "bob@example.com")
	w.sync("--objects", "Contact*")
	unsynced := w.Insert("Contact", nil)
	w.Advance(time.Hour)
	w.ResetLog()

	sheet := "\ufeffName;Contact ID\r\nAnn;" + ids[0][:15] + "\r\nNew;" + strings.ToLower(unsynced) + "\r\n"
	erased := prepare(t, w.dir, "erase", "--db", w.db, "--object", "contact", "--ids", "-", "--json").reading(strings.NewReader(sheet)).start().exits(0)
	require.Equal(t, erase.Report{
		Object: "Contact", IDs: 2, NotFound: []string{unsynced}, Rewritten: true,
		Removed: []erase.Rows{{Table: "main.contact", Rows: 1}, {Table: "history.contact", Rows: 1}, {Table: "main.contacthistory", Rows: 1}},
	}, decode[erase.Report](t, erased.stdout.String()))
	require.Zero(t, w.Count())

	w.sync("--full")
	require.Equal(t, []string{"0", "3", "0"}, []string{w.rowsOf(ids[0]), w.rowsOf(ids[1]), w.rowsOf(unsynced)})
	w.runVerify(0, "--deep")
}

func TestAnErasedRecordStaysOutOnEveryPath(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t)
		sweeping := settings{"api": api, "objects": contactsWithHistory, "sweep_interval": "PT0S"}
		w.set(sweeping)
		ids := w.fillContacts("ann@example.com", "bob@example.com")
		ann := ids[0]
		w.sync("--objects", "Contact*")
		w.erase("Contact", ann+",001000000000001").exits(exitConfig).says("Nothing was erased")
		w.erase("Contact", ann).exits(0).says("found 1 of 1")

		w.Update("Contact", ann, simorg.Values{"Name": "edited"})
		w.Insert("ContactHistory", simorg.Values{"ContactId": ann, "Field": "Name", "NewValue": "edited"})
		w.AddField("Contact", simorg.Field{Name: "New__c"})
		w.sync()
		w.runVerify(0, "--deep", "--repair")
		require.Equal(t, "0", w.rowsOf(ann))

		w.tamper(`INSERT INTO history.contact (id) VALUES ('%s')`, ann)
		w.runVerify(exitDiffers).says("Rows of erased records in history.contact: 1")
		w.Delete("Contact", ann)
		w.sync()
		require.Equal(t, "0", w.rowsOf(ann))

		w.stream(sweeping, "Contact")
		follower := w.follow().says("Following change events of: Contact")
		w.erase("Contact", ids[1]).exits(exitTransient).says("Stop that sync --follow")
		w.Undelete("Contact", ann)
		w.Update("Contact", ids[1], simorg.Values{"Name": "streamed"})
		eventually(t, "the later event is stored", func() bool {
			stored, _ := tryQuery(w.db, "FROM contact WHERE name = 'streamed'") // the follower may be writing
			return len(stored) == 1
		})
		follower.kill()
		w.sync()
		require.Equal(t, "0", w.rowsOf(ann))
	})
}

func TestAnObjectWhoseLinkIsProtectedCannotBringErasedRowsBack(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fillContacts("ann@example.com", "bob@example.com")
	w.sync("--objects", "Contact*")
	w.erase("Contact", ids[0]).exits(0)
	for _, rules := range []settings{
		{"hash_fields": []string{"ContactHistory.ContactId"}, "hash_key": firstKey},
		{"block_fields": []string{"ContactHistory.ContactId"}},
	} {
		w.set(rules)
		w.local("sync", "--full").exits(exitConfig).says("erased records cannot be kept out")
		require.Equal(t, "0", w.value("SELECT count(*) FROM contacthistory WHERE newvalue = 'ann@example.com'"))
	}
}

func TestASnapshotCannotStandInForTheFileThatRemembersTheErased(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 1)
	w.sync()
	w.publish(snapshotTarget(w)).exits(0)
	snapshot, err := os.ReadFile(filepath.Join(w.dir, "bi", "snapshot.duckdb"))
	require.NoError(t, err)
	w.file("crm.duckdb", snapshot)
	w.local("sync").exits(exitConfig).says("is a published snapshot")
}
