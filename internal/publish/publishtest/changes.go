package publishtest

import (
	"fmt"
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/rows"
)

// These tests change the file, and expect the target to follow.

var (
	account = Plain("account")
	contact = Plain("contact")
)

// Awkward returns a table of every type, and rows with values that are easily lost on the way.
func Awkward() (rows.Table, [][]string) {
	table := Plain("awkward",
		rows.Column{Name: "whole", Kind: rows.Integer}, rows.Column{Name: "ratio", Kind: rows.Double},
		rows.Column{Name: "amount", Kind: rows.Decimal, Scale: 2}, rows.Column{Name: "huge", Kind: rows.Decimal, Scale: 2},
		rows.Column{Name: "day", Kind: rows.Date}, rows.Column{Name: "clock", Kind: rows.Time},
		rows.Column{Name: "moment", Kind: rows.Timestamp}, rows.Column{Name: "address", Kind: rows.JSON})
	values := [][]string{
		{Null, Null, Null, Null, Null, Null, Null, Null},
		{"9223372036854775807", "0.1", "-5.25", "123456789012345678901.23", "1700-01-01", "00:00:00.000Z", "1700-01-01T00:00:00.000Z", `{"street":"a\r\n\"b\"","city":null,"latitude":37.7749295}`},
		{"-9223372036854775807", "-123456789.012345", "9999999999999999.99", "-0.01", "4000-12-31", "23:59:59.999Z", "4000-12-31T23:59:59.999Z", `{"nul":"a\u0000b","escaped":"\\u0000"}`},
		{"0", "0.0000001", "0", "0", "2024-02-29", "13:45:00.120Z", "1969-12-31T23:59:59.999Z", `["é😀",1,true]`},
	}
	texts := []string{
		Null, "", " ", " padded ", "line\r\nbreak\nand\rmore\n", `"quoted", and 'single'`, `back\slash \N`, `\.`, "\n\\.\n", "NULL", "😀 é 日本語 \u2028 \uFEFF",
		"a\x00b", "\x00", "=1+1", "+1 555 0100", "-5", "@home", "\tx", "\rx", "00742", "#comment", "'); DROP TABLE awkward; --", strings.Repeat("long \"cell\",\r\n", 10_000),
	}
	var lines [][]string
	for i, text := range texts {
		lines = append(lines, append([]string{ID(i), "false", text}, values[i%len(values)]...))
	}
	return table, lines
}

func awkwardValuesArriveExactly(t *trial) {
	table, lines := Awkward()
	t.file.Upsert(table, lines...)
	t.publish()

	// The same values again, by a patch.
	for i, line := range lines {
		line[0] = ID(i + 1)
	}
	t.file.Upsert(table, lines...)
	t.requireSent(t.publish()["awkward"], int64(len(lines)), 0)
}

func awkwardNamesArrive(t *trial) {
	table := Plain("order", rows.Column{Name: "select"}, rows.Column{Name: `Size "XL", 100% (a.b)`, Comment: "It's; -- odd"}, rows.Column{Name: "Größe"})
	t.file.Upsert(table, []string{ID(1), "false", "a", "b", "c", "d"})
	t.publish()
	t.file.Upsert(table, []string{ID(2), "false", "e", "f", "g", "h"})
	t.requireSent(t.publish()["order"], 1, 0)
}

func updatesSendOnlyWhatChanged(t *trial) {
	t.file.Upsert(account, Numbered(0, 100, "first")...)
	require.Equal(t, publish.Replaced, t.publish()["account"].Result)
	t.file.Upsert(account, Numbered(95, 103, "second")...)
	t.requireSent(t.publish()["account"], 8, 0)

	relabelled := Plain("account")
	relabelled.Columns[2].Comment = "Another label"
	t.file.Upsert(relabelled)
	t.requireSent(t.publish()["account"], 0, 0)
}

func largeTableIsPatched(t *trial) {
	t.file.HardDelete = true
	t.file.Upsert(account, Numbered(0, 12_000, "first")...)
	t.publish()
	t.file.Upsert(account, Numbered(11_990, 12_010, "second")...)
	t.file.Delete(account, ID(0), ID(6000))
	t.requireSent(t.publish()["account"], 20, 2)

	// Without the notes beside the file, the target's own stamps tell what changed.
	require.NoError(t, os.RemoveAll(t.file.Path+".publish"))
	t.file.Upsert(account, Numbered(5, 8, "third")...)
	t.file.Delete(account, ID(12_009))
	t.requireSent(t.publish()["account"], 3, 1)
}

func softDeletesKeepTheRow(t *trial) {
	t.file.Upsert(account, Numbered(0, 10, "first")...)
	t.publish()
	t.file.Delete(account, ID(3))
	t.file.Upsert(account, []string{ID(4), "true", "in the bin"})
	t.requireSent(t.publish()["account"], 2, 0)
	if t.traits.Encoding.Spreadsheet {
		require.Len(t, t.Read("account"), 8)
	} else {
		require.Len(t, t.Read("account"), 10)
	}
	t.file.Upsert(account, []string{ID(4), "false", "undeleted"})
	t.requireSent(t.publish()["account"], 1, 0)
}

