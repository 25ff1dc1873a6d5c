package simorg

import (
	"maps"
	"slices"
)

// run returns the positions of a query's rows, in the order of the reply.
func (o *Org) run(q *query) []int {
	positions := o.withoutUnseen(q, q.match())
	// A workload's rows stay in Id order, so that its rendered pages can be used again.
	workload := q.table.generated > 0
	if !workload && !q.aggregates() {
		o.random.Shuffle(len(positions), func(i, j int) { positions[i], positions[j] = positions[j], positions[i] })
	}
	sorted := len(q.order) == 0 || (workload && q.sortBy[0].Name == idField && !q.order[0].descending)
	if !sorted {
		slices.SortFunc(positions, func(a, b int) int { return q.compareRows(q.table.row(a), q.table.row(b)) })
	}
	positions = positions[min(max(q.offset, 0), len(positions)):]
	if q.limit >= 0 && q.limit < len(positions) {
		return slices.Clone(positions[:q.limit])
	}
	return positions
}

func (q *query) compareRows(a, b rowRef) int {
	for i, c := range q.sortBy {
		x, y := a.cell(c), b.cell(c)
		if (x == "") != (y == "") {
			if (x == "") == q.order[i].nullsLast {
				return 1
			}
			return -1
		}
		order := c.compare(x, y)
		if q.order[i].descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// match returns the positions of the rows that pass the filter, ascending.
func (q *query) match() []int {
	t := q.table
	if t.derive != nil {
		t.derive(q.filter)
	}
	var positions []int
	consider := func(position int) {
		if r := t.row(position); r.visible(q.all) && q.filter.matches(r) {
			positions = append(positions, position)
		}
	}
	if ids, ok := q.filter.fixed(idField); ok && !t.PlaceholderID {
		for _, id := range ids {
			if position, found := t.find(id); found {
				consider(position)
			}
		}
		slices.Sort(positions)
		return slices.Compact(positions)
	}
	from := 0
	for _, edited := range slices.Sorted(maps.Keys(t.edited)) {
		positions = q.matchGenerated(positions, from, edited)
		consider(edited)
		from = edited + 1
	}
	positions = q.matchGenerated(positions, from, t.generated)
	for position := t.generated; position < t.size(); position++ {
		consider(position)
	}
	return positions
}

// matchGenerated halves a run of unedited rows until the filter has one answer
// for each piece, so a range of Ids or stamps costs no test for each row.
func (q *query) matchGenerated(positions []int, from, to int) []int {
	if from >= to {
		return positions
	}
	rows := &q.table.store
	passes, settled := q.filter.settles(rowRef{store: rows, position: from}, rowRef{store: rows, position: to - 1})
	if !settled {
		middle := (from + to) / 2
		return q.matchGenerated(q.matchGenerated(positions, from, middle), middle, to)
	}
	if passes {
		positions = slices.Grow(positions, to-from)
		for position := from; position < to; position++ {
			positions = append(positions, position)
		}
	}
	return positions
}
