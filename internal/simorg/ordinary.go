package simorg

import (
	"slices"
	"strings"
)

const (
	// largestLimit is the highest LIMIT that an object which demands one takes.
	largestLimit = 1000
	// subscriptionsChecked is how many rows of EntitySubscription a query looks at for an ordinary user.
	subscriptionsChecked = 500
)

// OrdinaryUser takes View All Data and Query All Files from the user. Pass it to
// [New] or [Org.Configure]. The restrictions follow an object's name, so
// Object{Name: "FeedItem"} is enough to meet them.
func OrdinaryUser(s *Settings) {
	s.NoViewAllData = true
	s.NoQueryAllFiles = true
}

// restriction is a refusal that only its message tells from a query with a mistake.
func (b *binder) restriction(format string, args ...any) *apiError {
	if b.org.settings.Japanese {
		return malformed("実装の制限: %s に対するこのクエリは許可されていません。", b.table.Name)
	}
	return malformed("Implementation restriction: "+format, args...)
}

// checkPermissions refuses what only a user with View All Data may ask.
func (b *binder) checkPermissions(q *query) *apiError {
	if !b.org.settings.NoViewAllData {
		return nil
	}
	name := q.table.Name
	_, byID := q.filter.fixed(idField)
	_, byParent := q.filter.fixed("ParentId")
	_, byPost := q.filter.fixed("FeedEntityId")
	needsLimit := q.table.NeedsLimit || name == "TopicAssignment" || name == "EntitySubscription" || strings.HasSuffix(name, "Feed") && !byParent
	switch {
	case name == "FeedItem" && !byID:
		return b.restriction("FeedItem requires a filter by Id")
	case name == "FeedComment":
		return b.restriction("directly querying FeedComment is only supported for admin users")
	case (name == "FeedRevision" || name == "FeedAttachment") && !byPost:
		return b.restriction("%s requires a filter by FeedEntityId", name)
	case needsLimit && (q.limit < 0 || q.limit > largestLimit):
		return b.restriction("%s only allows security evaluation for non-admin users when LIMIT is specified and at most %d", name, largestLimit)
	}
	return nil
}

// withoutUnseen drops the rows that a query leaves out with no error.
func (o *Org) withoutUnseen(q *query, positions []int) []int {
	t := q.table
	switch {
	case t.Name == "EntitySubscription" && o.settings.NoViewAllData:
		return positions[:min(len(positions), subscriptionsChecked)]
	case (t.Name == "ContentDocument" || t.Name == "ContentVersion") && o.settings.NoQueryAllFiles:
		owner := t.byName["ownerid"]
		return slices.DeleteFunc(positions, func(position int) bool { return owner != nil && t.row(position).cell(owner) != UserID })
	case t.RowCap > 0 && !q.aggregates():
		return positions[:min(len(positions), t.RowCap)]
	}
	return positions
}
