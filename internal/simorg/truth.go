package simorg

import (
	"cmp"
	"slices"
)

// Live returns the rows that the user can see and that are not deleted, in Id order.
func (o *Org) Live(object string) []Row { return o.contents(object, false) }

// Binned returns the rows that the user can see in the recycle bin, in Id order.
func (o *Org) Binned(object string) []Row { return o.contents(object, true) }

// LiveIDs returns the Ids of [Org.Live], sorted.
func (o *Org) LiveIDs(object string) []string { return o.ids(object, false) }

// BinnedIDs returns the Ids of [Org.Binned], sorted.
func (o *Org) BinnedIDs(object string) []string { return o.ids(object, true) }

// Row returns one row, live, binned or hidden. It reports false for an unknown object or a row that is gone.
func (o *Org) Row(object, id string) (Row, bool) {
	defer o.lock()()
	t := o.visibleTable(object)
	if t == nil {
		return nil, false
	}
	position, ok := t.find(id)
	if !ok || (t.at(position) != nil && t.at(position).gone) {
		return nil, false
	}
	return t.truth(t.row(position)), true
}

func (o *Org) contents(object string, binned bool) []Row {
	defer o.lock()()
	t := o.table(object)
	var rows []Row
	for _, r := range t.sortedRows(binned) {
		rows = append(rows, t.truth(r))
	}
	return rows
}

func (o *Org) ids(object string, binned bool) []string {
	defer o.lock()()
	var ids []string
	for _, r := range o.table(object).sortedRows(binned) {
		ids = append(ids, r.id())
	}
	return ids
}

func (t *table) sortedRows(binned bool) []rowRef {
	var rows []rowRef
	for position := range t.size() {
		if r := t.row(position); r.visible(true) && binned == (r.record != nil && r.record.binned()) {
			rows = append(rows, r)
		}
	}
	slices.SortFunc(rows, func(a, b rowRef) int { return cmp.Compare(a.id(), b.id()) })
	return rows
}

func (t *table) truth(r rowRef) Row {
	row := make(Row, len(t.columns))
	for _, c := range t.columns {
		if !c.Hidden && c.class != classCompound {
			row[c.Name] = c.canonical(r.cell(c))
		}
	}
	return row
}
