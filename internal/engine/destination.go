package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
)

// step runs the planned steps of one kind. It updates the step's Read as rows
// are delivered.
type step interface {
	run(ctx context.Context, step *plan.Step) (plan.Outcome, error)
}

// openStream is a stream that can be written, with the steps that its destination supports.
type openStream struct {
	output *output
	byKind map[plan.Kind]step
	// close frees what the steps hold.
	close func()
}

// destination is a rows.Sink or a rows.Mirror, as a run sees it.
type destination interface {
	// kind tells the plan what can be done with a described stream's rows.
	kind(stream *Stream) plan.Destination
	// inspect returns the facts of each stream's table, and sets Err for a table that may not be written.
	inspect(ctx context.Context, e *Engine, streams []*Stream) ([]plan.Table, error)
	// acknowledge saves state at once, if it answers a change that somebody else made to the table.
	acknowledge(ctx context.Context, stream *Stream, stored plan.Table, state plan.State) error
	// holdsKeyedRows reports whether earlier runs delivered rows whose deletes are tracked by Id.
	holdsKeyedRows(ctx context.Context, stream *Stream) (bool, error)
	// liveRows counts those that a stream's table holds. A destination that keeps none has none.
	liveRows(ctx context.Context, stream *Stream) (int64, error)
	open(ctx context.Context, from *source, options Options) (openStream, error)
	flush(ctx context.Context) error
}

// recordDestination sends records on, and keeps nothing.
type recordDestination struct {
	sink       rows.Sink
	tombstones bool
}

func (d recordDestination) kind(stream *Stream) plan.Destination {
	if d.tombstones && stream.object.ID != nil && !stream.Stateless {
		return plan.RecordsAndTombstones
	}
	return plan.Records
}

func (recordDestination) inspect(_ context.Context, _ *Engine, streams []*Stream) ([]plan.Table, error) {
	return make([]plan.Table, len(streams)), nil
}

func (recordDestination) acknowledge(context.Context, *Stream, plan.Table, plan.State) error {
	return nil
}

func (d recordDestination) holdsKeyedRows(_ context.Context, stream *Stream) (bool, error) {
	return d.kind(stream).TracksDeletes() && !stream.State.Through.IsZero(), nil
}

func (d recordDestination) open(ctx context.Context, from *source, options Options) (openStream, error) {
	writer, err := d.sink.Open(ctx, from.stream.table)
	if err != nil {
		return openStream{}, err
	}
	out := newOutput(from.stream, writer, options)
	rowWriter := rowWriter{source: from, output: out}
	read := rowRead{rowWriter}
	byKind := map[plan.Kind]step{
		plan.Whole:          read,
		plan.Changes:        read,
		plan.Gaps:           read,
		plan.DeleteLogStart: deleteLogStart{from},
		plan.DeleteLog:      tombstoneLog{rows: rowWriter, judge: newJudge(from, everyRowLive{}, false)},
		plan.Undeletes:      undeletes{rowWriter},
	}
	return openStream{output: out, byKind: byKind, close: func() {}}, nil
}

func (recordDestination) liveRows(context.Context, *Stream) (int64, error) { return 0, nil }

func (recordDestination) flush(context.Context) error { return nil }

// tableDestination keeps a table for each stream.
type tableDestination struct{ mirror rows.Mirror }

func (tableDestination) kind(stream *Stream) plan.Destination {
	if stream.object.ID == nil {
		return plan.ReplacedTable
	}
	return plan.KeyedTable
}

func (d tableDestination) inspect(ctx context.Context, e *Engine, streams []*Stream) ([]plan.Table, error) {
	var asked []rows.Table
	var positions []int
	var columns []map[string]string
	for i, stream := range streams {
		if stream.Err != nil {
			continue
		}
		// Stale columns are asked about too, since one that the user has dropped is no longer a doubt.
		stale := plan.StaleColumns(stream.State, e.goal(d.kind(stream), stream))
		table := stream.table
		table.Columns = slices.Clip(table.Columns)
		byField := map[string]string{}
		for _, field := range slices.Sorted(maps.Keys(stale)) {
			table.Columns = append(table.Columns, rows.Column{Name: stale[field]})
			byField[field] = stale[field]
		}
		for _, column := range stream.object.Columns {
			byField[column.Field.Name] = column.Name
		}
		asked = append(asked, table)
		positions = append(positions, i)
		columns = append(columns, byField)
	}
	stored, err := d.mirror.Inspect(ctx, asked)
	if err != nil {
		return nil, err
	}
	tables := make([]plan.Table, len(streams))
	for k, i := range positions {
		streams[i].Err = stored[k].Refusal
		tables[i] = tableFacts(stored[k], columns[k])
	}
	return tables, nil
}

