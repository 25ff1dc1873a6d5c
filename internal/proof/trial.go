package proof

import (
	"context"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/local"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

// trial brings one object's formulas level with the file.
type trial struct {
	*subject
	run *local.Run
	day string

	live  int64
	found map[*claim]*finding
}

func (t *trial) work(ctx context.Context, action func(*store.Workbench)) error {
	return t.run.File.Work(ctx, func(bench *store.Workbench) error {
		action(bench)
		return nil
	})
}

func (t *trial) do(ctx context.Context) error {
	due := t.due()
	if err := t.compare(ctx, due); err != nil {
		return err
	}
	var few, many, probed []*claim
	for _, c := range standing(due) {
		found := t.found[c]
		switch byClock := t.clockMoved(c); {
		case found.outstanding == 0:
			continue
		case tooMany(found.outstanding, t.live, byClock):
			found.behind = true
			found.byClock = byClock
			many = append(many, c)
		default:
			few = append(few, c)
		}
		if t.needsProbe(c) {
			probed = append(probed, c)
		}
	}
	if err := t.reread(ctx, probed, maxWitnesses); err != nil {
		return err
	}
	if err := t.reread(ctx, standing(few), engine.MaxReadByID); err != nil {
		return err
	}
	if err := t.readColumns(ctx, many); err != nil {
		return err
	}
	for c, found := range t.found {
		if c.inView() {
			c.record = c.after(*found)
			c.Interval = t.stream.State.FormulasAt
		}
	}
	return nil
}

// standing returns the claims that are neither refuted nor unsupported.
func standing(claims []*claim) []*claim {
	return slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return !c.inView() })
}

func fieldsOf(claims []*claim) []string {
	names := make([]string, len(claims))
	for i, c := range claims {
		names[i] = c.field.Name
	}
	return names
}

// due returns the claims of which some rows have to be compared.
func (t *trial) due() (due []*claim) {
	t.found = map[*claim]*finding{}
	for _, c := range standing(t.claims) {
		scope := c.scopeIn(situation{
			tables:         c.revisions(func(t *table) *store.OwnTable { return t.Table }),
			interval:       t.stream.State.FormulasAt,
			dayChanged:     c.checked.ReadsClock && t.comparedOn != t.day,
			readsTimeOfDay: c.checked.ReadsTimeOfDay,
			mayReadColumn:  t.mayReadColumn(c),
		})
		c.skipped = scope != noRows && t.hasFailedParent(c)
		if scope != noRows && !c.skipped {
			t.found[c] = &finding{scope: scope}
			due = append(due, c)
		}
	}
	return due
}

func (t *trial) clockMoved(c *claim) bool {
	return c.checked.ReadsClock && (c.checked.ReadsTimeOfDay || t.comparedOn != t.day || c.Volatile)
}

// needsProbe reports that a few of a claim's many differences are settled first.
// That spares a wrong translation the rest, and proves one whose values age at once.
func (t *trial) needsProbe(c *claim) bool {
	found := t.found[c]
	if !found.behind {
		return c.Status != proved && found.outstanding > fetch.IDsPerQuery
	}
	// If the plan has just read the column, so many rows should not differ.
	justRead := !t.wasExcused(c) && !c.Interval.Equal(t.stream.State.FormulasAt)
	return c.Status != proved || justRead
}

// wasExcused reports that the plan left the claim's column unread.
func (t *trial) wasExcused(c *claim) bool {
	return slices.Contains(t.stream.Proof.Fields, c.field.Name) && !t.stream.HasReadColumn(c.field.Name)
}

func (t *trial) mayReadColumn(c *claim) bool {
	return t.wasExcused(c) && t.run.Engine.Start().Sub(c.ColumnReadAt) >= t.run.Config.FormulaRefreshInterval
}

// rowsOf returns the rows that a claim is compared on.
func (t *trial) rowsOf(c *claim) selection {
	rows := selection{table: c.tableOf(c.checked.Object), moment: t.run.Engine.Clock()}
	if t.found[c].scope == newRows {
		rows.after = c.Level.Newest
	}
	return rows
}

// compare counts the rows that differ. Claims that cover the same rows share one pass.
func (t *trial) compare(ctx context.Context, claims []*claim) error {
	if len(claims) == 0 {
		return nil
	}
	err := t.work(ctx, func(bench *store.Workbench) {
		t.live = countLive(bench, t.table.Name)
		passes := map[int64][]*claim{}
		for _, c := range claims {
			since := t.rowsOf(c).after.UnixMicro()
			passes[since] = append(passes[since], c)
		}
		for _, pass := range passes {
			rows := t.rowsOf(pass[0])
			for i, count := range rows.countDiffering(bench, pass) {
				c := pass[i]
				t.found[c].live = t.live
				t.found[c].outstanding = count
				c.Orphans = c.Orphans && !rows.after.IsZero() || rows.hasOrphans(bench, c)
			}
		}
	})
	if !store.IsQueryFailure(err) {
		return err
	}
	// One formula that DuckDB cannot run stops neither the others nor the sync.
	if len(claims) == 1 {
		claims[0].Status = unsupported
		claims[0].Reason = "DuckDB could not run its SQL"
		t.run.Log.Warnf("%s: DuckDB could not run the SQL of %s, so its column is read at each interval: %v", t.stream.Name, claims[0].field.Name, salesforce.Reason(err))
		return nil
	}
	if err := t.compare(ctx, claims[:len(claims)/2]); err != nil {
		return err
	}
	return t.compare(ctx, claims[len(claims)/2:])
}

