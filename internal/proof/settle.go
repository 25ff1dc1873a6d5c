package proof

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxWitnesses bounds the rows of one formula whose inputs the org is asked for.
const maxWitnesses = 100

// witness is a row whose fresh value is not the SQL's, followed by the parents that the formula reads for it.
type witness []link

// link is one row that a formula reads.
type link struct {
	object, id string
	// stored is set if the row is live in the file.
	stored bool
}

// answers holds, by object in lower case, what engine.CompareRows returned.
type answers map[string]map[string]bool

// judge returns the status that the witnesses force, or "" if each has an input that is out of date.
//
// The inputs were stored before the value was read, and compared after it. So
// where they are the same, stamps and all, Salesforce computed the value from them.
func judge(witnesses []witness, org answers) (verdict status, reason string) {
	for _, w := range witnesses {
		current := true
		var lacking *link
		for _, row := range w {
			same, given := org[strings.ToLower(row.object)][row.id]
			if !given && !row.stored {
				lacking = &row
			} else {
				current = current && same
			}
		}
		switch {
		case current && lacking == nil:
			return mismatch, fmt.Sprintf("Salesforce gave another value for %s, whose inputs were current", w[0].id)
		case current && verdict == "":
			verdict = unsupported
			reason = fmt.Sprintf("it needs rows of %s that the file lacks, such as %s; widen that object's where, scope or dates, or the user's access", lacking.object, lacking.id)
		}
	}
	return verdict, reason
}

// compareInputs asks the org for what the claims read of their witnesses, with one query for each object.
func (t *trial) compareInputs(ctx context.Context, witnesses map[*claim][]witness) (answers, error) {
	type question struct {
		table       *table
		ids, fields []string
	}
	questions := map[string]*question{}
	about := func(c *claim, object string) *question {
		name := strings.ToLower(object)
		if questions[name] == nil {
			questions[name] = &question{table: c.tableOf(object)}
		}
		return questions[name]
	}
	for c, rows := range witnesses {
		for _, row := range slices.Concat(rows...) {
			q := about(c, row.object)
			q.ids = append(q.ids, row.id)
		}
		for _, input := range c.checked.Inputs {
			q := about(c, input.Object)
			q.fields = append(q.fields, input.Field.Name)
		}
	}
	org := answers{}
	for _, name := range slices.Sorted(maps.Keys(questions)) {
		q := questions[name]
		if len(q.ids) == 0 {
			continue
		}
		var err error
		if org[name], err = t.run.Engine.CompareRows(ctx, t.run.File, q.table.stream, q.fields, distinct(q.ids)); err != nil {
			return nil, err
		}
	}
	return org, nil
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
