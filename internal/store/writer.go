package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
)

// The columns that the store adds to a table.
const (
	flagColumn      = "isdeleted"
	syncedAtColumn  = "_synced_at"
	deletedAtColumn = "_deleted_at"
	deletedByColumn = "_deleted_by"
	validFromColumn = "_valid_from"
	validToColumn   = "_valid_to"
)

// ReservedColumns are the names that a table cannot declare.
var ReservedColumns = []string{syncedAtColumn, deletedAtColumn, deletedByColumn, validFromColumn, validToColumn, "rowid"}

// Load is a table together with the way in which it is filled.
type Load struct {
	rows.Table
	// Schema overrides the one in Options.
	Schema string
	// Replace gathers the rows aside, and swaps them in at Complete. Without
	// it, rows are merged by the key or, where there is none, appended.
	Replace bool
	// Generation labels the rows. A replacement that has one survives the run,
	// and the next of the same generation carries on with it.
	Generation int64
	// NewestWins keeps a row from being replaced by one with a lower cursor.
	NewestWins bool
	// Identity, if it is set, leaves a replacement without a key one row for each of its values.
	Identity Identity
	// mirrored is set for a table that is kept equal to its source, and so needs a key in every row.
	mirrored bool
}

// Writer takes the rows of one stream. It is a rows.Copy.
type Writer struct {
	*reader
	// datesDeletes says that the cursor moves when a row goes to the recycle bin.
	datesDeletes bool
	seq          int64
	lastPatch    *layout

	// The queue's mutex guards waiting.
	waiting *pendingWrites

	// The rest belongs to the loader. incoming is the table that gathers a
	// replacement, and incomingRows counts the rows in it.
	incoming     qualifiedName
	incomingRows int64
	// tableVanished is set once the table was dropped under the writer. Its states
	// are then no longer saved, as they would claim rows that are gone.
	tableVanished bool
}

// OpenCopy implements rows.Mirror.
func (db *DB) OpenCopy(_ context.Context, table rows.Table) (rows.Copy, error) {
	w, err := db.newWriter(mirrorLoad(table))
	if err != nil {
		return nil, err
	}
	if err := db.queue.open(w, true); err != nil {
		return nil, err
	}
	return w, nil
}

// Path implements rows.Mirror.
func (db *DB) Path() string { return db.file.path }

// mirrorLoad merges a table that has a key, and replaces one that has none.
func mirrorLoad(table rows.Table) Load {
	return Load{Table: table, Replace: len(table.Key) == 0, mirrored: true}
}

// Load starts a stream with a choice of how the rows are stored. Its failure is
// also returned by Flush, Await and Close.
func (db *DB) Load(table Load) (*Writer, error) {
	w, err := db.newWriter(table)
	if err != nil {
		return nil, err
	}
	return w, db.queue.open(w, false)
}

func (db *DB) newWriter(table Load) (*Writer, error) {
	if err := db.writable(); err != nil {
		return nil, err
	}
	r, err := db.newReader(table)
	if err != nil {
		return nil, err
	}
	w := &Writer{reader: r}
	if len(w.key) > 0 {
		w.layout.keys = &layout{}
		for _, i := range w.key {
			w.layout.keys.columns = append(w.layout.keys.columns, table.Columns[i])
		}
	}
	w.datesDeletes = w.cursor >= 0 && w.layout.columns[w.cursor].Kind == rows.Timestamp &&
		slices.Contains([]string{"systemmodstamp", "lastmodifieddate"}, strings.ReplaceAll(fold(table.Cursor), " ", ""))
	return w, nil
}

func checkColumns(table *rows.Table) error {
	if len(table.Columns) == 0 {
		return fmt.Errorf("the table %s has no columns", table.Name)
	}
	seen := make(map[string]bool, len(table.Columns))
	for _, column := range table.Columns {
		name := fold(column.Name)
		if name == "" || seen[name] || strings.ContainsRune(name, 0) || slices.Contains(ReservedColumns, name) {
			return fault.Configf("the table %s cannot have a column %q: the name is empty, reserved or taken", table.Name, column.Name).
				Fix("Leave that field out.")
		}
		seen[name] = true
	}
	return nil
}

func (l *layout) index(name string) int {
	return slices.IndexFunc(l.columns, func(column rows.Column) bool { return sameName(column.Name, name) })
}

