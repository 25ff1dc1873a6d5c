//go:build iceberg

package iceberg

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/rows"
)

var account = publishtest.Plain("account")

// trial is a file and a namespace.
type trial struct {
	*harness
	file *publishtest.File
}

func newTrial(t *testing.T) trial {
	t.Parallel()
	return trial{harness: newHarness(t), file: publishtest.NewFile(t)}
}

func (tr trial) run(to address, o publish.Options) (map[string]publish.TableReport, error) {
	report, err := publish.Run(tr.t.Context(), tr.file.Path, []publish.Address{to}, o)
	byTable := map[string]publish.TableReport{}
	for _, table := range report.Targets[0].Tables {
		byTable[table.Table] = table
	}
	return byTable, err
}

// publish has to succeed, and to pass a check. It returns the report of account.
func (tr trial) publish(options string) publish.TableReport {
	tr.t.Helper()
	published, err := tr.run(tr.at(tr.server.URL, options), publish.Options{})
	require.NoError(tr.t, err)
	checked, err := tr.check()
	require.NoError(tr.t, err, "%+v", checked)
	return published["account"]
}

func (tr trial) check() (publish.TableReport, error) {
	checked, err := tr.run(tr.at(tr.server.URL, ""), publish.Options{Check: true})
	return checked["account"], err
}

// withHistory publishes account twice.
func (tr trial) withHistory() {
	tr.file.Upsert(account, publishtest.Numbered(0, 10, "first")...)
	tr.publish("")
	tr.file.Upsert(account, publishtest.Numbered(5, 12, "second")...)
	tr.publish("")
}

func shared(a, b []string) int {
	return len(slices.DeleteFunc(slices.Clone(a), func(path string) bool { return !slices.Contains(b, path) }))
}

func TestAChangeRewritesOnlyTheFilesThatHoldIt(t *testing.T) {
	tr := newTrial(t)
	tr.file.HardDelete = true
	tr.file.Upsert(account, publishtest.Numbered(100, 20_100, "first")...)
	tr.publish("")
	require.Len(t, tr.current("account"), 4)
	assert.Equal(t, 2, tr.load("account").Metadata().Version())

	for _, step := range []struct {
		name        string
		change      func()
		kept, files int
	}{
		{"an update", func() { tr.file.Upsert(account, publishtest.Numbered(7000, 7003, "second")...) }, 3, 4},
		{"the first key of a file leaves", func() { tr.file.Delete(account, publishtest.ID(100), publishtest.ID(10_100)) }, 2, 4},
		{"a key before all others", func() { tr.file.Upsert(account, publishtest.Numbered(0, 1, "third")...) }, 3, 4},
		{"a file outgrows its size", func() { tr.file.Upsert(account, publishtest.Numbered(30_000, 32_000, "fourth")...) }, 3, 5},
		{"a file's rows all leave", func() { tr.file.Exec(fmt.Sprintf("DELETE FROM account WHERE id < '%s'", publishtest.ID(5100))) }, 4, 4},
	} {
		before := tr.current("account")
		snapshots := len(tr.load("account").Metadata().Snapshots())
		step.change()
		require.Equal(t, publish.Patched, tr.publish("").Result, step.name)
		after := tr.current("account")
		assert.Equal(t, step.kept, shared(before, after), step.name)
		assert.Len(t, after, step.files, step.name)
		assert.Len(t, tr.load("account").Metadata().Snapshots(), snapshots+1, step.name)
	}
}

func TestAWideningNeverChangesATypeIllegally(t *testing.T) {
	tr := newTrial(t)
	priced := publishtest.Plain("account", rows.Column{Name: "amount", Kind: rows.Decimal, Scale: 2}, rows.Column{Name: "zone"})
	types := map[int]iceberg.Type{}
	for i, amount := range []string{"1.25", "123456789012345678901.5", "12.345", "NaN"} {
		tr.file.Upsert(priced, []string{publishtest.ID(i), "false", "a", amount, "b"})
		tr.publish("")
		held := tr.load("account")
		assert.Len(t, held.Metadata().Snapshots(), i+1)
		field := held.Schema().Field(3)
		require.Equal(t, "amount", field.Name, "the column keeps its place")
		if before, found := types[field.ID]; found {
			assert.Equal(t, []string{"decimal(18, 2)", "decimal(38, 2)"}, []string{before.String(), field.Type.String()})
		}
		types[field.ID] = field.Type
	}
	assert.Len(t, types, 3)
	assert.Len(t, tr.Read("account"), 4)
}

func TestLabelsBecomeComments(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	before := tr.current("account")
	relabelled := publishtest.Plain("account")
	relabelled.Columns[2].Comment = "Another label"
	tr.file.Upsert(relabelled)
	tr.publish("")

	assert.Equal(t, "Another label", tr.load("account").Schema().Field(2).Doc)
	assert.Equal(t, "All of account", tr.load("account").Properties()["comment"])
	assert.Equal(t, before, tr.current("account"))
	assert.Equal(t, publish.Unchanged, tr.publish("").Result)
}

// A wrong bound in a manifest would hide rows from any query with a filter.
func TestFiltersFindTheirRows(t *testing.T) {
	tr := newTrial(t)
	awkward, lines := publishtest.Awkward()
	tr.file.Upsert(awkward, append(lines, append([]string{publishtest.ID(99), "false", strings.Repeat("🚀", 500)}, lines[0][3:]...))...)
	tr.publish("")

	for column, greatest := range map[string]string{
		"name": strings.Repeat("🚀", 500), "whole": "9223372036854775807", "amount": "9999999999999999.99",
		"huge": "123456789012345678901.23", "day": "4000-12-31", "moment": "4000-12-31T23:59:59.999+00:00",
	} {
		assert.NotEmpty(t, tr.python("read_from", "awkward", column, greatest), column)
	}
}