func hardDeletesRemoveTheRow(t *trial) {
	t.file.HardDelete = true
	t.file.Upsert(account, Numbered(0, 3, "first")...)
	t.publish()
	t.file.Delete(account, ID(1))
	t.file.Upsert(account, Numbered(3, 4, "second")...)
	t.requireSent(t.publish()["account"], 1, 1)
	t.file.Delete(account, ID(0), ID(2), ID(3))
	t.requireSent(t.publish()["account"], 0, 3)
	require.Empty(t, t.Read("account"))
}

func newAndWidenedColumnsFollow(t *trial) {
	amount := rows.Column{Name: "amount", Kind: rows.Decimal, Scale: 2}
	count := rows.Column{Name: "visits", Kind: rows.Integer}
	t.file.Upsert(Plain("account", amount), []string{ID(0), "false", "a", "1.25"})
	t.publish()
	for i, values := range [][]string{{"2.5", "7"}, {"12.345", "7"}, {"123456789012345678901.5", "7.5"}, {"NaN", "many"}} {
		t.file.Upsert(Plain("account", amount, count), append([]string{ID(i + 1), "false", "b"}, values...))
		t.publish()
	}
	t.file.Exec("ALTER TABLE account DROP COLUMN amount")
	t.publish()
}

func tableWithoutKeyIsReplaced(t *trial) {
	table := rows.Table{Stream: "event", Name: "event", Columns: []rows.Column{{Name: "name", Comment: "Name"}, {Name: "isdeleted", Kind: rows.Boolean, Comment: "Deleted"}}}
	twice := [][]string{{"same", "false"}, {"same", "false"}, {Null, "false"}}
	t.file.Upsert(table, twice...)
	t.publish()
	t.file.Upsert(table, twice...)
	require.Equal(t, publish.Unchanged, t.publish()["event"].Result)
	t.file.Upsert(table, twice[1:]...)
	require.Equal(t, publish.Replaced, t.publish()["event"].Result)

	// A key that is repeated is no key.
	t.file.Upsert(account, Numbered(0, 2, "first")...)
	t.publish()
	t.file.Exec(fmt.Sprintf("INSERT INTO account FROM account WHERE id = '%s'", ID(1)))
	t.publish()
	require.Len(t, t.Read("account"), 3)
}

func unchangedTableIsNotWritten(t *trial) {
	t.file.Upsert(account, Numbered(0, 5, "first")...)
	t.file.Upsert(contact)
	t.publish()
	before, summary := t.Revision("account"), t.summary()
	t.file.Upsert(account, Numbered(0, 5, "first")...)
	for _, report := range t.publish() {
		require.Equal(t, publish.Unchanged, report.Result)
	}
	require.Equal(t, before, t.Revision("account"))
	require.True(t, os.SameFile(summary, t.summary()), "the file was read again")

	t.file.Upsert(contact, Numbered(0, 1, "first")...)
	require.Equal(t, publish.Unchanged, t.publish()["account"].Result)
	t.file.Upsert(account, Numbered(0, 1, "second")...)
	t.publish()
	require.NotEqual(t, before, t.Revision("account"))
}

func objectsLimitARun(t *trial) {
	t.file.Upsert(account, Numbered(0, 5, "first")...)
	t.file.Upsert(contact, Numbered(0, 5, "first")...)
	require.Len(t, t.publish("Acc*"), 1)
	require.Equal(t, publish.Replaced, t.publish()["contact"].Result)
	before := t.wanted("contact")
	t.file.Upsert(account, Numbered(0, 1, "second")...)
	t.file.Upsert(contact, Numbered(0, 1, "second")...)
	t.publish("ACCOUNT")
	t.requireHolds("contact", before)
	require.Equal(t, publish.Unchanged, t.publish()["account"].Result)
}

func tableThatLeftTheFileStays(t *trial) {
	t.file.Upsert(account, Numbered(0, 5, "first")...)
	t.file.Upsert(contact, Numbered(0, 5, "first")...)
	t.publish()
	before := t.wanted("contact")
	t.file.Exec("DROP VIEW live.contact; DROP TABLE contact")
	t.file.Upsert(account, Numbered(0, 1, "second")...)
	require.Len(t, t.publish(), 1)
	t.requireHolds("contact", before)

	t.file.Upsert(contact, Numbered(3, 9, "again")...)
	t.publish()
}

func restoredFileTakesTheTargetBack(t *trial) {
	t.file.Upsert(account, Numbered(0, 10, "first")...)
	restore := t.file.Backup()
	t.file.Upsert(account, Numbered(8, 12, "lost")...)
	t.publish()
	restore()
	// The count of rows and the newest stamp both look as if the file had only moved on.
	t.file.Upsert(account, Numbered(20, 22, "later")...)
	t.requireSent(t.publish()["account"], 4, 2)
}
