package store

// A snapshot has the file's companions under their own names: those of the schema meta
// as tables, and the other views and macros as they are defined. It lists them as the
// file does, so that the same test tells them from what a client has made in it.

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

var (
	draftCompanionsTable = qualifiedName{notesTable.schema, "companions"}
	companionMarkPattern = regexp.MustCompile(companionMark + `[0-9a-f]+`)
)

// snapshotCompanion is a companion of the file or of a draft. A table has no mark.
type snapshotCompanion struct {
	listedCompanion
	mark string
}

type snapshotCompanions map[companionKey]snapshotCompanion

func (l *listedCompanion) isDefinition() bool { return l.Kind != CompanionTable && !l.isMeta() }

// withMarks takes companions that the session's catalog has.
func (s *session) withMarks(entries []listedCompanion) snapshotCompanions {
	marked := snapshotCompanions{}
	for _, entry := range entries {
		_, definition := s.occupant(entry.key())
		marked[entry.key()] = snapshotCompanion{entry, companionMarkPattern.FindString(definition)}
	}
	return marked
}

// definitionsVersion is a short text that moves with the views and macros that a snapshot gets.
func (s *session) definitionsVersion() string {
	var marks []string
	for _, companion := range s.withMarks(s.ownCompanions()) {
		if companion.isDefinition() {
			marks = append(marks, companion.mark)
		}
	}
	slices.Sort(marks)
	return shortHash(strings.Join(marks, " "))
}

// draftCompanions returns those that are still as they were published. The session has the draft's catalog.
func (s *session) draftCompanions() snapshotCompanions {
	var entries []listedCompanion
	if s.table(draftCompanionsTable).hasAll([]storedColumn{{name: "entry", sqlType: jsonType}}) {
		var text string
		s.each("SELECT entry::VARCHAR FROM "+draftCompanionsTable.inDraft()+" WHERE entry IS NOT NULL", []any{&text}, func() {
			if entry := (listedCompanion{}); json.Unmarshal([]byte(text), &entry) == nil {
				entries = append(entries, entry)
			}
		})
	}
	return s.withMarks(slices.DeleteFunc(entries, func(entry listedCompanion) bool { return !s.ownsCompanion(&entry) }))
}

// replaceMeta gives the draft a table with the rows of a table or view of the schema meta.
func (d *Draft) replaceMeta(ctx context.Context, table *shape, first ...string) error {
	p := table.fullName
	entry := listedCompanion{Kind: CompanionTable, Schema: metaSchema, Name: p.name}
	for _, column := range table.columns {
		entry.Columns = append(entry.Columns, column.name)
	}
	d.companions[entry.key()] = snapshotCompanion{listedCompanion: entry}
	statements := slices.Concat(first, definition(table), []string{fmt.Sprintf("INSERT INTO %s FROM %s", p.inDraft(), p)})
	return d.run(ctx, func(s *session) { s.transaction(func() { s.exec(strings.Join(statements, ";\n")) }) })
}

