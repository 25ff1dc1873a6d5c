package modeltest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"source-salesforce/internal/local"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/store"
)

var errOwnTable = errors.New("the table is the user's")

// memoryFile keeps the contract of rows.Mirror in maps. Every write is durable at once.
type memoryFile struct {
	mu         sync.Mutex
	hardDelete bool
	tables     map[string]*table
	streams    map[string]store.Stream
	settings   map[string]string
	// tampered holds the tables whose rows the user has changed, and lost the
	// "table.column" of each column that the user has dropped, until Acknowledge.
	tampered, lost map[string]bool
}

func newMemoryFile() *memoryFile {
	return &memoryFile{
		tables: map[string]*table{}, streams: map[string]store.Stream{}, settings: map[string]string{},
		tampered: map[string]bool{}, lost: map[string]bool{},
	}
}

var lower = strings.ToLower

func (m *memoryFile) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

func (m *memoryFile) open(hardDelete bool) local.File {
	m.hardDelete = hardDelete
	return m
}

func (*memoryFile) Work(context.Context, func(*store.Workbench) error) error {
	return errors.ErrUnsupported
}

func (*memoryFile) Aside(_ context.Context, work func()) error {
	work()
	return nil
}

func (m *memoryFile) read(name string) *table               { return m.tables[name].clone() }
func (*memoryFile) currentVersions(string) ([]string, bool) { return nil, false }
func (m *memoryFile) dropTable(name string)                 { delete(m.tables, name) }

func (m *memoryFile) dropColumn(name, column string) {
	delete(m.tables[name].columns, column)
	for _, row := range m.tables[name].rows {
		delete(row.values, column)
	}
	m.lost[name+"."+column] = true
}

func (m *memoryFile) deleteRow(name, id string) {
	delete(m.tables[name].rows, id)
	m.tampered[name] = true
}

func (m *memoryFile) makeOwnTable(name string) {
	m.tables[name] = &table{columns: map[string]bool{ownColumn: true}, rows: map[string]storedRow{}}
}

func (m *memoryFile) backUpTable(name string) func() {
	backup := m.read(name)
	return func() {
		m.tables[name] = backup.clone()
		m.tampered[name] = true
	}
}

func (m *memoryFile) backUpFile() func() {
	backup := newMemoryFile()
	backup.copyFrom(m)
	return func() { m.copyFrom(backup) }
}

func (m *memoryFile) copyFrom(other *memoryFile) {
	m.tables = map[string]*table{}
	for name, t := range other.tables {
		m.tables[name] = t.clone()
	}
	m.streams = maps.Clone(other.streams)
	m.settings = maps.Clone(other.settings)
	m.tampered = maps.Clone(other.tampered)
	m.lost = maps.Clone(other.lost)
}

func (m *memoryFile) Inspect(_ context.Context, tables []rows.Table) ([]rows.Stored, error) {
	defer m.lock()()
	found := make([]rows.Stored, len(tables))
	for i, declared := range tables {
		name := lower(declared.Name)
		t := m.tables[name]
		if t.isOwn() {
			found[i].Refusal = errOwnTable
		}
		if t == nil {
			continue
		}
		found[i].Exists = true
		found[i].RowsAltered = m.tampered[name]
		for _, column := range declared.Columns {
			if t.columns[lower(column.Name)] && !m.lost[name+"."+lower(column.Name)] {
				found[i].Columns = append(found[i].Columns, column.Name)
			}
		}
		for _, column := range slices.Sorted(maps.Keys(t.columns)) {
			isDeclared := slices.ContainsFunc(declared.Columns, func(c rows.Column) bool { return lower(c.Name) == column })
			if t.columns[column] && !isDeclared && !m.lost[name+"."+column] && column != "isdeleted" {
				found[i].Undeclared = append(found[i].Undeclared, column)
			}
		}
	}
	return found, nil
}

func (m *memoryFile) Acknowledge(_ context.Context, declared rows.Table, state json.RawMessage) error {
	defer m.lock()()
	m.forgetTampering(lower(declared.Name))
	m.saveState(declared, state)
	return nil
}

func (m *memoryFile) forgetTampering(name string) {
	delete(m.tampered, name)
	maps.DeleteFunc(m.lost, func(column string, _ bool) bool { return strings.HasPrefix(column, name+".") })
}

func (m *memoryFile) saveState(declared rows.Table, state json.RawMessage) {
	m.streams[lower(declared.Stream)] = store.Stream{Stream: declared.Stream, Table: declared.Name, State: state}
}

func (m *memoryFile) OpenCopy(_ context.Context, declared rows.Table) (rows.Copy, error) {
	return &memoryCopy{file: m, declared: declared, incoming: &table{columns: map[string]bool{}, rows: map[string]storedRow{}}}, nil
}

func (m *memoryFile) Reader(declared rows.Table) (rows.Reader, error) {
	return &memoryCopy{file: m, declared: declared}, nil
}

func (m *memoryFile) Streams(context.Context) ([]store.Stream, error) {
	var streams []store.Stream
	for _, name := range slices.Sorted(maps.Keys(m.streams)) {
		stream := m.streams[name]
		t := m.tables[lower(stream.Table)]
		stream.Gone = t == nil || t.isOwn()
		streams = append(streams, stream)
	}
	return streams, nil
}

func (m *memoryFile) Count(_ context.Context, name string) (live, deleted int64, err error) {
	defer m.lock()()
	if t := m.tables[lower(name)]; t != nil {
		for id := range t.rows {
			if t.live(id) {
				live++
			} else {
				deleted++
			}
		}
	}
	return live, deleted, nil
}

func (m *memoryFile) Setting(_ context.Context, key string) (string, error) {
	return m.settings[key], nil
}

func (m *memoryFile) SetSetting(_ context.Context, key, value string) error {
	m.settings[key] = value
	return nil
}

func (*memoryFile) Path() string                                   { return "" }
func (*memoryFile) Flush(context.Context) error                    { return nil }
func (*memoryFile) Changes(string) store.Changes                   { return store.Changes{} }
func (*memoryFile) BindOrg(context.Context, string, string) error  { return nil }
func (*memoryFile) RecordRun(context.Context, store.Run) error     { return nil }
func (*memoryFile) Runs(context.Context, int) ([]store.Run, error) { return nil, nil }
func (*memoryFile) Close() error                                   { return nil }