// Note says how a row is to be stored, where its cells alone do not.
type Note struct {
	// Keep is empty, or has a '1' for each column that keeps its stored value and a '0' for each other.
	Keep []byte
	// DeletedBy, if set, marks the row as deleted at DeletedAt, or else now.
	DeletedBy rows.DeletedBy
	DeletedAt time.Time
	// Tombstone makes the row one for Delete: only its key and cursor count.
	Tombstone bool
	// Remove has a tombstone take its row out of the table, whatever Options.HardDelete says.
	Remove bool
}

// Upsert implements rows.Writer.
func (w *Writer) Upsert(ctx context.Context, batch *rows.Batch) error {
	return w.Write(ctx, batch, nil)
}

// Write is Upsert with a note for each row, or for none.
func (w *Writer) Write(ctx context.Context, batch *rows.Batch, notes []Note) error {
	if batch.Len() == 0 {
		return nil
	}
	if batch.Width != len(w.table.Columns) {
		return fmt.Errorf("rows of %d cells do not fit the %d columns of %s", batch.Width, len(w.table.Columns), w.table.Name)
	}
	e := newEncoder(w.layout)
	defer e.recycle()
	for i := range batch.Len() {
		var note Note
		if notes != nil {
			note = notes[i]
		}
		w.encode(e, batch, batch.Row(i), &note)
	}
	return w.db.queue.addRows(ctx, w, w.layout, e)
}

func (w *Writer) encode(e *encoder, batch *rows.Batch, row []rows.Cell, note *Note) {
	declaresFlag := 0 <= w.flag && w.flag < len(row)
	keep, by := note.Keep, note.DeletedBy
	if note.Tombstone {
		keep = []byte(tombstoneMask)
		if note.Remove {
			keep = []byte(removalMask)
		}
	}
	var at []byte
	switch {
	case by == "" && declaresFlag && string(batch.Text(row[w.flag])) == "true":
		by = rows.ByRecycleBin
		if w.datesDeletes && !row[w.cursor].Misfit() {
			at = batch.Text(row[w.cursor])
		}
	case by != "" && !note.DeletedAt.IsZero():
		at = note.DeletedAt.UTC().AppendFormat(nil, time.RFC3339Nano)
	}
	w.seq++
	e.begin(w.seq, keep, at, by)
	switch {
	case w.flag < 0, declaresFlag && by == "" && !row[w.flag].IsNull():
		e.cells(batch, row, 0)
	default:
		e.cells(batch, row[:w.flag], 0)
		e.flag(w.flag, by != "")
		e.cells(batch, row[min(w.flag+1, len(row)):], w.flag+1)
	}
	e.end()
	if e.keys != nil {
		e.keys.begin(0, nil, nil, "")
		for n, i := range w.key {
			e.keys.cells(batch, row[i:i+1], n)
		}
		e.keys.end()
	}
}

// Delete implements rows.Writer.
func (w *Writer) Delete(ctx context.Context, gone []rows.Tombstone) error {
	if len(w.key) != 1 && len(gone) > 0 {
		return fmt.Errorf("rows of %s cannot be deleted by Id, as that is not its key", w.table.Name)
	}
	batch := rows.Batch{Width: len(w.table.Columns)}
	blank := slices.Repeat([]rows.Cell{rows.Null}, batch.Width)
	var notes []Note
	for i, row := range gone {
		blank[w.key[0]] = batch.Canonical(w.table.Columns[w.key[0]].Kind, batch.Store([]byte(row.ID)))
		batch.Cells = append(batch.Cells, blank...)
		notes = append(notes, Note{Tombstone: true, Remove: row.Remove, DeletedBy: cmp.Or(row.By, rows.BySweep), DeletedAt: row.At})
		if batch.Full() || i == len(gone)-1 {
			if err := w.Write(ctx, &batch, notes); err != nil {
				return err
			}
			batch.Reset()
			notes = notes[:0]
		}
	}
	return nil
}

// Checkpoint implements rows.Writer. It does not wait.
func (w *Writer) Checkpoint(_ context.Context, state json.RawMessage) error {
	return w.save(state, false)
}

// Complete implements rows.Writer. It does not wait.
func (w *Writer) Complete(_ context.Context, state json.RawMessage) error { return w.save(state, true) }

func (w *Writer) save(state json.RawMessage, complete bool) error {
	if state != nil && !json.Valid(state) {
		return fmt.Errorf("the state of %s is not valid JSON", w.table.Stream)
	}
	return w.db.queue.add(w, func(pending *pendingWrites) error {
		if complete || !w.table.Replace {
			pending.state = bytes.Clone(state)
			pending.endsRead = pending.endsRead || complete
			pending.endsReplacement = complete && w.table.Replace
			w.db.queue.want(false)
		}
		return nil
	})
}