// tableFacts turns a mirror's answer about columns into one about fields.
func tableFacts(stored rows.Stored, columnOfField map[string]string) plan.Table {
	table := plan.Table{Exists: stored.Exists, RowsAltered: stored.RowsAltered, UnreadColumns: stored.Undeclared}
	intact := map[string]bool{}
	for _, column := range stored.Columns {
		intact[strings.ToLower(column)] = true
	}
	for _, field := range slices.Sorted(maps.Keys(columnOfField)) {
		if stored.Exists && !intact[strings.ToLower(columnOfField[field])] {
			table.AbsentFields = append(table.AbsentFields, field)
		}
	}
	return table
}

func (d tableDestination) acknowledge(ctx context.Context, stream *Stream, stored plan.Table, state plan.State) error {
	if !stored.Changed(stream.State) {
		return nil
	}
	if err := d.mirror.Acknowledge(ctx, stream.table, state.JSON()); err != nil {
		return err
	}
	stream.State = state
	return nil
}

func (d tableDestination) holdsKeyedRows(ctx context.Context, stream *Stream) (bool, error) {
	if stream.State.CurrentAt.IsZero() {
		return false, nil
	}
	reader, err := d.mirror.Reader(stream.table)
	if err != nil {
		return false, err
	}
	live, deleted, err := reader.Count(ctx)
	return live+deleted > 0, err
}

func (d tableDestination) liveRows(ctx context.Context, stream *Stream) (int64, error) {
	reader, err := d.mirror.Reader(stream.table)
	if err != nil {
		return 0, err
	}
	live, _, err := reader.Count(ctx)
	return live, err
}

func (d tableDestination) open(ctx context.Context, from *source, options Options) (openStream, error) {
	table, err := d.openTable(ctx, from, options)
	if err != nil {
		return openStream{}, err
	}
	read := rowRead{table.rows}
	fields := fieldRead{source: from, output: table.rows.output, copy: table.copy}
	sweep := &sweep{table: table, allowMassDelete: options.AllowMassDelete, database: d.mirror.Path()}
	byKind := map[plan.Kind]step{
		plan.Whole:          listingRead{read: read, sweep: sweep},
		plan.Changes:        read,
		plan.Gaps:           read,
		plan.Backfill:       fields,
		plan.Formulas:       fields,
		plan.FormulaSample:  formulaSample{fields},
		plan.FilterExits:    filterExits{table},
		plan.DeleteLogStart: deleteLogStart{from},
		plan.DeleteLog:      deleteLog{table},
		plan.Undeletes:      undeletes{table.rows},
		plan.Sweep:          sweep,
	}
	return openStream{output: table.rows.output, byKind: byKind, close: sweep.close}, nil
}

func (d tableDestination) openTable(ctx context.Context, from *source, options Options) (openTable, error) {
	copy, err := d.mirror.OpenCopy(ctx, from.stream.table)
	if err != nil {
		return openTable{}, err
	}
	judge := newJudge(from, copy, from.config.HardDelete)
	writer := rowWriter{source: from, output: newOutput(from.stream, copy, options)}
	if from.selection.SkipDeleted && from.object.ID != nil {
		writer.binJudge = &judge
	}
	return openTable{copy: copy, rows: writer, judge: judge}, nil
}

func (d tableDestination) flush(ctx context.Context) error { return d.mirror.Flush(ctx) }

// openTable is a mirror's table, ready to be written and to have rows deleted.
type openTable struct {
	copy  rows.Copy
	rows  rowWriter
	judge judge
}

// deleteIfGone deletes those of the suspects that the judge finds gone.
func (t openTable) deleteIfGone(ctx context.Context, suspects []suspect) (plan.Outcome, error) {
	rulings, err := t.judge.rule(ctx, suspects)
	if err != nil {
		return plan.Outcome{}, err
	}
	return plan.Outcome{Unstamped: unstamped(rulings)}, t.rows.output.delete(ctx, rulings)
}
