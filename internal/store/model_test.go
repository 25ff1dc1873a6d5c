package store

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/rows"
)

// modelRow is a row of the model's table. Times are days of May 2024, and 0 is null.
type modelRow struct {
	name, city string
	cursor     int
	deletedBy  rows.DeletedBy
	deletedAt  int
}

func mayDay(day int) time.Time { return time.Date(2024, 5, day, 12, 0, 0, 0, time.UTC) }

func dayText(day int) string {
	if day == 0 {
		return null
	}
	return mayDay(day).Format(rows.TimestampLayout)
}

func (r modelRow) line(id string) string {
	by := null
	if r.deletedBy != "" {
		by = string(r.deletedBy)
	}
	return fmt.Sprintf("%s|%t|%s|%s|%s|%s|%s", id, r.deletedBy != "", r.name, r.city, dayText(r.cursor), by, dayText(r.deletedAt))
}

// tableModel applies one call at a time, as the store's documentation describes it.
type tableModel struct {
	hardDelete, newestWins bool
	rows                   map[string]modelRow
	versions               map[string][]modelRow
}

func (m *tableModel) isStale(cursor int, stored modelRow) bool {
	purgedLater := stored.deletedBy == rows.ByDeleteLog && cursor < stored.deletedAt
	return m.newestWins && cursor != 0 && (cursor < stored.cursor || purgedLater)
}

func (m *tableModel) put(id string, row modelRow, remove bool) {
	if stored, exists := m.rows[id]; !exists || stored != row {
		m.versions[id] = append(m.versions[id], row)
	}
	m.rows[id] = row
	if remove {
		delete(m.rows, id)
	}
}

// write takes a row that keeps the stored name, city or cursor where keep says so.
func (m *tableModel) write(id string, row modelRow, keep [3]bool) {
	stored, exists := m.rows[id]
	remove := m.hardDelete && row.deletedBy != ""
	if !exists {
		stored = modelRow{name: null, city: null}
	}
	if m.isStale(row.cursor, stored) || remove && !exists {
		return
	}
	if keep[0] {
		row.name = stored.name
	}
	if keep[1] {
		row.city = stored.city
	}
	if keep[2] {
		row.cursor = stored.cursor
	}
	if row.deletedBy != "" && stored.deletedBy != "" {
		row.deletedBy, row.deletedAt = stored.deletedBy, stored.deletedAt
	}
	m.put(id, row, remove)
}

func (m *tableModel) delete(gone rows.Tombstone) {
	if row, exists := m.rows[gone.ID]; exists && row.deletedBy == "" {
		row.deletedBy, row.deletedAt = gone.By, gone.At.Day()
		m.put(gone.ID, row, m.hardDelete || gone.Remove)
	}
}

// patch leaves a deleted row alone, since that keeps its last values.
func (m *tableModel) patch(id, name string) {
	if row, exists := m.rows[id]; exists && row.deletedBy == "" {
		row.name = name
		m.put(id, row, false)
	}
}

// modelRun makes the same random calls on a store and on the model.
type modelRun struct {
	*rapid.T
	model  *tableModel
	writer *Writer
}

func (r modelRun) text(label string) string {
	return rapid.SampledFrom([]string{"x", "y", null}).Draw(r.T, label)
}

func (r modelRun) write(id string, deleted, partial bool) {
	row := modelRow{name: r.text("name"), city: r.text("city"), cursor: rapid.IntRange(0, 4).Draw(r.T, "cursor")}
	var note Note
	var keep [3]bool
	if deleted {
		row.deletedBy, row.deletedAt = rows.ByChangeEvent, rapid.IntRange(1, 5).Draw(r.T, "deleted at")
		note = Note{DeletedBy: row.deletedBy, DeletedAt: mayDay(row.deletedAt)}
	}
	if partial {
		// The cell of a column that is kept is null.
		note.Keep = []byte("00000")
		for i, clearCell := range []func(){func() { row.name = null }, func() { row.city = null }, func() { row.cursor = 0 }} {
			keep[i] = rapid.Bool().Draw(r.T, "keep")
			if keep[i] {
				note.Keep[2+i] = '1'
				clearCell()
			}
		}
	}
	batch := batchOf(r.writer.table.Columns, fmt.Sprintf("%s|false|%s|%s|%s", id, row.name, row.city, dayText(row.cursor)))
	require.NoError(r, r.writer.Write(r.Context(), batch, []Note{note}))
	r.model.write(id, row, keep)
}