// levelCompanions gives the draft the file's views and macros. copied is set for a draft made from the file's Bytes.
func (d *Draft) levelCompanions(ctx context.Context, copied bool) error {
	var wanted snapshotCompanions
	var metaViews []*shape
	err := d.export.use(ctx, func(s *session) error {
		wanted = s.withMarks(s.ownCompanions())
		for key, companion := range wanted {
			if copied && companion.isMeta() && companion.Kind == CompanionView {
				metaViews = append(metaViews, s.shapeOf(companion.place()))
			} else if copied && companion.Schema != ReservedPrefix {
				d.companions[key] = companion
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, view := range metaViews {
		if err := d.replaceMeta(ctx, view, "DROP VIEW "+view.fullName.inDraft()); err != nil {
			return err
		}
	}
	if err := d.dropOutdated(ctx, wanted); err != nil {
		return err
	}
	maps.DeleteFunc(wanted, func(key companionKey, companion snapshotCompanion) bool {
		return !companion.isDefinition() || d.companions[key].mark == companion.mark
	})
	return d.define(ctx, wanted)
}

func (d *Draft) dropOutdated(ctx context.Context, wanted snapshotCompanions) error {
	var statements []string
	for key, held := range d.companions {
		if held.isDefinition() && held.mark != wanted[key].mark {
			statements = append(statements, fmt.Sprintf("DROP %s IF EXISTS %s", held.Kind.keyword(), held.place().inDraft()))
			delete(d.companions, key)
		}
	}
	if len(statements) == 0 {
		return nil
	}
	return d.run(ctx, func(s *session) { s.transaction(func() { s.exec(strings.Join(statements, ";\n")) }) })
}

// define makes the views and macros, but for those whose tables the draft lacks, or whose names a client has taken.
func (d *Draft) define(ctx context.Context, missing snapshotCompanions) error {
	if len(missing) == 0 {
		return nil
	}
	var scripts map[companionKey]string
	if err := d.export.run(ctx, func(s *session) { scripts = s.definitionScripts(missing) }); err != nil {
		return err
	}
	return d.defineSome(ctx, slices.Collect(maps.Values(missing)), scripts)
}

// defineSome tries all in one transaction, as each commit waits for the disk.
func (d *Draft) defineSome(ctx context.Context, some []snapshotCompanion, scripts map[companionKey]string) error {
	err := d.run(ctx, func(s *session) {
		s.exec("USE " + draftAlias)
		s.transaction(func() {
			s.exec(joined(some, "\n", func(_ int, companion snapshotCompanion) string { return scripts[companion.key()] }))
		})
		s.execAlways("USE memory")
	})
	switch {
	case err == nil:
		for _, companion := range some {
			d.companions[companion.key()] = companion
		}
	case !isType(err, duckdb.ErrorTypeCatalog, duckdb.ErrorTypeBinder):
		return err
	case len(some) > 1:
		for part := range slices.Chunk(some, (len(some)+1)/2) {
			if err := d.defineSome(ctx, part, scripts); err != nil {
				return err
			}
		}
	}
	return nil
}

// definitionScripts returns the statements that make some of the file's views and macros in the default database, with their comments.
func (s *session) definitionScripts(some snapshotCompanions) map[companionKey]string {
	scripts := map[companionKey]string{}
	var p qualifiedName
	var name, text, comment string
	var parameters []any
	create := func(kind CompanionKind, statement string) {
		scripts[companionKey{p.folded(), kind == CompanionMacro}] = fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; %s; COMMENT ON %s %[1]s.%[4]s IS %s;",
			ident(p.schema), statement, kind.keyword(), ident(p.name), literal(comment))
	}
	const here = " WHERE database_name = '" + alias + "' AND NOT internal"
	s.each("SELECT schema_name, view_name, sql, coalesce(comment, '') FROM duckdb_views()"+here, []any{&p.schema, &p.name, &text, &comment}, func() {
		create(CompanionView, text)
	})
	s.each("SELECT schema_name, function_name, parameters, macro_definition, coalesce(comment, '') FROM duckdb_functions()"+here+" AND function_type = 'table_macro'",
		[]any{&p.schema, &p.name, &parameters, &text, &comment}, func() {
			names := list(parameters, func(_ int, name any) string { return ident(fmt.Sprint(name)) })
			create(CompanionMacro, fmt.Sprintf("CREATE MACRO %s.%s(%s) AS TABLE %s", ident(p.schema), ident(p.name), names, text))
		})
	s.each("SELECT schema_name, table_name, column_name, comment FROM duckdb_columns()"+here+" AND comment IS NOT NULL", []any{&p.schema, &p.name, &name, &comment}, func() {
		if key := (companionKey{qualifiedName: p.folded()}); some[key].mark != "" {
			scripts[key] += fmt.Sprintf(" COMMENT ON COLUMN %s.%s.%s IS %s;", ident(p.schema), ident(p.name), ident(name), literal(comment))
		}
	})
	return scripts
}

// listCompanions is within Seal's transaction.
func (d *Draft) listCompanions(s *session) {
	s.exec("DROP TABLE IF EXISTS " + draftCompanionsTable.inDraft())
	var entries []string
	for _, companion := range d.companions {
		text, err := json.Marshal(companion.listedCompanion)
		s.fail(err)
		entries = append(entries, string(text))
	}
	if len(entries) > 0 {
		s.exec(fmt.Sprintf("CREATE TABLE %s AS SELECT %s::JSON AS entry", draftCompanionsTable.inDraft(), eachText), entries)
	}
}
