package simorg

import (
	"slices"
	"time"
)

// Day is what [Org.PlayDay] did. No row is counted twice, and none of the stage history is.
type Day struct {
	Inserted, Updated int
	Deleted           int // still in the recycle bin
	Purged            int // only in the delete log
	Actions           []Action
	// Renamed is the new name of one of the updated accounts, which has contacts.
	Renamed string
}

// Action is one change that [Org.PlayDay] or a [Mutator] made.
type Action struct {
	// What is insert, update, delete, undelete, purge, late insert, late update,
	// late delete, commit, add field or widen field.
	What   string
	Object string
	ID     string // or the name of the field
}

// WorkDay is how far [Org.PlayDay] advances the clock.
const WorkDay = 8 * time.Hour

// PlayDay plays a day of sales work on the objects of [Org.DefineCRM]: deals
// move on, accounts change and one is renamed, new rows come, duplicates are deleted, and one
// contact is purged. To end at the real time, set the clock back by [WorkDay] first.
func (o *Org) PlayDay(seed uint64) Day {
	const rounds = 4
	var played Day
	d := new(dice(seed))
	accounts, contacts, sellers := o.Live(account), o.Live(contact), o.sellers()
	deals := slices.DeleteFunc(o.Live(opportunity), func(row Row) bool { return stageOf(row) >= stageWon })
	// each takes n rows out of a list, so that no row changes twice.
	each := func(n int, rows *[]Row, what, object string, count *int, act func(id string, row Row)) {
		for range min(n, len(*rows)) {
			i := d.below(len(*rows))
			row := (*rows)[i]
			*rows = slices.Delete(*rows, i, i+1)
			act(row[idField], row)
			*count++
			played.Actions = append(played.Actions, Action{what, object, row[idField]})
		}
	}
	insert := func(object string, values Values) Row {
		row, _ := o.Row(object, o.Insert(object, values))
		played.Inserted++
		played.Actions = append(played.Actions, Action{"insert", object, row[idField]})
		return row
	}
	o.Advance(WorkDay / 2)
	each(1, &contacts, "purge", contact, &played.Purged, func(id string, _ Row) { o.Purge(contact, id) })
	employer := slices.IndexFunc(accounts, func(row Row) bool { return row[idField] == contacts[0]["AccountId"] })
	each(1, &[]Row{accounts[employer]}, "update", account, &played.Updated, func(id string, row Row) {
		played.Renamed = row["Name"] + " Group"
		o.Update(account, id, Values{"Name": played.Renamed})
	})
	accounts = slices.Delete(accounts, employer, employer+1)
	for range rounds {
		each(10, &deals, "update", opportunity, &played.Updated, func(id string, row Row) {
			o.Update(opportunity, id, d.nextStage(row, o.Now()))
		})
		each(3, &accounts, "update", account, &played.Updated, func(id string, _ Row) {
			o.Update(account, id, Values{"Phone": d.phone(), "BillingStreet": d.street()})
		})
		prospect := insert(account, d.account(pick(d, sellers)[idField]))
		insert(contact, d.contact(prospect))
		insert(contact, d.contact(prospect))
		insert(opportunity, d.opportunity(prospect, o.Now()))
		each(2, &contacts, "delete", contact, &played.Deleted, func(id string, _ Row) { o.Delete(contact, id) })
		each(1, &deals, "delete", opportunity, &played.Deleted, func(id string, _ Row) { o.Delete(opportunity, id) })
		o.Advance(WorkDay / 2 / rounds)
	}
	return played
}
