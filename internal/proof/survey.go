package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/formula"
	"source-salesforce/internal/local"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/store"
)

// survey is the formulas of a run's objects, compiled against the file as the run has left it.
type survey struct {
	ledger   ledger
	subjects []*subject
	// day is the user's date.
	day string

	// undescribed and zoneDue are what the org has to be asked for before the survey is complete.
	undescribed map[string]*local.StoredObject
	zoneDue     bool
}

// subject is an object that the run has synced, with its formulas.
type subject struct {
	stream *engine.Stream
	table  *store.OwnTable
	claims []*claim
	// comparedOn is the user's date at the last comparison.
	comparedOn string
	// swept is set if the run has swept the object.
	swept bool
	// beganInterval is set if the run has sampled or read the derived fields.
	beganInterval bool
}

// claim is one formula.
type claim struct {
	field *salesforce.Field
	record
	// skipped is set if a comparison was due, and had to be left to a later run.
	skipped bool
	// shown reads the reader's clock, and checked the column momentColumn. Both are nil if the formula does not compile.
	shown, checked *formula.Formula
	// sql is shown as a query of its own.
	sql string
	// tables holds the formula's own table and its parents', by API name in lower case.
	tables map[string]*table
}

func (c *claim) tableOf(object string) *table { return c.tables[strings.ToLower(object)] }

// revisions takes the tables from lookUp, by their names.
func (c *claim) revisions(lookUp func(*table) *store.OwnTable) revisions {
	var parents []string
	for _, parent := range c.Parents {
		parents = append(parents, lookUp(c.tableOf(parent)).Revision)
	}
	own := lookUp(c.tableOf(c.shown.Object))
	return revisions{Own: own.Revision, Newest: own.Newest, Parents: digest(parents)}
}

