package doctor

import (
	"context"
	"slices"
	"strings"

	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// mirroredRows is how many rows of an object are compared with their parents.
const mirroredRows = 50

// mirror is a standard field that shows a field of its row's parent.
type mirror struct {
	object, field string
	parent        schema.ParentField
}

func (m mirror) name() string { return m.object + "." + m.field }

// mirrorTally counts the rows of a mirror that were compared with their parents.
type mirrorTally struct {
	mirror
	compared, differing int
	// parentEditedLater counts the equal rows whose parent has the later stamp.
	parentEditedLater int
}

// testDerivedFields compares a mirror of each of a few objects with its parent, in two calls.
func testDerivedFields(ctx context.Context, org *org, subjects []*object) Assumption {
	mirrors := mirrorsOf(subjects)
	var paths []string
	for _, m := range mirrors {
		// The rows that have gone longest without an edit are the likeliest to have seen their parent change.
		paths = append(paths, org.live("SELECT %[1]s, %[2]s, %[3]s FROM %[4]s WHERE %[2]s != null ORDER BY %[3]s LIMIT %[5]d",
			m.field, m.parent.Reference, stampField, m.object, mirroredRows))
	}
	var children [][]row
	var parentPaths []string
	for i, answer := range org.getAll(ctx, paths) {
		// A refused query leaves no row to compare, which the result then says.
		found, _ := pageOf(answer)
		children = append(children, found.Records)
		parent := mirrors[i].parent
		parentPaths = append(parentPaths, org.live("SELECT Id, %s, %s FROM %s WHERE %s",
			parent.Field, stampField, parent.Object, salesforce.In("Id", texts(found.Records, parent.Reference))))
	}
	var tallies []mirrorTally
	for i, answer := range org.getAll(ctx, parentPaths) {
		parents, _ := pageOf(answer)
		tallies = append(tallies, tallyMirror(mirrors[i], children[i], parents.Records))
	}
	return judgeMirrors(tallies)
}

// mirrorsOf returns the first mirror of each object that has one, as many as one call can ask for.
func mirrorsOf(subjects []*object) []mirror {
	var mirrors []mirror
	for _, subject := range subjects {
		derived := schema.DerivedFields(subject.Name)
		i := slices.IndexFunc(derived, func(field schema.DerivedField) bool {
			return len(field.Mirrors) > 0 && subject.mayRead(field.Name) && subject.mayRead(field.Mirrors[0].Reference)
		})
		if i >= 0 && len(mirrors) < salesforce.MaxQueriesInOneCall {
			mirrors = append(mirrors, mirror{subject.Name, derived[i].Name, derived[i].Mirrors[0]})
		}
	}
	return mirrors
}

func tallyMirror(m mirror, children, parents []row) mirrorTally {
	tally := mirrorTally{mirror: m}
	parentIDs := texts(parents, "Id")
	for _, child := range children {
		i := slices.Index(parentIDs, child.text(m.parent.Reference))
		if i < 0 {
			continue
		}
		value := child.raw(m.field)
		tally.compared++
		if value != parents[i].raw(m.parent.Field) {
			tally.differing++
		} else if value != "null" && parents[i].time(stampField).After(child.time(stampField)) {
			tally.parentEditedLater++
		}
	}
	return tally
}

func judgeMirrors(tallies []mirrorTally) Assumption {
	claim := claim{"derived_fields_move_no_stamp", "A standard field that shows a parent's value follows it without moving its own row's SystemModstamp."}
	var following []string
	compared := 0
	for _, tally := range tallies {
		if tally.differing > 0 {
			return claim.fails("%s differs from %s.%s in %d of %s",
				tally.name(), tally.parent.Object, tally.parent.Field, tally.differing, counted(tally.compared, "row"))
		}
		if tally.parentEditedLater > 0 {
			following = append(following, tally.name())
		}
		compared += tally.compared
	}
	switch {
	case compared == 0:
		return claim.untested("no row with such a field and a parent was found")
	case len(following) == 0:
		return claim.untested("the values are equal, but no parent was edited after its child")
	}
	return claim.holds("rows that are older than their parent's last edit have its value, in %s", strings.Join(following, ", "))
}
