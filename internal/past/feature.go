package past

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

const featureName = "past"

// Feature keeps the macros current with every sync.
func Feature() local.Feature {
	// start is the server's time before the run under way read its first row.
	var start time.Time
	return local.Feature{
		Name: featureName,
		BeforeRows: func(ctx context.Context, run *local.Run) error {
			start = run.Client.Clock()
			return work(ctx, run, start, (*update).beforeRows)
		},
		AfterRows: func(ctx context.Context, run *local.Run) (local.Section, error) {
			return nil, work(ctx, run, start, (*update).afterRows)
		},
	}
}

// update is one attempt to bring the ledger and the macros level with a run.
type update struct {
	bench  *store.Workbench
	run    *local.Run
	start  time.Time
	ledger *ledger
	// objects holds those that have a history, and the two of the pipeline.
	objects []*local.StoredObject
}

func work(ctx context.Context, run *local.Run, start time.Time, step func(*update)) error {
	err := run.File.Work(ctx, func(bench *store.Workbench) error {
		u := &update{bench: bench, run: run, start: start, ledger: readLedger(bench)}
		u.objects = local.StoredObjects(bench, func(stream store.Stream) bool {
			return bench.HasHistory(stream.Table) || strings.EqualFold(stream.Stream, opportunityObject) || strings.EqualFold(stream.Stream, stageHistoryObject)
		})
		stored := u.ledger.text()
		step(u)
		u.save(stored)
		return nil
	})
	if err != nil {
		return fmt.Errorf("update the macros of the schema %s: %w", historySchema, err)
	}
	return nil
}

// object returns nil for one that has no table, or is of no interest here.
func (u *update) object(name string) *local.StoredObject {
	i := slices.IndexFunc(u.objects, func(object *local.StoredObject) bool { return strings.EqualFold(object.Name, name) })
	if i < 0 {
		return nil
	}
	return u.objects[i]
}

// beforeRows withdraws every claim that the run's rows would make false.
func (u *update) beforeRows() {
	histories := u.ledger.Histories
	maps.DeleteFunc(histories, func(table string, _ coverage) bool { return !u.bench.HasHistory(table) })
	for _, object := range u.objects {
		if _, listed := histories[object.Table.Name]; !listed && object.Table.History != nil {
			histories[object.Table.Name] = inferCoverage(u.bench, object, time.Until(u.start))
		}
	}
	for _, stream := range u.run.Streams {
		if stream.Object() == nil {
			continue
		}
		table := stream.Naming.Table
		covered, listed := histories[table]
		switch {
		case keepsHistory(stream) && !listed:
			// Without an entry, what a killed run leaves would pass for an earlier release's history.
			histories[table] = coverage{}
		case !keepsHistory(stream) && covered.isOpen():
			histories[table] = covered.closed(u.lastSync(stream))
		}
		if strings.EqualFold(stream.Name, stageHistoryObject) {
			u.ledger.Stages = u.ledger.Stages.before(stageSync{
				hardDelete:   u.run.Config.HardDelete,
				keepsHistory: keepsHistory(stream),
				hasTable:     u.bench.Table(table) != nil,
				hasHistory:   u.bench.HasHistory(table),
				start:        u.start,
			})
		}
	}
}

func keepsHistory(stream *engine.Stream) bool {
	return stream.Table().History && len(stream.Table().Key) > 0
}

// lastSync is the time up to which a stream's history has every change that syncs saw.
func (u *update) lastSync(stream *engine.Stream) time.Time {
	if stream.State.Through.IsZero() {
		return latestVersion(u.bench, stream.Naming.Table, "_valid_from <= "+store.TimeLiteral(u.start))
	}
	return stream.State.Through
}

// afterRows opens a period for each history that the run has brought level.
func (u *update) afterRows() {
	for _, stream := range u.run.Streams {
		object := u.object(stream.Name)
		if stream.Err != nil || !keepsHistory(stream) || object == nil || object.Table.History == nil {
			continue
		}
		if covered := u.ledger.Histories[object.Table.Name]; !covered.isOpen() {
			u.ledger.Histories[object.Table.Name] = covered.opened(completeSince(u.bench, object, u.start, u.run.Client.Clock()))
		}
	}
}

func (u *update) macros() []store.Companion {
	var macros []store.Companion
	stages, opportunities := u.object(stageHistoryObject), u.object(opportunityObject)
	hasPipeline := stages != nil || opportunities != nil
	if hasPipeline {
		macros = append(macros, pipelineMacro(stages, opportunities, u.ledger.Stages))
	}
	for _, table := range slices.Sorted(maps.Keys(u.ledger.Histories)) {
		wanted := tableMacro(table, u.ledger.Histories[table])
		if hasPipeline && strings.EqualFold(wanted.Name, pipelineName) {
			u.run.LogOnce.Warnf("The table %s has no macro, as %s.%s is that of the opportunities", table, historySchema, pipelineName)
		} else if u.bench.HasHistory(table) {
			macros = append(macros, wanted)
		}
	}
	return macros
}

// save commits the ledger with the macros that follow from it. stored is the ledger's text as it was read.
func (u *update) save(stored string) {
	upkeep := u.bench.Survey(featureName, u.macros())
	for _, clash := range upkeep.Clashes {
		// No row of the org is lost by it, so a file that had such a macro before keeps syncing.
		u.run.LogOnce.Warnf("%v", clash.Err)
	}
	write := func() {
		u.bench.Apply(upkeep)
		u.bench.SetSetting(ledgerKey, u.ledger.text())
	}
	switch {
	case upkeep.Due():
		u.bench.Define(write)
	case u.ledger.text() != stored:
		u.bench.Transaction(write)
	}
}