func (r modelRun) delete(id string) {
	gone := rows.Tombstone{
		ID:     id,
		At:     mayDay(rapid.IntRange(1, 5).Draw(r.T, "deleted at")),
		By:     rapid.SampledFrom([]rows.DeletedBy{rows.ByDeleteLog, rows.BySweep}).Draw(r.T, "by"),
		Remove: rapid.Bool().Draw(r.T, "remove"),
	}
	require.NoError(r, r.writer.Delete(r.Context(), []rows.Tombstone{gone}))
	r.model.delete(gone)
}

func (r modelRun) patch(id string) {
	name := r.text("name")
	require.NoError(r, r.writer.Patch(r.Context(), []string{"id", "name"}, batchOf([]rows.Column{{}, {}}, id+"|"+name), false))
	r.model.patch(id, name)
}

// limitChecks lowers rapid's default of 100 checks, each of which makes a file.
// The seed stays random, and a failure prints it.
func limitChecks(t *testing.T, checks int) {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "rapid.checks" })
	if !given {
		checksFlag := flag.Lookup("rapid.checks").Value
		before := checksFlag.String()
		require.NoError(t, checksFlag.Set(strconv.Itoa(checks)))
		t.Cleanup(func() { require.NoError(t, checksFlag.Set(before)) })
	}
}

func TestCallsTakeEffectInOrderHoweverTheyFallIntoCommits(t *testing.T) {
	t.Parallel()
	checks := 2
	if longtest.Asked() {
		checks = 8
	}
	limitChecks(t, checks)
	rapid.Check(t, func(r *rapid.T) {
		model := &tableModel{
			hardDelete: rapid.Bool().Draw(r, "hard delete"),
			newestWins: rapid.Bool().Draw(r, "newest wins"),
			rows:       map[string]modelRow{},
			versions:   map[string][]modelRow{},
		}
		db := open(t, tempPath(t), Options{HardDelete: model.hardDelete})
		defer func() { require.NoError(r, db.Close()) }()
		table := account()
		table.Columns = slices.Insert(table.Columns, 3, rows.Column{Name: "city"})
		table.History = rapid.Bool().Draw(r, "history")
		w, err := db.Load(Load{Table: table, NewestWins: model.newestWins})
		require.NoError(r, err)

		run := modelRun{r, model, w}
		lastCall := ""
		for range 6 {
			// Short commits have each key once, and long ones repeat them.
			for range rapid.SampledFrom([]int{30, 3, 10}).Draw(r, "calls") {
				id := rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}).Draw(r, "id")
				call := rapid.SampledFrom([]string{"whole", "partial", "delete", "whole", "deleted row", "whole", "partial", "delete", "deleted row", "patch"}).Draw(r, "call")
				if call == "patch" && lastCall == "patch" {
					continue // Of successive patches to one row, the store may skip all but the last.
				}
				lastCall = call
				switch call {
				case "whole", "partial":
					run.write(id, false, call == "partial")
				case "deleted row":
					run.write(id, true, rapid.Bool().Draw(r, "partial"))
				case "delete":
					run.delete(id)
				case "patch":
					run.patch(id)
				}
			}
			require.NoError(r, db.Flush(r.Context()))
			var want []string
			for _, id := range slices.Sorted(maps.Keys(model.rows)) {
				want = append(want, model.rows[id].line(id))
			}
			require.Equal(r, want, ask(t, db, modelColumns+"account ORDER BY id"))
		}
		if table.History {
			requireModelHistory(t, r, db, model)
		}
	})
}

const modelColumns = "SELECT id, isdeleted, name, city, systemmodstamp, _deleted_by, _deleted_at FROM "

func requireModelHistory(t *testing.T, r *rapid.T, db *DB, model *tableModel) {
	var versions, starts []string
	for _, id := range slices.Sorted(maps.Keys(model.versions)) {
		// A version starts on its own day until one is out of order. From then on they start when they were seen.
		previous, inOrder := 0, true
		for _, row := range model.versions[id] {
			versions = append(versions, row.line(id))
			day := max(row.cursor, row.deletedAt)
			inOrder = inOrder && day > previous
			previous = day
			if !inOrder {
				day = 0
			}
			starts = append(starts, dayText(day))
		}
	}
	const inOrder = "history.account ORDER BY id, _valid_from"
	require.Equal(r, versions, ask(t, db, modelColumns+inOrder))
	require.Equal(r, starts, ask(t, db, "SELECT CASE WHEN _valid_from < _synced_at THEN _valid_from END FROM "+inOrder))
	require.Empty(r, ask(t, db, `FROM history.account
		QUALIFY _valid_to <= _valid_from OR _valid_to IS DISTINCT FROM lead(_valid_from) OVER (PARTITION BY id ORDER BY _valid_from)`))
}
