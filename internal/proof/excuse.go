package proof

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/store"
)

const (
	// sampleRows is what one short query asks for.
	sampleRows = 200
	// maxParentAge is how recently a parent that is not part of the run must have been synced.
	maxParentAge = time.Hour
)

// excuses reports whether the settings let proved formulas leave the read of whole
// columns. Past an end_date, the parents change and their tables do not.
func excuses(cfg *config.Source) bool { return !cfg.ScanAllFormulas && cfg.EndDate.IsZero() }

// excuse tells the plan which fields need no read of their whole column.
func excuse(ctx context.Context, run *local.Run) error {
	if run.File == nil || !excuses(run.Config) {
		return nil
	}
	inRun := map[string]bool{}
	for _, stream := range run.Streams {
		inRun[strings.ToLower(stream.Name)] = stream.Err == nil
	}
	return run.File.Work(ctx, func(bench *store.Workbench) error {
		noted, stored := readLedger(bench), storedObjects(bench)
		isStale := func(parent string) bool {
			name := strings.ToLower(parent)
			return !inRun[name] && (stored(name) == nil || run.Engine.Start().Sub(stored(name).State.Through) > maxParentAge)
		}
		for _, stream := range run.Streams {
			e := noted.Objects[strings.ToLower(stream.Name)]
			if e == nil || stream.Err != nil || !stream.Object().ByID {
				continue
			}
			var fresh []string
			for field, r := range e.Formulas {
				if r.excusable() && !slices.ContainsFunc(r.Parents, isStale) {
					fresh = append(fresh, field)
				}
			}
			stream.Proof.Fields = spared(stream.Object(), fresh)
			if len(stream.Proof.Fields) > 0 && run.Engine.Start().Sub(stream.State.FormulasAt) >= run.Config.FormulaRefreshInterval {
				stream.Proof.Sample = sample(bench, stream)
			}
		}
		return nil
	})
}

// spared returns the derived fields that need no read while those named are kept fresh.
func spared(object *schema.Object, fresh []string) []string {
	scanned := object.DerivedBeside(fresh)
	return slices.DeleteFunc(object.Derived(), func(field string) bool { return slices.Contains(scanned, field) })
}

// sample picks other rows each time. A table that somebody has damaged gives none, and is read again anyway.
func sample(bench *store.Workbench, stream *engine.Stream) (ids []string) {
	key := stream.Table().Key[0]
	table := bench.Table(stream.Table().Name)
	if table == nil || table.Column(key) == nil || table.Column("_deleted_at") == nil {
		return nil
	}
	var id string
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %[1]s IS NOT NULL ORDER BY random() LIMIT %[3]d", store.Ident(key), liveRows(table.Name), sampleRows)
	bench.Each(query, []any{&id}, func() { ids = append(ids, id) })
	return ids
}

// callsSaved is what reading every derived field of an object would cost, less the sample and the fields that are still read.
func callsSaved(run *local.Run, s *subject) int64 {
	var fresh []string
	var live int64
	for _, c := range s.claims {
		if c.excusable() && excuses(run.Config) {
			fresh = append(fresh, c.field.Name)
			live = max(live, c.Checked)
		}
	}
	object := s.stream.Object()
	const sampleCalls = 1
	return max(run.Engine.RefreshCalls(s.stream, object.Derived(), live)-run.Engine.RefreshCalls(s.stream, object.DerivedBeside(fresh), live)-sampleCalls, 0)
}
