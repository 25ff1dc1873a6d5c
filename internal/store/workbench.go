package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
)

// Workbench runs the SQL of a feature: a package that adds to the file, or reads
// it, once the rows are stored. A feature changes only its own companions.
//
// It keeps the first failure and skips every statement after it, so a series of
// statements needs one check, at its end. Work returns that failure too.
type Workbench struct {
	s *session
}

// Work runs action once every earlier write has ended, with the file to itself.
// So action calls no other method of the DB, and waits for no network.
//
// Action can run more than once: a follower first tries it without the write lock,
// which it takes only at the first transaction, and work that runs out of memory
// is repeated with more. So it starts from nothing each time.
func (db *DB) Work(ctx context.Context, action func(*Workbench) error) error {
	return db.afterWrites(ctx, func(s *session) error { return s.work(action) })
}

// Work is DB.Work for a file that is only read.
func (e *Export) Work(ctx context.Context, action func(*Workbench) error) error {
	return e.use(ctx, func(s *session) error { return s.work(action) })
}

func (s *session) work(action func(*Workbench) error) error {
	// A macro finds its tables in the caller's database, even while it is being made.
	s.exec("USE " + alias)
	s.withEnoughMemory(func() { s.fail(action(&Workbench{s})) })
	s.execAlways("USE memory")
	return s.err
}

// Ident quotes a name for SQL.
func Ident(name string) string { return ident(name) }

// Literal quotes a text for SQL, less any NUL.
func Literal(text string) string { return literal(text) }

// TimeLiteral is a moment as SQL, to the microsecond.
func TimeLiteral(moment time.Time) string { return timeLiteral(moment) }

// EachText turns a parameter that is a list of texts into a column.
const EachText = eachText

// Name returns the SQL for a table, view or macro of the file, which no temporary table
// can shadow. It is not for a stored definition, as each client names the database anew.
func (*Workbench) Name(schema, name string) string { return qualifiedName{schema, name}.String() }

// Err returns the first failure.
func (w *Workbench) Err() error { return w.s.err }

// IsQueryFailure reports that Work failed for a statement's own sake, and not for the file's or the caller's.
func IsQueryFailure(err error) bool {
	_, fromDuckDB := errors.AsType[*duckdb.Error](err)
	return fromDuckDB && !failsWholeFile(err) && !isType(err, duckdb.ErrorTypeInterrupt)
}

// Exec runs a statement, and returns the number of rows that it affected.
func (w *Workbench) Exec(statement string, args ...any) int64 { return w.s.exec(statement, args...) }

// Each scans every row of a query into targets, and then calls row.
func (w *Workbench) Each(query string, targets []any, row func(), args ...any) {
	w.s.each(query, targets, row, args...)
}

// One scans the only row of a query.
func (w *Workbench) One(query string, targets ...any) { w.s.one(query, targets...) }

// Transaction commits what action does, or none of it. Transactions do not nest.
func (w *Workbench) Transaction(action func()) {
	w.s.transaction(func() {
		action()
		w.s.addWaste(commitWaste)
	})
}

// Define is Transaction for an action that creates, alters or comments. It costs a checkpoint.
func (w *Workbench) Define(action func()) {
	w.s.checkpointed(func() {
		action()
		w.s.addWaste(commitWaste)
	})
}

// Setting returns a value that SetSetting stored, or "".
func (w *Workbench) Setting(key string) string { return w.s.setting(key) }

// SetSetting stores a value, within the caller's transaction.
func (w *Workbench) SetSetting(key, value string) { w.s.setSetting(key, value) }

// OwnTable describes a table that the program made for an object.
type OwnTable struct {
	Name, Comment string
	Columns       []OwnColumn
	// History has the columns of the table's history, and is nil if it has none.
	History []OwnColumn
	// Revision moves whenever the program writes or removes a row. It costs no scan.
	Revision string
	// Newest is the latest _synced_at that the program has written.
	Newest time.Time
}

// OwnColumn is a column, with its type as DuckDB spells it.
type OwnColumn struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment,omitempty"`
}

// Column returns nil for a column that the table lacks.
func (t *OwnTable) Column(name string) *OwnColumn {
	i := slices.IndexFunc(t.Columns, func(column OwnColumn) bool { return sameName(column.Name, name) })
	if i < 0 {
		return nil
	}
	return &t.Columns[i]
}

// Table returns our table of that name in the schema main, or nil.
func (w *Workbench) Table(name string) *OwnTable {
	p := qualifiedName{"main", name}
	if !w.s.owns(p) {
		return nil
	}
	stored := w.s.table(p)
	written := w.s.entry(p).rows
	table := &OwnTable{
		Name:     stored.fullName.name,
		Comment:  stored.comment,
		Columns:  ownColumns(stored),
		Revision: fmt.Sprintf("%d %s %d", written.live, written.checksum, written.newest),
		Newest:   time.UnixMicro(written.newest).UTC(),
	}
	if w.s.ownsHistory(p) {
		table.History = ownColumns(w.s.table(p.inSchemaFor("history")))
	}
	return table
}

// Tables returns all our tables in the schema main, by name.
func (w *Workbench) Tables() []*OwnTable {
	var tables []*OwnTable
	for p := range w.s.currentCatalog().tables {
		if p.schema == "main" && w.s.owns(p) {
			tables = append(tables, w.Table(p.name))
		}
	}
	slices.SortFunc(tables, func(a, b *OwnTable) int { return strings.Compare(a.Name, b.Name) })
	return tables
}

// HasHistory reports whether the table of that name has a history of ours, even if the table itself is gone.
func (w *Workbench) HasHistory(name string) bool { return w.s.ownsHistory(qualifiedName{"main", name}) }

// Streams returns the saved states, as DB.Streams does.
func (w *Workbench) Streams() []Stream { return w.s.streams() }

func ownColumns(table *shape) []OwnColumn {
	columns := make([]OwnColumn, len(table.columns))
	for i, column := range table.columns {
		columns[i] = OwnColumn{Name: column.name, Type: string(column.sqlType), Comment: column.comment}
	}
	return columns
}
