package modeltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

const (
	day = 24 * time.Hour
	// binLife is how long the recycle bin and the delete log keep a delete.
	binLife = 15 * day
)

// kind is what sets one object apart from the others.
type kind struct {
	name string
	// system lists the fields that it has beside Id, Name and Tier.
	system []string
	// editable objects have rows that change, a formula and a field that comes and goes.
	editable bool
	logged   bool
	keyless  bool
	// life is the age at which the org expires a row, or zero.
	life time.Duration
}

var kinds = []kind{
	{name: "Widget__c", system: []string{"CreatedDate", "SystemModstamp", "IsDeleted"}, editable: true, logged: true},
	{name: "Gadget__c", system: []string{"CreatedDate", "SystemModstamp", "IsDeleted"}, editable: true, logged: true},
	{name: "AccountShare", system: []string{"LastModifiedDate"}, editable: true},
	{name: "AccountHistory", system: []string{"CreatedDate", "IsDeleted"}, logged: true, life: 560 * day},
	{name: "OpportunityHistory", system: []string{"CreatedDate", "SystemModstamp", "IsDeleted"}, logged: true},
	{name: "AsyncApexJob", system: []string{"CreatedDate"}, life: 7 * day},
	{name: "Setting__c", editable: true, logged: true},
	{name: "Ledger__x", editable: true, keyless: true},
}

// record is one row of the org, with all that has happened to it.
type record struct {
	id, name, tier   string
	mine             bool
	created, stamped time.Time
	// deleted is set for a row in the recycle bin, and stays set once it is purged.
	deleted time.Time
	purged  bool
	logged  bool
	hidden  bool
	expired bool

	// changedAt is the time of any change, and silentAt of one that left neither a stamp nor a log entry.
	changedAt, silentAt time.Time
	// syncedBeforeHiding is the object's last good sync at the time when the row was hidden.
	syncedBeforeHiding time.Time
}

func (r *record) visible() bool { return !r.purged && !r.hidden && !r.expired }
func (r *record) live() bool    { return r.visible() && r.deleted.IsZero() }

// object is one object of the org. Only its own stream touches it during a run.
type object struct {
	kind
	// spelling is the name in today's letter case.
	spelling string
	random   *rand.Rand
	records  []*record
	edits    int

	// extraType is the type of Extra__c, or "" while the user cannot see it.
	extraType string
	durableID bool
	// rate is what the formula reads from outside the row, and formula its text.
	rate, formula   int
	rateChangedAt   time.Time
	fieldsChangedAt time.Time
	logTrimmedAt    time.Time
	lastGoodSync    time.Time

	jobs   map[string][][]string
	faults faults
}

func (o *object) has(field string) bool { return slices.Contains(o.fieldNames(), field) }

func (o *object) fieldNames() []string {
	names := append([]string{"Id", "Name", "Tier"}, o.system...)
	if o.editable {
		names = append(names, "Score__c")
	}
	if o.extraType != "" {
		names = append(names, "Extra__c")
	}
	if o.durableID {
		names = append(names, "DurableId")
	}
	return names
}

func (o *object) describe() *salesforce.Describe {
	describe := &salesforce.Describe{Summary: salesforce.Summary{Name: o.spelling, Label: o.name, KeyPrefix: "a00", Replicateable: o.logged}}
	describe.Scopes = append(describe.Scopes, struct {
		Name string `json:"name"`
	}{"mine"})
	for _, name := range o.fieldNames() {
		field := salesforce.Field{Name: name, Label: name, Type: "string"}
		switch name {
		case "Id":
			field.Type = "id"
		case "CreatedDate", "SystemModstamp", "LastModifiedDate":
			field.Type = "datetime"
		case "IsDeleted":
			field.Type = "boolean"
		case "Extra__c":
			field.Type = o.extraType
		case "Score__c":
			field.Calculated = true
			field.Formula = fmt.Sprint("formula ", o.formula)
		}
		describe.Fields = append(describe.Fields, field)
	}
	return describe
}

// value is a field of a row as the API spells it.
func (o *object) value(r *record, field string) string {
	switch field {
	case "Id", "DurableId":
		return r.id
	case "Name":
		return r.name
	case "Tier":
		return r.tier
	case "IsDeleted":
		return fmt.Sprint(!r.deleted.IsZero())
	case "Extra__c":
		return o.extraType + " of " + r.name
	case "Score__c":
		return fmt.Sprint(r.name, " by ", o.formula, " at ", o.rate)
	}
	return r.time(field).Format(rows.TimestampLayout)
}

func (r *record) time(field string) time.Time {
	if field == "CreatedDate" {
		return r.created
	}
	return r.stamped
}

// matches applies a row filter of the form Tier = 'a', and a scope.
func (r *record) matches(where, scope string) bool {
	return (where == "" || strings.Contains(where, "'"+r.tier+"'")) && (scope == "" || r.mine)
}

// pick returns a random row that is wanted, or nil.
func (o *object) pick(wanted func(*record) bool) *record {
	candidates := slices.DeleteFunc(slices.Clone(o.records), func(r *record) bool { return !wanted(r) })
	if len(candidates) == 0 {
		return nil
	}
	return candidates[o.random.IntN(len(candidates))]
}

