package engine

import (
	"cmp"
	"context"
	"slices"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

const (
	// MaxListed is how many differences of each kind a Verdict lists. All are counted.
	MaxListed = 1000
	// verifiers is fewer than workers, as each comparison takes memory in the mirror.
	verifiers = 8
)

// Check is how far a verification goes.
type Check struct{ Deep, Repair bool }

// Verdict is how one stream's table compares with the org.
type Verdict struct {
	// Counts and Listed hold the differences that no sync is bound to mend.
	Counts map[rows.Mismatch]int64
	Listed map[rows.Mismatch][]rows.Difference
	// Pending counts the rows that changed since the last sync.
	Pending int64
	// PendingFields lists the fields that the next sync will fill in.
	PendingFields []string
	// State is the part of the stored state that still holds, with today's doubts.
	State plan.State
	// Repaired counts only if the stream has no Err.
	Repaired bool
}

// Differs reports whether the table was found wrong.
func (v *Verdict) Differs() bool {
	return v.Counts[rows.Missing]+v.Counts[rows.Stale]+v.Counts[rows.Leftover] > 0
}

func (v *Verdict) add(kind rows.Mismatch, difference rows.Difference, pending bool) {
	if pending {
		v.Pending++
		return
	}
	v.Counts[kind]++
	if len(v.Listed[kind]) < MaxListed {
		v.Listed[kind] = append(v.Listed[kind], difference)
	}
}

// Verify compares the described streams with a mirror, and returns a Verdict
// for each unless it could not begin. Without Check.Repair it writes nothing.
func (e *Engine) Verify(ctx context.Context, mirror rows.Mirror, streams []*Stream, check Check, options Options) ([]Verdict, error) {
	to := tableDestination{mirror: mirror}
	tables, err := to.inspect(ctx, e, streams)
	if err != nil {
		return nil, err
	}
	verdicts := make([]Verdict, len(streams))
	pool := e.newPool(ctx, verifiers, options)
	for i, stream := range streams {
		verdicts[i] = Verdict{Counts: map[rows.Mismatch]int64{}, Listed: map[rows.Mismatch][]rows.Difference{}, State: stream.State}
		pool.start(ctx, stream, &verification{engine: e, to: to, stream: stream, stored: tables[i], check: check, options: options, verdict: &verdicts[i]})
	}
	if err := pool.finish(ctx, to.flush); err != nil {
		return verdicts, err
	}
	return verdicts, e.conclude(ctx, streams)
}

// verification compares one table with the org, and repairs it if that is asked for.
type verification struct {
	engine  *Engine
	to      tableDestination
	stream  *Stream
	stored  plan.Table
	check   Check
	options Options
	verdict *Verdict
	// committed waits for what a repair has written. It is nil until one has begun.
	committed func(context.Context) error
}

func (v *verification) work(ctx context.Context) error {
	synced := v.stream.State
	if synced.Through.IsZero() || !v.stored.Exists {
		return fault.Configf("the file holds no finished load of it").Fix("Run sync first.")
	}
	planned := plan.NewRepair(synced, v.stored, v.engine.goal(v.to.kind(v.stream), v.stream))
	v.verdict.State = planned.Before
	object, table := v.stream.object, v.stream.table
	v.leaveOutUnsynced(planned.After)
	from := v.engine.newSource(v.stream)
	reader, err := v.to.mirror.Reader(v.stream.table)
	if err != nil {
		return err
	}
	compared, err := compare(ctx, from, reader, v.comparedColumns(from, planned.Lost))
	if err != nil {
		return err
	}
	defer compared.close()
	recent := &recentChanges{source: from, state: synced}
	if from.object.ID == nil {
		tally := compared.tally
		v.verdict.Counts = map[rows.Mismatch]int64{rows.Missing: tally.Missing, rows.Stale: tally.Stale, rows.Leftover: tally.Leftover}
	} else if err := recent.sort(ctx, compared, newJudge(from, reader, from.config.HardDelete), v.verdict); err != nil {
		return err
	}
	if !v.check.Repair || !v.verdict.Differs() {
		return nil
	}
	if object.ID == nil {
		v.stream.object = object
		v.stream.table = table
		err = v.replace(ctx)
	} else {
		err = v.repair(ctx, planned, compared, recent)
	}
	v.verdict.Repaired = err == nil
	return err
}

func (v *verification) commit(ctx context.Context) error {
	if v.committed == nil {
		return nil
	}
	return v.committed(ctx)
}

// leaveOutUnsynced drops the columns that no sync has filled yet. A column that
// was filled and then lost stays in, since it is a difference.
func (v *verification) leaveOutUnsynced(filled plan.State) {
	object := *v.stream.object
	definitions := object.Definitions()
	object.Columns = slices.DeleteFunc(slices.Clone(object.Columns), func(column schema.Column) bool {
		name := column.Field.Name
		unsynced := filled.Fields[name] != definitions[name] && column.Field != object.ID
		if unsynced {
			v.verdict.PendingFields = append(v.verdict.PendingFields, name)
		}
		return unsynced
	})
	table := object.Table(v.stream.table.Stream, v.stream.table.Name)
	// A stamp that cannot be filtered on still tells what is pending.
	table.Cursor = cmp.Or(table.Cursor, object.NameOf(object.Stamp))
	v.stream.object = &object
	v.stream.table = table
}

func (v *verification) comparedColumns(from *source, lost []string) []schema.Column {
	object := from.object
	if object.ID == nil {
		return object.Columns
	}
	stamps := []*salesforce.Field{object.Cursor, object.Stamp, object.IsDeleted}
	return object.KeyAnd(func(field *salesforce.Field) bool {
		deep := v.check.Deep && !object.LeavesUnrefreshed(field)
		return deep || object.Cursor == nil || slices.Contains(stamps, field) || slices.Contains(lost, field.Name)
	})
}

// replace mends a table without a key in the only way there is: as a sync does.
func (v *verification) replace(ctx context.Context) error {
	run := newObjectRun(v.engine, v.to, v.stream, v.stored, v.options)
	v.committed = run.commit
	return run.work(ctx)
}

// repair mends the differences that are not pending. It first saves a state
// that allows for rows written under today's settings and fields.
func (v *verification) repair(ctx context.Context, planned plan.Repair, compared *comparison, recent *recentChanges) error {
	if err := v.to.mirror.Acknowledge(ctx, v.stream.table, planned.Before.JSON()); err != nil {
		return err
	}
	table, err := v.to.openTable(ctx, recent.source, v.options)
	if err != nil {
		return err
	}
	v.committed = table.copy.Wait
	wrong := v.verdict.Counts[rows.Missing] + v.verdict.Counts[rows.Stale]
	if err := compared.readDiffering(ctx, table.rows, wrong, func(d rows.Difference) bool { return !recent.changed(d) }); err != nil {
		return err
	}
	outcome, err := compared.deleteLeftovers(ctx, table, v.options.AllowMassDelete, func(row leftover) bool { return !recent.deleted(row) })
	if err != nil {
		return err
	}
	if outcome.Refused != nil {
		v.verdict.State = planned.AfterRefusing(*outcome.Refused)
		return cmp.Or(table.rows.output.complete(ctx, v.verdict.State), MassDeleteError(*outcome.Refused))
	}
	v.verdict.State = planned.After
	return table.rows.output.complete(ctx, v.verdict.State)
}
