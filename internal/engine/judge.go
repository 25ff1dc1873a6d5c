package engine

import (
	"cmp"
	"context"
	"time"

	"source-salesforce/internal/reconcile"
	"source-salesforce/internal/rows"
)

// stampSlack is how far a restamped row's cursor may lie before the time that the log gives its delete.
const stampSlack = 5 * time.Second

// suspect is a row that may be gone.
type suspect struct {
	id     string
	signal reconcile.Signal
	// at is the time of the delete, or zero if nothing has dated it.
	at time.Time
}

func suspectAll(ids []string, signal reconcile.Signal) []suspect {
	suspects := make([]suspect, len(ids))
	for i, id := range ids {
		suspects[i] = suspect{id: id, signal: signal}
	}
	return suspects
}

// ruling is the decision on a suspect, with what the org answered if it was asked.
type ruling struct {
	suspect
	answer
	reconcile.Decision
}

// liveRows is the part of a rows.Reader that a judge needs.
type liveRows interface {
	Live(ctx context.Context, ids []string, timeColumn string) ([]rows.LiveRow, error)
}

// everyRowLive stands in for a destination that cannot tell which rows it has.
type everyRowLive struct{}

func (everyRowLive) Live(_ context.Context, ids []string, _ string) ([]rows.LiveRow, error) {
	live := make([]rows.LiveRow, len(ids))
	for i, id := range ids {
		live[i].ID = id
	}
	return live, nil
}

// judge gathers the evidence about suspects, from the table and from the org,
// and has reconcile.Decide rule on it. It decides nothing itself.
type judge struct {
	source *source
	stored liveRows
	policy reconcile.Policy
	// ageColumn tells how old a stored row is. It is empty if no row expires.
	ageColumn string
}

func newJudge(from *source, stored liveRows, hardDelete bool) judge {
	object, selection := from.object, from.selection
	j := judge{source: from, stored: stored}
	j.policy = reconcile.Policy{
		Now:         from.org.Start,
		Retention:   object.Retention(),
		HardDelete:  hardDelete,
		CanLookUp:   object.ByID,
		Filtered:    selection.HasRowFilter() || selection.SkipDeleted,
		DateLimited: !selection.Start.IsZero() || !selection.End.IsZero(),
	}
	if j.policy.Retention.MaxAge > 0 {
		j.ageColumn = cmp.Or(object.NameOf(object.Created), object.NameOf(object.Stamp), object.NameOf(object.Cursor))
	}
	return j
}

// rule returns a ruling for each suspect that is live in the table.
func (j judge) rule(ctx context.Context, suspects []suspect) ([]ruling, error) {
	if len(suspects) == 0 {
		return nil, nil
	}
	ids := make([]string, len(suspects))
	byID := make(map[string]suspect, len(suspects))
	for i, s := range suspects {
		ids[i] = s.id
		byID[s.id] = s
	}
	live, err := j.stored.Live(ctx, ids, j.ageColumn)
	if err != nil {
		return nil, err
	}
	rulings := make([]ruling, len(live))
	var ask []string
	for i, row := range live {
		rulings[i] = j.decide(byID[row.ID], row.Time, answer{})
		if rulings[i].Action == reconcile.Ask {
			ask = append(ask, row.ID)
		}
	}
	answers, err := j.source.lookUp(ctx, ask)
	if err != nil {
		return nil, err
	}
	for i, row := range live {
		if rulings[i].Action == reconcile.Ask {
			rulings[i] = j.decide(byID[row.ID], row.Time, answers[row.ID])
		}
	}
	return rulings, nil
}

func (j judge) decide(s suspect, createdAt time.Time, asked answer) ruling {
	if s.at.IsZero() {
		s.at = j.source.org.Client.Clock()
	}
	evidence := reconcile.Evidence{Signal: s.signal, Lookup: asked.lookup, CreatedAt: createdAt}
	return ruling{suspect: s, answer: asked, Decision: reconcile.Decide(evidence, j.policy)}
}

func tombstones(rulings []ruling) []rows.Tombstone {
	var gone []rows.Tombstone
	for _, r := range rulings {
		if r.Deletes() {
			gone = append(gone, rows.Tombstone{ID: r.id, At: r.at, By: r.By, Remove: r.Action == reconcile.Remove})
		}
	}
	return gone
}

// unstamped lists the rows that went to the recycle bin without moving their
// cursor, as a child that is deleted with its parent may.
func unstamped(rulings []ruling) []string {
	var ids []string
	for _, r := range rulings {
		if r.lookup == reconcile.InRecycleBin && r.hasCursor && r.stamp.Before(r.at.Add(-stampSlack)) {
			ids = append(ids, r.id)
		}
	}
	return ids
}