func (o *object) insert(at time.Time) *record {
	// Ids follow no order of time, as in a real org.
	id := salesforce.LongID(fmt.Sprintf("a00%06d%06d", o.random.IntN(1_000_000), len(o.records)))
	r := &record{id: id, created: at}
	o.records = append(o.records, r)
	o.edit(r, at)
	return r
}

func (o *object) edit(r *record, at time.Time) {
	o.edits++
	r.name = fmt.Sprint("version ", o.edits)
	r.tier = []string{"a", "a", "b"}[o.random.IntN(3)]
	r.mine = o.random.IntN(4) > 0
	r.stamped = at
	r.changedAt = at
}

func (o *object) delete(r *record, at time.Time, restamp bool) {
	r.deleted = at
	r.changedAt = at
	r.logged = o.logged
	r.purged = !o.has("IsDeleted")
	if restamp {
		r.stamped = at
	}
	if !o.logged {
		r.silentAt = at
	}
}

func (o *object) undelete(r *record, at time.Time, restamp bool) {
	r.deleted = time.Time{}
	r.logged = false
	r.changedAt = at
	if restamp && o.has("SystemModstamp") {
		r.stamped = at
	} else {
		r.silentAt = at
	}
}

func (o *object) hide(r *record, at time.Time) {
	r.hidden = true
	r.changedAt = at
	r.silentAt = at
	r.syncedBeforeHiding = o.lastGoodSync
}

// show brings a hidden row back. A row that is hidden while a column is filled
// in, and back before a sweep, lacks that column for all that any stamp tells.
// The guarantees page lists this, so here such a row returns with a new stamp.
func (o *object) show(r *record, at time.Time) {
	missedAField := !o.fieldsChangedAt.Before(r.syncedBeforeHiding)
	if missedAField && !o.editable {
		return
	}
	if missedAField {
		r.stamped = at
	}
	r.hidden = false
	r.changedAt = at
	r.silentAt = at
}

// age empties the recycle bin and expires old rows.
func (o *object) age(now time.Time) {
	for _, r := range o.records {
		r.purged = r.purged || !r.deleted.IsZero() && now.Sub(r.deleted) > binLife
		r.expired = r.expired || o.life > 0 && r.live() && now.Sub(r.created) >= o.life
	}
}

// change is one kind of change in the org. It returns the row that it changed, if it is one.
type change struct {
	name  string
	apply func(o *object, now time.Time) *record
}

func onRow(wanted func(*object, *record) bool, apply func(*object, *record, time.Time)) func(*object, time.Time) *record {
	return func(o *object, now time.Time) *record {
		r := o.pick(func(r *record) bool { return wanted(o, r) })
		if r != nil {
			apply(o, r, now)
		}
		return r
	}
}

func onObject(apply func(*object, time.Time)) func(*object, time.Time) *record {
	return func(o *object, now time.Time) *record {
		apply(o, now)
		return nil
	}
}

func isLive(_ *object, r *record) bool   { return r.live() }
func isBinned(_ *object, r *record) bool { return r.visible() && !r.deleted.IsZero() }

// everydayChanges leave a stamp or a log entry, on an object that has those.
var everydayChanges = []change{
	{"insert", (*object).insert},
	{"edit", onRow(func(o *object, r *record) bool { return o.editable && r.live() }, (*object).edit)},
	{"delete", onRow(isLive, func(o *object, r *record, now time.Time) { o.delete(r, now, true) })},
	{"undelete", onRow(isBinned, func(o *object, r *record, now time.Time) { o.undelete(r, now, true) })},
	{"purge", onRow(isLive, func(o *object, r *record, now time.Time) {
		o.delete(r, now, false)
		r.purged = true
	})},
}

var unusualChanges = []change{
	{"delete with its parent", onRow(isLive, func(o *object, r *record, now time.Time) { o.delete(r, now, false) })},
	{"undelete with its parent", onRow(isBinned, func(o *object, r *record, now time.Time) { o.undelete(r, now, false) })},
	{"empty from the bin", onRow(isBinned, func(_ *object, r *record, _ time.Time) { r.purged = true })},
	{"lose access to a row", onRow(isLive, (*object).hide)},
	{"lose access to most rows", onObject(func(o *object, now time.Time) {
		for _, r := range o.records {
			if r.live() && o.random.IntN(5) > 0 {
				o.hide(r, now)
			}
		}
	})},
	{"regain access", onObject(func(o *object, now time.Time) {
		for _, r := range o.records {
			if r.hidden {
				o.show(r, now)
			}
		}
	})},
	{"trim the delete log", onObject(func(o *object, now time.Time) { o.logTrimmedAt = now })},
	{"change what the formula reads", onObject(func(o *object, now time.Time) {
		o.rate++
		o.rateChangedAt = now
	})},
	{"rewrite the formula", onObject(func(o *object, now time.Time) {
		o.formula = 1 - o.formula
		o.fieldsChangedAt = now
	})},
	{"add, hide or retype a field", onObject(func(o *object, now time.Time) {
		o.extraType = []string{"", "string", "textarea"}[o.random.IntN(3)]
		o.fieldsChangedAt = now
	})},
	{"respell the object", onObject(func(o *object, _ time.Time) {
		if stem, custom := strings.CutSuffix(o.name, "__c"); custom {
			o.spelling = []string{stem, strings.ToUpper(stem)}[o.random.IntN(2)] + "__c"
		}
	})},
}
