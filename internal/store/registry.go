package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"source-salesforce/internal/fault"
)

// The registry, _sync.tables, lists the tables that the program made and
// describes each as it was last written. It is saved in the transaction that
// changes the table, so any difference between the two is somebody else's doing.
// Release 0.1.0 knows no registry and may still write the file; see adopt.

const registryColumns = `schema_name VARCHAR, table_name VARCHAR, status VARCHAR, columns JSON,
	live_rows BIGINT, checksum VARCHAR, last_synced_at TIMESTAMPTZ, rows_altered BOOLEAN`

// tableStatus says what a registry entry stands for.
type tableStatus string

const (
	// statusMade is a table that the program made. It may have been dropped since.
	statusMade tableStatus = "made"
	// statusHistory is a history table that the program made.
	statusHistory tableStatus = "history"
	// statusPlanned is a table that is yet to be made, whose saved state knows that.
	statusPlanned tableStatus = "planned"
	// statusTaken is a name that a state refers to, but that the user's own table has.
	statusTaken tableStatus = "taken"
)

// entry is one row of the registry.
type entry struct {
	status tableStatus
	// columns are those that the program wrote, in the order in which the table had them.
	columns []registeredColumn
	rows    fingerprint
	// rowsAltered stays set until it is acknowledged.
	rowsAltered bool

	// The rest is not saved. adopted is set until a table that had no entry is first examined.
	adopted bool
	// examined is set once the entry has been compared with the table.
	examined bool
	unsaved  bool
}

type registeredColumn struct {
	Name string  `json:"name"`
	Type sqlType `json:"type"`
	// HasValues is kept only for the columns that were added after the table was made.
	HasValues bool `json:"has_values,omitempty"`
	// Lost is set from when the column's values are found gone until that is acknowledged.
	Lost bool `json:"lost,omitempty"`
}

// column returns nil for a column that the program did not write.
func (e *entry) column(name string) *registeredColumn {
	i := slices.IndexFunc(e.columns, func(column registeredColumn) bool { return sameName(column.Name, name) })
	if i < 0 {
		return nil
	}
	return &e.columns[i]
}

// byName indexes the columns by their folded names, for tables with hundreds of them.
func (e *entry) byName() map[string]*registeredColumn {
	index := make(map[string]*registeredColumn, len(e.columns))
	for i := range e.columns {
		index[fold(e.columns[i].Name)] = &e.columns[i]
	}
	return index
}

// register lists the table's columns as they are now. Beside those that are
// listed already, it takes the ones that isOurs picks. A lost column stays lost.
func (e *entry) register(table *shape, isOurs func(storedColumn) bool) {
	before := e.byName()
	var columns []registeredColumn
	for _, stored := range table.columns {
		column := registeredColumn{}
		if was := before[fold(stored.name)]; was != nil {
			column = *was
		} else if !isOurs(stored) {
			continue
		}
		column.Name = stored.name
		column.Type = stored.sqlType
		columns = append(columns, column)
	}
	for _, column := range e.columns {
		if table.column(column.Name) == nil {
			columns = append(columns, column)
		}
	}
	if !slices.Equal(columns, e.columns) {
		e.columns = columns
		e.unsaved = true
	}
}

// entries returns the registry by folded name, with the tables that it adopts.
func (s *session) entries() map[qualifiedName]*entry {
	c := s.currentCatalog()
	if c.entries != nil {
		return c.entries
	}
	entries := map[qualifiedName]*entry{}
	if s.has(registryTable) {
		var p qualifiedName
		var e entry
		var columns string
		query := fmt.Sprintf(`SELECT schema_name, table_name, status, columns::VARCHAR, live_rows, checksum, epoch_us(last_synced_at), rows_altered FROM %s`, registryTable)
		s.each(query, []any{&p.schema, &p.name, &e.status, &columns, &e.rows.live, &e.rows.checksum, &e.rows.newest, &e.rowsAltered}, func() {
			read := e
			if err := json.Unmarshal([]byte(columns), &read.columns); err != nil {
				s.fail(fault.Configf("the entry of %s in %s is damaged: %w", p.display(), registryTable.display(), err).Fix("Delete that row."))
			}
			entries[p] = &read
		})
	}
	s.adopt(entries)
	if s.err == nil {
		c.entries = entries
	}
	return entries
}