// survey compiles, asks the org for what that turned out to need, and compiles again.
func (k *keeper) survey(ctx context.Context, run *local.Run) (*survey, error) {
	described := maps.Clone(k.parents)
	for _, stream := range run.Streams {
		described[strings.ToLower(stream.Name)] = stream
	}
	var zone *string
	for {
		found := &survey{}
		err := run.File.Work(ctx, func(bench *store.Workbench) error {
			*found = survey{ledger: readLedger(bench)}
			if zone != nil {
				found.ledger.Zone = knownZone(bench, *zone, found.ledger.Zone)
			}
			k.compile(bench, run, described, found)
			return nil
		})
		switch {
		case err != nil:
		case len(found.undescribed) > 0:
			describe(ctx, run, found.undescribed, described)
			err = errors.Join(context.Cause(ctx), run.Client.Halted())
		case found.zoneDue && zone == nil:
			zone = new(string)
			*zone, err = run.Client.TimeZone(ctx)
		default:
			return found, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// knownZone returns the zone that the org has just named, or an empty one if DuckDB does not know it.
func knownZone(bench *store.Workbench, zone string, before *string) *string {
	if before != nil && *before == zone {
		return before
	}
	var known string
	bench.One("SELECT coalesce(max(name), '') FROM pg_timezone_names() WHERE name = "+store.Literal(zone), &known)
	return &known
}

// describe adds parents that have a table, and are not part of the run.
func describe(ctx context.Context, run *local.Run, parents map[string]*local.StoredObject, described map[string]*engine.Stream) {
	var streams []*engine.Stream
	for _, name := range slices.Sorted(maps.Keys(parents)) {
		stored := parents[name]
		naming := stored.State.Naming
		described[name] = &engine.Stream{Name: stored.Name, State: stored.State, Naming: naming, Shape: func(object *schema.Object) rows.Table {
			object.Rename(naming.Style, naming.Columns)
			return object.Table(stored.Name, stored.Table.Name)
		}}
		streams = append(streams, described[name])
	}
	run.Engine.Describe(ctx, streams, nil)
}

func (k *keeper) compile(bench *store.Workbench, run *local.Run, described map[string]*engine.Stream, found *survey) {
	found.undescribed = map[string]*local.StoredObject{}
	tables := &catalog{stored: storedObjects(bench), described: described, tables: map[string]*table{}, undescribed: found.undescribed}
	for _, stream := range run.Streams {
		if stream.Object() == nil || stream.Refusal != nil || stream.Err != nil && !errors.Is(stream.Err, engine.ErrMassDelete) {
			continue
		}
		name := strings.ToLower(stream.Name)
		fields, noted := formulaFields(stream.Object()), found.ledger.Objects[name]
		if len(fields) == 0 && noted == nil || tables.stored(name) == nil {
			continue
		}
		if noted == nil || stream.Request.Full {
			noted = &entry{}
		}
		s := &subject{stream: stream, table: tables.stored(name).Table, comparedOn: noted.Day}
		s.swept = !stream.State.SweptAt.Equal(k.before[stream].SweptAt)
		s.beganInterval = !stream.State.FormulasAt.Equal(k.before[stream].FormulasAt)
		if day, remembered := k.days[name]; remembered {
			s.comparedOn = day
		}
		for _, field := range fields {
			c := found.claim(tables, s, field, noted.Formulas[field.Name])
			s.claims = append(s.claims, c)
			for _, parent := range c.Parents {
				k.parents[strings.ToLower(parent)] = c.tableOf(parent).stream
			}
		}
		found.subjects = append(found.subjects, s)
	}
	found.day = found.ledger.dayOf(bench, run.Engine.Clock())
}

// storedObjects returns a look-up of the objects that have tables, by API name in lower case. It reads the file at its first use.
func storedObjects(bench *store.Workbench) func(string) *local.StoredObject {
	var objects map[string]*local.StoredObject
	return func(name string) *local.StoredObject {
		if objects == nil {
			objects = map[string]*local.StoredObject{}
			for _, object := range local.StoredObjects(bench, func(store.Stream) bool { return true }) {
				if object.Table != nil {
					objects[strings.ToLower(object.Name)] = object
				}
			}
		}
		return objects[name]
	}
}

// claim compiles a formula, and keeps its record if its definition is the same.
func (s *survey) claim(tables *catalog, of *subject, field *salesforce.Field, noted record) *claim {
	stream := of.stream
	c := &claim{field: field, tables: tables.tables}
	compiler := formula.Compiler{Schema: tables}
	err := c.compile(compiler, tables, stream.Name)
	if errors.Is(err, formula.ErrNoTimeZone) {
		// The user can change it, so it is asked for again whenever an interval begins.
		s.zoneDue = s.zoneDue || s.ledger.Zone == nil || of.beganInterval
		if s.ledger.Zone != nil {
			compiler.TimeZone = *s.ledger.Zone
			err = c.compile(compiler, tables, stream.Name)
		}
	}
	if err != nil {
		c.record = record{Status: unsupported, Reason: err.Error(), ColumnReadAt: noted.ColumnReadAt}
		return c
	}
	c.record = record{Status: unproved, Reason: "no row has been compared yet"}
	c.sql = c.shown.SQL()
	definition := []any{c.sql, field.Formula}
	for _, join := range c.shown.Joins {
		definition = append(definition, c.tableOf(join.Object).State.Selection)
		c.Parents = append(c.Parents, join.Object)
	}
	slices.Sort(c.Parents)
	c.Parents = slices.Compact(c.Parents)
	c.Definition = digest(definition)
	if c.shown.ReadsClock {
		c.ColumnReadAt = stream.State.FormulasAt
	}
	// The rows that the file lacked may have come since, so that verdict lasts for one interval.
	lapsed := noted.Status == unsupported && of.beganInterval
	if noted.Definition == c.Definition && !lapsed {
		c.record = noted
	}
	return c
}

func (c *claim) compile(compiler formula.Compiler, tables *catalog, object string) error {
	own, err := tables.table(object)
	if err != nil {
		return fmt.Errorf("it needs %s: %w", object, err)
	}
	if _, err := own.column(c.field); err != nil {
		return err
	}
	if c.field.Formula == "" && mirrorsOf(own.stream.Object().Name, c.field) == nil {
		return errors.New("it is a roll-up, or another field that Salesforce calculates without a formula")
	}
	if c.shown, err = compiler.Compile(object, c.field.Name); err != nil {
		return err
	}
	c.checked = c.shown
	if c.shown.ReadsClock {
		compiler.Now = formula.RowAlias + "." + momentColumn
		c.checked, err = compiler.Compile(object, c.field.Name)
	}
	return err
}