// reread reads by Id up to limit differing rows of each claim, and settles those that still differ.
func (t *trial) reread(ctx context.Context, claims []*claim, limit int64) error {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return t.found[c].outstanding == 0 })
	if len(claims) == 0 {
		return nil
	}
	differing := map[*claim][]string{}
	var ids []string
	err := t.work(ctx, func(bench *store.Workbench) {
		ids = nil
		for _, c := range claims {
			differing[c] = t.rowsOf(c).differing(bench, c, limit)
			ids = distinct(slices.Concat(ids, differing[c]))
		}
	})
	if err != nil {
		return err
	}
	t.run.Log.Infof("%s: reading %s again for the rows that differ (%d)", t.stream.Name, strings.Join(fieldsOf(claims), ", "), len(ids))
	began := t.run.Engine.Clock()
	if err := t.run.Engine.RefreshRows(ctx, t.run.File, t.stream, fieldsOf(claims), ids); err != nil {
		return err
	}
	witnesses := map[*claim][]witness{}
	left := map[*claim]int{}
	err = t.work(ctx, func(bench *store.Workbench) {
		for _, c := range claims {
			witnesses[c], left[c] = t.stillDiffering(bench, c, ids, began)
		}
	})
	if err != nil {
		return err
	}
	for _, c := range claims {
		t.found[c].outstanding = max(t.found[c].outstanding-int64(len(differing[c])), 0) + int64(left[c])
	}
	return t.settle(ctx, claims, witnesses)
}

// stillDiffering counts those of the rows, read since began, that differ, and returns some as witnesses.
func (t *trial) stillDiffering(bench *store.Workbench, c *claim, ids []string, began time.Time) ([]witness, int) {
	now := t.run.Engine.Clock()
	rows := selection{table: c.tableOf(c.checked.Object), ids: ids, moment: now}
	left := rows.differing(bench, c, int64(len(ids)))
	rows.ids = left[:min(len(left), maxWitnesses)]
	if len(left) > 0 && c.checked.ReadsClock {
		// Salesforce computed them at some moment of the read, and its clock shows whole seconds.
		during := rows
		during.moment = began.Add(-time.Second)
		during.until = now.Add(time.Second)
		rows.ids = during.differing(bench, c, maxWitnesses)
	}
	if len(rows.ids) == 0 {
		return nil, 0
	}
	return rows.witnesses(bench, c), len(left)
}

func (t *trial) settle(ctx context.Context, claims []*claim, witnesses map[*claim][]witness) error {
	org, err := t.compareInputs(ctx, witnesses)
	if err != nil {
		return err
	}
	for _, c := range claims {
		verdict, reason := judge(witnesses[c], org)
		t.found[c].unsettled = len(witnesses[c]) > 0
		if verdict != "" {
			c.Status = verdict
			c.Reason = reason
			c.Checked = max(c.Checked, t.live)
			t.run.Log.Infof("%s: %s is read in full at each interval, because %s", t.stream.Name, c.field.Name, reason)
		}
	}
	return nil
}

// readColumns reads in full the claims with too many differences, and those that should not have been excused.
func (t *trial) readColumns(ctx context.Context, many []*claim) error {
	var wanted []*claim
	for _, c := range t.claims {
		outcome := c.record
		if found := t.found[c]; found != nil && c.inView() {
			outcome = c.after(*found)
		}
		misjudged := !outcome.excusable() || t.hasStaleParent(c)
		if t.mayReadColumn(c) && (misjudged || slices.Contains(many, c)) || t.owesSweepItsRead(c) {
			wanted = append(wanted, c)
		}
		if t.swept && c.inView() && (!t.wasExcused(c) || slices.Contains(wanted, c)) {
			c.AllCheckedAt = t.run.Engine.Start().Truncate(time.Hour)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	t.run.Log.Infof("%s: refreshing %s", t.stream.Name, strings.Join(fieldsOf(wanted), ", "))
	if err := t.run.Engine.RefreshColumns(ctx, t.run.File, t.stream, fieldsOf(wanted)); err != nil {
		return err
	}
	for _, c := range wanted {
		c.ColumnReadAt = t.run.Engine.Start()
	}
	// What the read has brought is a check like any other.
	again := slices.DeleteFunc(standing(wanted), t.hasFailedParent)
	for _, c := range again {
		if t.found[c] == nil {
			t.found[c] = &finding{}
		}
		*t.found[c] = finding{scope: allRows, byClock: t.found[c].byClock}
	}
	if err := t.compare(ctx, again); err != nil {
		return err
	}
	return t.reread(ctx, standing(again), fetch.IDsPerQuery)
}

// owesSweepItsRead reports a sweep that the delete log called for too late for the plan to read the
// column. Where the log is refused that happens in every run, so one read in sweep_interval will do.
func (t *trial) owesSweepItsRead(c *claim) bool {
	interval := t.run.Config.SweepInterval
	return t.swept && t.wasExcused(c) && interval != config.Never && t.run.Engine.Start().Sub(c.AllCheckedAt) >= interval
}

// hasStaleParent reports a parent whose syncs have failed for a whole interval.
func (t *trial) hasStaleParent(c *claim) bool {
	return slices.ContainsFunc(c.Parents, func(parent string) bool {
		return t.run.Engine.Start().Sub(c.tableOf(parent).State.Through) >= t.run.Config.FormulaRefreshInterval
	})
}

// hasFailedParent reports a parent that this run could not sync. The claim is then not
// compared, since a difference would be settled by asking the org for that parent.
func (t *trial) hasFailedParent(c *claim) bool {
	return slices.ContainsFunc(t.run.Streams, func(stream *engine.Stream) bool {
		isStream := func(parent string) bool { return strings.EqualFold(parent, stream.Name) }
		return stream.Err != nil && slices.ContainsFunc(c.Parents, isStream)
	})
}
