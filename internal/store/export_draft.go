package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/duckdb/duckdb-go/v2"
)

// draftAlias is the name under which a Draft is attached beside the file. An Export has one at a time.
const draftAlias = "_sync_draft"

// notesTable lists the tables that were published to a snapshot, and so marks it as ours.
var notesTable = qualifiedName{"_publish", "tables"}

// ErrUnreadable is the cause where a file is no DuckDB file, or a damaged one.
var ErrUnreadable = errors.New("DuckDB cannot read it")

func (p qualifiedName) inDraft() string {
	return draftAlias + "." + ident(p.schema) + "." + ident(p.name)
}

// Draft is a DuckDB file that no client has open, on its way to being a snapshot of an Export's tables.
type Draft struct {
	export *Export
	path   string
	// catalog is the draft as Contents found it.
	catalog  *catalog
	contents SnapshotContents
	// companions has those that the draft holds.
	companions snapshotCompanions
	// unsaved counts the bytes of rows since the last checkpoint.
	unsaved int64
}

// OpenDraft opens the file at path for writing, and makes it if there is none.
func (e *Export) OpenDraft(ctx context.Context, path string) (*Draft, error) {
	return e.attachDraft(ctx, path, fmt.Sprintf("ROW_GROUP_SIZE %d", rowGroupRows))
}

func (e *Export) attachDraft(ctx context.Context, path, options string) (*Draft, error) {
	d := &Draft{export: e, path: path, catalog: &catalog{}, companions: snapshotCompanions{}}
	err := d.run(context.WithoutCancel(ctx), func(s *session) {
		s.execf("ATTACH %s AS %s (TYPE duckdb, %s)", literal(path), draftAlias, options)
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// IsSnapshot reports whether a publish made the file at path, which it leaves as it is.
func (e *Export) IsSnapshot(ctx context.Context, path string) (bool, error) {
	d, err := e.attachDraft(ctx, path, "READ_ONLY")
	var contents SnapshotContents
	if err == nil {
		contents, err = d.Contents(ctx)
		err = errors.Join(err, d.Close())
	}
	if errors.Is(err, ErrUnreadable) {
		return false, nil
	}
	return contents.Marked, err
}

// run is Export.run for a session that may checkpoint.
func (d *Draft) run(ctx context.Context, action func(*session)) error {
	err := d.export.run(ctx, func(s *session) {
		s.memoryMB = d.export.memoryMB
		action(s)
	})
	damaged := isType(err, duckdb.ErrorTypeIO, duckdb.ErrorTypeSerialization) && !lockHeld.MatchString(err.Error()) &&
		!diskFull.MatchString(err.Error()) && !noAccess.MatchString(err.Error())
	if damaged {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return explain(d.path, err)
}

// Close leaves the draft in one file, with no log.
func (d *Draft) Close() error {
	return d.run(context.Background(), func(s *session) { s.execUnlimited("DETACH " + draftAlias) })
}

// Seal stores the tables' notes, and the file's views and macros. If the draft was copied from the file's Bytes, it drops the file's bookkeeping.
func (d *Draft) Seal(ctx context.Context, tables map[string]SnapshotTable, copied bool) error {
	if err := d.levelCompanions(ctx, copied); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(tables))
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(tables[name].Note)
	}
	return d.run(ctx, func(s *session) {
		s.transaction(func() {
			if copied {
				s.execf("DROP SCHEMA IF EXISTS %s.%s CASCADE", draftAlias, ReservedPrefix)
			}
			s.execf("CREATE SCHEMA IF NOT EXISTS %s.%s", draftAlias, notesTable.schema)
			s.exec(fmt.Sprintf(`CREATE OR REPLACE TABLE %s AS SELECT table_name, (note->>'published_at')::TIMESTAMPTZ AS published_at, note
				FROM (SELECT %s AS table_name, %[2]s::JSON AS note)`, notesTable.inDraft(), eachText), names, texts)
			d.listCompanions(s)
		})
		s.execUnlimited("CHECKPOINT " + draftAlias) // DETACH would hide its failure
	})
}

// Includes reports whether a path is the file, one of its working files, or a link to either.
func (e *Export) Includes(path string) bool {
	resolved, err := followLinks(path)
	return err == nil && e.file.isProtected(resolved)
}

// HoldsOnly reports whether the file, apart from its bookkeeping, is exactly a snapshot of the tables.
func (e *Export) HoldsOnly(ctx context.Context, tables []*ExportTable) (only bool, err error) {
	if e.originalLog != nil {
		return false, nil
	}
	err = e.use(ctx, func(s *session) error {
		expected := map[qualifiedName]bool{}
		for _, p := range bookkeepingTables {
			expected[p] = true
		}
		companions := s.withMarks(slices.DeleteFunc(s.ownCompanions(), func(entry listedCompanion) bool { return entry.isMeta() }))
		for _, table := range tables {
			if table.isMeta() {
				expected[table.place.folded()] = true
				continue
			}
			if !s.hasOurView(table.place) {
				return nil
			}
			expected[table.place.folded()] = true
			expected[table.place.inSchemaFor("live").folded()] = true
			expected[table.place.inSchemaFor("history").folded()] = s.ownsHistory(table.place)
		}
		// A file that the user made, before its first sync, may be in a format that DuckDB 1.x cannot open.
		s.one(fmt.Sprintf("SELECT coalesce(tags['storage_version'] IN ('v1.0.0+', 'v1.2.0+'), false) FROM duckdb_databases() WHERE database_name = '%s'", alias), &only)
		only = only && !slices.ContainsFunc(s.objects(alias), func(o SnapshotObject) bool { return !o.isAmong(expected, companions) })
		return nil
	})
	return only, err
}

// Bytes returns the file from its start. It is valid until the next call.
func (e *Export) Bytes() (io.Reader, error) {
	_, err := e.original.Seek(0, io.SeekStart)
	return e.original, err
}

// IsSnapshot reports that the file was made by publishing another.
func (w *Workbench) IsSnapshot() bool { return w.s.has(notesTable) }
