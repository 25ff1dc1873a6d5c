package publish_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
)

// memoryTarget takes patches, so that the suite covers them where no server is
// at hand. It is its own address and harness, and keeps each row as cells of CSV.
type memoryTarget struct {
	t      *testing.T
	down   bool
	turn   sync.Mutex
	tables map[string]memoryTable
	writes int
}

type memoryTable struct {
	columns  []string
	rows     [][]string
	record   publish.Record
	foreign  bool
	revision int
}

func TestATargetThatTakesPatches(t *testing.T) {
	publishtest.Run(t, func(t *testing.T) publishtest.Harness {
		return memoryHarness{&memoryTarget{t: t, tables: map[string]memoryTable{}}}
	})
}

func (m *memoryTarget) String() string { return fmt.Sprintf("memory:%t", m.down) }

func (m *memoryTarget) Open(context.Context, publish.Session) (publish.Target, error) {
	if m.down {
		return nil, errors.New("it is down")
	}
	m.turn.Lock()
	return m, nil
}

func (m *memoryTarget) Close() error {
	m.turn.Unlock()
	return nil
}

func (m *memoryTarget) Traits() publish.Traits {
	return publish.Traits{Patches: true, Encoding: publish.Encoding{ReplaceNUL: true, TimeAsText: true}}
}

func (m *memoryTarget) List(_ context.Context, tables []*publish.Table) (all []publish.Held, err error) {
	for _, table := range tables {
		stored, exists := m.tables[table.Name]
		held := publish.Held{Exists: exists, Record: stored.record, Disturbed: int64(len(stored.rows)) != stored.record.Rows}
		if stored.foreign {
			held.Refusal = publish.NotOurs("table", table.Name)
		}
		all = append(all, held)
	}
	return all, nil
}

func (m *memoryTarget) Write(ctx context.Context, change *publish.Change) error {
	table := memoryTable{record: change.Record}
	for _, column := range change.Table.Columns {
		table.columns = append(table.columns, column.Name)
	}
	var keys, added bytes.Buffer
	if change.Delta != nil {
		if err := change.Delta.WriteKeysCSV(ctx, &keys); err != nil {
			return err
		}
		gone := map[string]bool{}
		for key := range strings.FieldsSeq(keys.String()) {
			gone[key] = true
		}
		table.rows = slices.DeleteFunc(slices.Clone(m.tables[change.Table.Name].rows), func(row []string) bool { return gone[row[0]] })
	}
	if err := change.Rows.WriteCSV(ctx, &added); err != nil {
		return err
	}
	table.rows = append(table.rows, splitCSV(added.String())...)
	m.writes++
	table.revision = m.writes
	m.tables[change.Table.Name] = table
	return nil
}

// splitCSV leaves each cell in its quotes.
func splitCSV(text string) (rows [][]string) {
	var row []string
	start, quoted := 0, false
	for i, b := range []byte(text) {
		quoted = quoted != (b == '"')
		if !quoted && (b == ',' || b == '\n') {
			row = append(row, text[start:i])
			start = i + 1
		}
		if !quoted && b == '\n' {
			rows = append(rows, row)
			row = nil
		}
	}
	return rows
}

func (m *memoryTarget) Read(ctx context.Context, into *publish.Readback) error {
	table := m.tables[into.Table.Name]
	var text bytes.Buffer
	for _, row := range table.rows {
		var cells []string
		for _, column := range into.Table.Columns {
			i := slices.Index(table.columns, column.Name)
			if i < 0 {
				return publish.Differs("it lacks the column %s", column.Name)
			}
			cells = append(cells, row[i])
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	return into.AddCSV(ctx, &text)
}

type memoryHarness struct{ *memoryTarget }

func (h memoryHarness) Address() publish.Address     { return h.memoryTarget }
func (h memoryHarness) Unreachable() publish.Address { return &memoryTarget{down: true} }
func (h memoryHarness) Revision(table string) string { return fmt.Sprint(h.tables[table].revision) }
func (h memoryHarness) Remove(table string)          { delete(h.tables, table) }

func (h memoryHarness) Read(name string) (rows []publishtest.Row) {
	table := h.tables[name]
	for _, cells := range table.rows {
		row := publishtest.Row{}
		for i, cell := range cells {
			switch {
			case cell == "":
				row[table.columns[i]] = nil
			case cell[0] == '"':
				row[table.columns[i]] = new(strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`))
			default:
				row[table.columns[i]] = &cell
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (h memoryHarness) Tamper(table, id string) {
	rows := h.tables[table].rows
	rows[slices.IndexFunc(rows, func(row []string) bool { return row[0] == id })][2] = "tampered"
}

func (h memoryHarness) Empty(name string) {
	table := h.tables[name]
	table.rows = nil
	h.tables[name] = table
}

func (h memoryHarness) MakeForeign(table string) {
	h.tables[table] = memoryTable{columns: []string{"note"}, rows: [][]string{{"mine"}}, foreign: true}
}

func (h memoryHarness) Backup() func() {
	saved := maps.Clone(h.tables)
	return func() { h.tables = maps.Clone(saved) }
}

// rangeTarget hands each Change to a test.
type rangeTarget struct {
	*memoryTarget
	inspect func(*publish.Change)
}

func (r rangeTarget) Open(context.Context, publish.Session) (publish.Target, error) {
	r.turn.Lock()
	return r, nil
}

func (r rangeTarget) Write(ctx context.Context, change *publish.Change) error {
	r.inspect(change)
	return r.memoryTarget.Write(ctx, change)
}

func TestRangesOfKeysCoverTheTableAndTellWhereItChanged(t *testing.T) {
	ctx, id := t.Context(), publishtest.ID
	file := publishtest.NewFile(t)
	file.HardDelete = true
	account := publishtest.Plain("account")
	file.Upsert(account, publishtest.Numbered(0, 25, "first")...)
	var ranges []publish.KeyRange
	var touched []bool
	var counts []int64
	var errs []error
	path := filepath.Join(t.TempDir(), "part.parquet")
	target := rangeTarget{&memoryTarget{t: t, tables: map[string]memoryTable{}}, func(change *publish.Change) {
		var err error
		if change.Delta == nil {
			ranges, err = change.All.Split(ctx, 10)
			errs = append(errs, err)
			return
		}
		touched, err = change.Delta.Touches(ctx, ranges)
		errs = append(errs, err)
		for _, keys := range ranges {
			count, err := change.All.Within(keys).WriteParquet(ctx, path, publish.ParquetOptions{FieldIDs: []int{11, 12, 13, 14, 15, 16}, Metadata: map[string]string{"it's": "ours"}})
			counts = append(counts, count)
			errs = append(errs, err)
		}
	}}
	_, err := publish.Run(ctx, file.Path, []publish.Address{target}, publish.Options{})
	require.NoError(t, err)
	file.Delete(account, id(9))
	file.Upsert(account, publishtest.Numbered(30, 31, "second")...)
	_, err = publish.Run(ctx, file.Path, []publish.Address{target}, publish.Options{})
	require.NoError(t, errors.Join(append(errs, err)...))

	require.Equal(t, []publish.KeyRange{{To: id(10)}, {From: id(10), To: id(20)}, {From: id(20)}}, ranges)
	require.Equal(t, []bool{true, false, true}, touched)
	require.Equal(t, []int64{9, 10, 6}, counts)
	name := publishtest.Query(t, "", fmt.Sprintf("(SELECT field_id FROM parquet_schema(%s) WHERE name = 'name')", publishtest.Literal(path)))
	require.Equal(t, "13", *name[0]["field_id"])
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(written), "it's")
}