func (s *session) entry(p qualifiedName) *entry { return s.entries()[p.folded()] }

func (s *session) setEntry(p qualifiedName, e *entry) {
	e.examined = true
	e.unsaved = true
	s.entries()[p.folded()] = e
}

// saveEntries writes the entries that have changed, within the caller's transaction.
func (s *session) saveEntries() {
	var schemas, names, statuses, columns, checksums []string
	var live, newest []int64
	var altered []bool
	for p, e := range s.entries() {
		if !e.unsaved {
			continue
		}
		text, err := json.Marshal(append([]registeredColumn{}, e.columns...))
		s.fail(err)
		schemas = append(schemas, p.schema)
		names = append(names, p.name)
		statuses = append(statuses, string(e.status))
		columns = append(columns, string(text))
		live = append(live, e.rows.live)
		checksums = append(checksums, e.rows.checksum)
		newest = append(newest, e.rows.newest)
		altered = append(altered, e.rowsAltered)
		e.unsaved = false // a rollback discards the catalog, and this entry with it
	}
	if len(names) == 0 {
		return
	}
	s.exec(fmt.Sprintf("DELETE FROM %s WHERE (schema_name, table_name) IN (SELECT %s, %[2]s)", registryTable, eachText), schemas, names)
	s.exec(fmt.Sprintf("INSERT INTO %s SELECT %s, %[2]s, %[2]s, %[2]s, unnest(?::BIGINT[]), %[2]s, make_timestamptz(unnest(?::BIGINT[])), unnest(?::BOOLEAN[])",
		registryTable, eachText), schemas, names, statuses, columns, live, checksums, newest, altered)
}

// registerShape notes the definition that a load has just given its table.
// created says that the table is new, and so holds none of what its entry described.
func (l *load) registerShape(created bool) {
	s := l.s
	e := s.entry(l.fullName)
	if created {
		// A writer whose table vanished carries on with only a part of the rows.
		e = &entry{status: statusMade, rows: noRows, rowsAltered: l.tableVanished}
		e.rows.newest = time.Now().UnixMicro()
		s.setEntry(l.fullName, e)
	}
	e.register(l.target, func(column storedColumn) bool { return created || l.layout.index(column.name) >= 0 })
}

// registerHistory notes the history's columns. One whose entry lists none yet is taken as it is.
func (l *load) registerHistory() {
	e := l.s.entry(l.history.fullName)
	if e == nil || e.status != statusHistory {
		e = &entry{status: statusHistory}
		l.s.setEntry(l.history.fullName, e)
	}
	takeAll := len(e.columns) == 0
	e.register(l.history, func(column storedColumn) bool { return takeAll || l.target.column(column.name) != nil })
}

// registerRows notes the rows that the loads have left in their tables.
func (s *session) registerRows(loads []*load) {
	var written []qualifiedName
	for _, l := range loads {
		if l.endsReplacement || !l.table.Replace && (l.changes != Changes{} || l.replaced > 0) {
			written = append(written, l.fullName)
		}
	}
	for i, now := range s.takeFingerprints(written) {
		s.entry(written[i]).setRows(now)
	}
}

func (e *entry) setRows(now measured) {
	// newest never goes back, or rows of ours that the user put back would pass for an older release's.
	now.newest = max(now.newest, e.rows.newest)
	e.rows = now.fingerprint
	e.unsaved = true
	for i, column := range e.columns {
		e.columns[i].HasValues = slices.Contains(now.withValues, column.Name)
	}
}
