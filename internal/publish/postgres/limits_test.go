package postgres

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/rows"
)

var (
	account = publishtest.Plain("account")
	contact = publishtest.Plain("contact")
	id      = publishtest.ID
)

func numbered(first, end int, label string) [][]string {
	return publishtest.Numbered(first, end, label)
}

func row(n int, more ...string) []string { return append([]string{id(n), "false", "name"}, more...) }

func textColumns(count int) (made []rows.Column) {
	for i := range count {
		made = append(made, rows.Column{Name: fmt.Sprint("c", i)})
	}
	return made
}

func TestValuesAreExactWhateverTheServersSettings(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	for _, setting := range []string{
		"DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Kathmandu'", "extra_float_digits = -5", "client_encoding = LATIN1",
		"standard_conforming_strings = off", "quote_all_identifiers = on", "default_transaction_isolation = serializable", "search_path = salesforce",
	} {
		h.sql("ALTER DATABASE %s SET %s", h.db.Name, setting)
	}
	table, lines := publishtest.Awkward()
	table.Comment = `It's a \ label`
	h.file.Upsert(table, lines...)
	h.publish()
	assert.Contains(t, h.log, "U+FFFD takes its place in name, address")
	assert.Equal(t, "t|It's a \\ label", h.sql(`SELECT ratio = -123456789.012345 AND moment = '4000-12-31T23:59:59.999Z', obj_description(tableoid)
		FROM awkward WHERE id = '%s'`, id(2)))
	assert.Equal(t, publish.Unchanged, h.publish()["awkward"].Result)
}

func TestACheckAcceptsTheSpellingsOfJSONB(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	table := publishtest.Plain("account", rows.Column{Name: "address", Kind: rows.JSON})
	for i, text := range []string{`{"b": 1, "aa":{"z":1.50,"y":[ ]}}`, `{"latitude":1.0E-5}`, `{"latitude":-0.0}`, `[1.5e1]`, `"\u00e9\/"`, `null`} {
		h.file.Upsert(table, row(i, text))
	}
	h.publish()
	assert.Equal(t, "0.000010", h.sql("SELECT address->'latitude' FROM salesforce.account WHERE id = '%s'", id(1)))

	h.file.Upsert(table, row(6, `["15.0"]`))
	h.publish()
	h.sql(`UPDATE salesforce.account SET address = '["15"]' WHERE id = '%s'`, id(6))
	tables, err := h.run(publish.Options{Check: true})
	assert.ErrorIs(t, err, publish.ErrDiffers)
	assert.Equal(t, []string{id(6)}, tables["account"].Keys)
}

func TestTextThatTheDatabasesEncodingLacksFailsItsTable(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "ENCODING LATIN1")
	h.file.Upsert(account, numbered(0, 1, "Größe")...)
	h.file.Upsert(contact, numbered(0, 1, "日本")...)
	h.fails("contact", "LATIN1", "UTF8")
	assert.Equal(t, "Größe 0|7", h.sql("SELECT name, length(name) FROM salesforce.account"))
}

func TestLongAndReservedNamesAreChangedWithAWarning(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	long := strings.Repeat("x", 70)
	table := publishtest.Plain(long, rows.Column{Name: long + "a"}, rows.Column{Name: long + "b"}, rows.Column{Name: "xmin"})
	h.file.Upsert(table, row(0, "a", "b", "c"))
	h.file.Upsert(publishtest.Plain(long+"2"), row(0))
	h.publish()
	assert.Contains(t, h.log, "the table is named "+fitName(long))
	assert.Contains(t, h.log, "the column xmin is named xmin_")
	h.file.Upsert(table, row(0, "d", "e", "f"))
	assert.Equal(t, publish.Patched, h.publish()[long].Result)
	assert.Equal(t, "d|e|f", h.sql("SELECT %s, %s, xmin_ FROM salesforce_live.%s", fitName(long+"a"), fitName(long+"b"), fitName(long)))

	h.file.Upsert(publishtest.Plain("clash", rows.Column{Name: "xmin"}, rows.Column{Name: "xmin_"}), row(0, "a", "b"))
	h.fails("clash", "would both be named xmin_")
}

func TestARowTooWideFailsItsTableAndLeavesTheLastPublish(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	wide := publishtest.Plain("wide", textColumns(400)...)
	h.file.Upsert(wide, row(0, slices.Repeat([]string{"short"}, 400)...))
	h.publish()
	h.file.Upsert(wide, row(1, slices.Repeat([]string{strings.Repeat("x", 22)}, 400)...))
	h.file.Upsert(account, row(0))
	h.fails("wide", "too wide", "exclude_fields")
	assert.Equal(t, "1", h.sql("SELECT count(*) FROM salesforce.wide"))
}

func TestTooManyColumnsFailTheirTable(t *testing.T) {
	t.Parallel()
	_, err := newLayout("salesforce", &publish.Table{Columns: make([]publish.Column, maxColumns+1)})
	assert.ErrorContains(t, err, "it has 1601 columns, and PostgreSQL allows 1600")

	h := newHarness(t)
	h.file.Upsert(account, row(0))
	h.publish()
	var adds, drops []string
	for _, column := range textColumns(maxColumns - 6) {
		adds = append(adds, "ADD "+column.Name+" text")
		drops = append(drops, "DROP "+column.Name)
	}
	h.sql("ALTER TABLE salesforce.account %s; ALTER TABLE salesforce.account %s", strings.Join(adds, ", "), strings.Join(drops, ", "))
	h.file.Upsert(publishtest.Plain("account", textColumns(1)...), row(0, "new"))
	h.fails("account", "1600", "Dropped columns count too")
	h.Remove("account")
	h.publish()
}