func TestAnotherWritersCommitIsUndoneByAPlainPublish(t *testing.T) {
	t.Parallel()
	for _, meddling := range []string{"append", "roll_back", "compact", "add_column", "blank_column"} {
		t.Run(meddling, func(t *testing.T) {
			tr := newTrial(t)
			tr.withHistory()
			wanted := tr.Read("account")
			tr.python(meddling, "account")

			_, err := tr.check()
			if harmless := meddling == "compact" || meddling == "add_column"; harmless {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, publish.ErrDiffers)
			}
			// Without the check's word, the publish has to notice by itself.
			require.NoError(t, os.RemoveAll(tr.file.Path+".publish"))
			assert.Equal(t, publish.Replaced, tr.publish("").Result)
			assert.ElementsMatch(t, wanted, tr.Read("account"))
			assert.Equal(t, publish.Unchanged, tr.publish("").Result)
		})
	}
}

func TestAColumnWithValuesOfTheUsersIsNotDropped(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	tr.python("add_column", "account")
	tr.python("fill_column", "account")

	published, err := tr.run(tr.at(tr.server.URL, ""), publish.Options{})
	require.Error(t, err)
	assert.Contains(t, published["account"].Error, "the column account.theirs was not made by this program")
	assert.Equal(t, "mine", *tr.Read("account")[0]["theirs"])

	tr.python("drop_column", "account")
	assert.Equal(t, publish.Replaced, tr.publish("").Result)
}

func TestDeleteFilesAreFoundAndLeftBehind(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	held := tr.load("account")
	deletes, err := iceberg.NewDataFileBuilder(held.Spec(), iceberg.EntryContentPosDeletes, held.Location()+"/data/deletes.parquet", iceberg.ParquetFile, nil, nil, nil, 1, 100)
	require.NoError(t, err)
	transaction := held.NewTransaction()
	require.NoError(t, transaction.NewRowDelta(nil).AddDeletes(deletes.Build()).Commit(tr.ctx))
	_, err = transaction.Commit(tr.ctx)
	require.NoError(t, err)

	checked, err := tr.check()
	require.ErrorIs(t, err, publish.ErrDiffers)
	assert.Contains(t, checked.Reason, "delete files")
	tr.publish("")
	assert.Len(t, tr.Read("account"), 12)
}

func TestDamagedStorageIsFoundAndMended(t *testing.T) {
	t.Parallel()
	manifestList := func(tr trial) string { return tr.load("account").CurrentSnapshot().ManifestList }
	dataFile := func(tr trial) string { return tr.current("account")[0] }
	for name, damage := range map[string]func(trial) error{
		"a lost data file":    func(tr trial) error { return tr.storage("account").Remove(dataFile(tr)) },
		"a garbled data file": func(tr trial) error { return tr.storage("account").WriteFile(dataFile(tr), []byte("garbled")) },
		"a garbled manifest":  func(tr trial) error { return tr.storage("account").WriteFile(manifestList(tr), []byte("garbled")) },
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t)
			tr.withHistory()
			require.NoError(t, damage(tr))

			_, err := tr.check()
			require.ErrorIs(t, err, publish.ErrDiffers)
			assert.Equal(t, publish.Replaced, tr.publish("expire_after=0s").Result)
			assert.Len(t, tr.Read("account"), 12)
			assert.Equal(t, tr.current("account"), tr.stored("account", ".parquet"))
		})
	}
}

func TestEmptiedStorageIsFilledByAPlainPublish(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	wipe := func() {
		for _, path := range slices.Concat(tr.stored("account", ".parquet"), tr.stored("account", ".avro")) {
			require.NoError(t, tr.storage("account").Remove(path))
		}
	}
	wipe()
	assert.Equal(t, publish.Replaced, tr.publish("").Result)
	assert.Len(t, tr.Read("account"), 12)

	wipe()
	tr.file.Exec("DELETE FROM account")
	tr.publish("")
	assert.Empty(t, tr.Read("account"))
	assert.Equal(t, publish.Unchanged, tr.publish("").Result)
}

func TestANameThatTheCatalogRefusesFailsAlone(t *testing.T) {
	tr := newTrial(t)
	refused := []string{"_hidden", "../account", "a b"}
	for _, name := range append(refused, "account", "invoice__c") {
		tr.file.Upsert(publishtest.Plain(name), publishtest.Numbered(0, 2, name)...)
	}
	published, err := tr.run(tr.at(tr.server.URL, ""), publish.Options{})

	require.Error(t, err)
	for _, name := range refused {
		assert.Contains(t, published[name].Error, fmt.Sprintf("the table %q", name))
		assert.Contains(t, published[name].Error, "--objects")
	}
	assert.Len(t, tr.Read("account"), 2)
	assert.Len(t, tr.Read("invoice__c"), 2)
}

func TestACheckMakesNoNamespace(t *testing.T) {
	tr := newTrial(t)
	tr.file.Upsert(account, publishtest.Numbered(0, 2, "first")...)
	_, err := tr.check()
	require.ErrorIs(t, err, publish.ErrDiffers)

	exists, err := tr.direct.catalog.CheckNamespaceExists(tr.ctx, table.Identifier{tr.server.Namespace})
	require.NoError(t, err)
	assert.False(t, exists)
}
