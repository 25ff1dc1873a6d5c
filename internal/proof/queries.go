package proof

import (
	"fmt"
	"strings"
	"time"

	"source-salesforce/internal/formula"
	"source-salesforce/internal/store"
)

const (
	// momentColumn is added to the rows, and holds the time that the formulas take for now.
	momentColumn = store.ReservedPrefix + "_moment"
	// maxMoments bounds the times that one row is tried at.
	maxMoments = 1000
)

// selection is some of a table's live rows, at a moment on the server's clock.
type selection struct {
	table *table
	// after, unless it is zero, keeps the rows that were written later.
	after time.Time
	// ids, unless it is nil, keeps those rows.
	ids []string
	// With an until, each row comes once for each second from moment to that.
	moment, until time.Time
}

func (s selection) key() string { return formula.RowAlias + "." + store.Ident(s.table.key()) }

func (s selection) rows() string {
	var conditions []string
	if !s.after.IsZero() {
		conditions = append(conditions, "_synced_at > "+store.TimeLiteral(s.after))
	}
	if s.ids != nil {
		conditions = append(conditions, fmt.Sprintf("%s IN (SELECT unnest(string_split(%s, ',')))", store.Ident(s.table.key()), store.Literal(strings.Join(s.ids, ","))))
	}
	live := liveRows(s.table.Table.Name, conditions...)
	if s.until.IsZero() {
		return fmt.Sprintf("(SELECT *, %s AS %s FROM %s)", store.TimeLiteral(s.moment), momentColumn, live)
	}
	first, last := s.moment.Unix(), max(s.until.Unix(), s.moment.Unix())
	return fmt.Sprintf("(SELECT * FROM %s, (SELECT to_timestamp(unnest(generate_series(%d, %d, %d))) AS %s))", live, first, last, (last-first)/maxMoments+1, momentColumn)
}

// countDiffering compares all the claims in one pass, and returns how many rows differ for each.
func (s selection) countDiffering(bench *store.Workbench, claims []*claim) []int64 {
	matches := make([]*formula.Expr, len(claims))
	for i, c := range claims {
		matches[i] = c.checked.Matches
	}
	columns, from := formula.Render(s.rows(), matches...)
	counts := make([]int64, len(claims))
	targets := make([]any, len(claims))
	for i := range claims {
		columns[i] = "count(CASE WHEN NOT " + columns[i] + " THEN 1 END)"
		targets[i] = &counts[i]
	}
	bench.One("SELECT "+strings.Join(columns, ", ")+" FROM "+from, targets...)
	return counts
}

// differing returns, in a random order, up to limit rows whose stored value is not the claim's at any of the moments.
func (s selection) differing(bench *store.Workbench, c *claim, limit int64) (ids []string) {
	columns, from := formula.Render(s.rows(), c.checked.Matches)
	condition := "WHERE NOT " + columns[0]
	if !s.until.IsZero() {
		condition = "GROUP BY " + s.key() + " HAVING NOT bool_or(" + columns[0] + ")"
	}
	var id string
	query := fmt.Sprintf("SELECT %s FROM %s %s ORDER BY random() LIMIT %d", s.key(), from, condition, limit)
	bench.Each(query, []any{&id}, func() { ids = append(ids, id) })
	return ids
}

// joined is the rows with the claim's parents.
func (s selection) joined(c *claim) string {
	from := s.rows() + " AS " + formula.RowAlias
	for _, join := range c.checked.Joins {
		from += "\n" + join.SQL
	}
	return from
}

// parentSQL gives the Id by which a row names a parent, or NULL, and whether that parent is live in the file.
func parentSQL(c *claim, join *formula.Join) (id, stored string) {
	child := formula.RowAlias
	if join.From != nil {
		child = join.From.Alias
	}
	// A polymorphic reference may name a row of another object.
	prefix := store.Literal(c.tableOf(join.Object).stream.Object().KeyPrefix)
	id = fmt.Sprintf("CASE WHEN starts_with(%s.%s, %s) THEN %[1]s.%[2]s END", child, store.Ident(join.Reference.Column), prefix)
	return id, join.Alias + "." + store.Ident(join.Table.Key) + " IS NOT NULL"
}

// hasOrphans reports that some row names a parent which a filter may have kept out of the file.
func (s selection) hasOrphans(bench *store.Workbench, c *claim) (found bool) {
	var conditions []string
	for _, join := range c.checked.Joins {
		if c.tableOf(join.Object).isFiltered() {
			id, stored := parentSQL(c, join)
			conditions = append(conditions, fmt.Sprintf("%s IS NOT NULL AND NOT (%s)", id, stored))
		}
	}
	if len(conditions) > 0 {
		bench.One(fmt.Sprintf("SELECT EXISTS (FROM %s WHERE %s)", s.joined(c), strings.Join(conditions, " OR ")), &found)
	}
	return found
}

// witnesses returns each row with the parents that the claim reads for it.
func (s selection) witnesses(bench *store.Workbench, c *claim) (found []witness) {
	links := []link{{object: c.checked.Object, stored: true}}
	columns := []string{s.key(), "true"}
	for _, join := range c.checked.Joins {
		id, stored := parentSQL(c, join)
		links = append(links, link{object: join.Object})
		columns = append(columns, "coalesce("+id+", '')", stored)
	}
	var targets []any
	for i := range links {
		targets = append(targets, &links[i].id, &links[i].stored)
	}
	bench.Each("SELECT "+strings.Join(columns, ", ")+" FROM "+s.joined(c)+" ORDER BY 1", targets, func() {
		var row witness
		for _, next := range links {
			if next.id != "" {
				row = append(row, next)
			}
		}
		found = append(found, row)
	})
	return found
}

func countLive(bench *store.Workbench, table string) (live int64) {
	bench.One("SELECT count(*) FROM "+liveRows(table), &live)
	return live
}
