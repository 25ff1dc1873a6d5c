package simorg

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Object defines an object. It gets Id, IsDeleted, CreatedDate, CreatedById,
// LastModifiedDate, LastModifiedById and SystemModstamp, but no Name. A field of
// one of those names replaces the standard one.
type Object struct {
	Name, Label string
	KeyPrefix   string // default: the standard one, or a new one
	NoKeyPrefix bool   // describe gives null, though the rows' Ids have one
	Fields      []Field
	// RecordTypes are listed by describe, and then the placeholder Master.
	RecordTypes []RecordType
	OnlyMaster  bool // describe lists Master even though there are no record types
	// Omit names system fields that the object lacks. Without Id, rows still
	// have one for the Go API. Without IsDeleted, a delete skips the recycle bin.
	Omit []string
	// Scopes are supported besides "everything". Each keeps the rows whose OwnerId is [UserID].
	Scopes []string
	// RequiresFilter names fields of which a query must fix one, with = or IN.
	RequiresFilter   []string
	PlaceholderID    bool // every row shows the Id 000000000000000AAA
	NotQueryable     bool
	NotReplicateable bool // getDeleted refuses it
	NotRetrieveable  bool
	NoBulk           bool // creating a job gives INVALIDENTITY
	NoPaging         bool // more than one page gives EXCEEDED_ID_LIMIT
	NoCount          bool // aggregates are refused, as on a big object
	NeedsLimit       bool // without View All Data, a query needs a LIMIT of at most 1,000
	RowCap           int  // a query ends cleanly at so many rows, while COUNT() counts all
}

const (
	idField          = "Id"
	isDeleted        = "IsDeleted"
	createdDate      = "CreatedDate"
	createdBy        = "CreatedById"
	lastModifiedDate = "LastModifiedDate"
	lastModifiedBy   = "LastModifiedById"
	systemModstamp   = "SystemModstamp"
)

var systemFields = []Field{
	{Name: idField, Type: ID, Label: "Record ID", Required: true},
	{Name: isDeleted, Type: Boolean, Label: "Deleted", Required: true},
	{Name: createdDate, Type: DateTime, Label: "Created Date", Required: true},
	{Name: createdBy, Type: Reference, Label: "Created By ID", Required: true, ReferenceTo: []string{"User"}},
	{Name: lastModifiedDate, Type: DateTime, Label: "Last Modified Date", Required: true},
	{Name: lastModifiedBy, Type: Reference, Label: "Last Modified By ID", Required: true, ReferenceTo: []string{"User"}},
	{Name: systemModstamp, Type: DateTime, Label: "System Modstamp", Required: true},
}

// Define adds objects, replacing any of the same name along with its rows.
func (o *Org) Define(objects ...Object) {
	defer o.lock()()
	for _, object := range objects {
		o.define(object, withSystemFields(object))
	}
}

func withSystemFields(object Object) []Field {
	own := map[string]bool{}
	for _, f := range object.Fields {
		own[strings.ToLower(f.Name)] = true
	}
	for _, name := range object.Omit {
		own[strings.ToLower(name)] = true
	}
	taken := func(f Field) bool { return own[strings.ToLower(f.Name)] }
	fields := slices.DeleteFunc(slices.Clone(systemFields), taken)
	for _, f := range object.Fields {
		fields = append(append(fields, slices.DeleteFunc(components(f), taken)...), f)
	}
	return fields
}

func (o *Org) define(object Object, fields []Field) *table {
	object.Label = cmp.Or(object.Label, labelFor(object.Name))
	if object.KeyPrefix == "" {
		object.KeyPrefix = o.newKeyPrefix(object.Name)
	}
	t := newTable(object, fields)
	t.object, t.world = strings.ToLower(object.Name), &world{tables: o.tables, now: o.userNow}
	o.tables[t.object] = t
	o.touchSchema(t)
	return t
}

// touchSchema steps past the clock where needed, because If-Modified-Since has
// whole seconds and no change may hide behind a 304.
func (o *Org) touchSchema(t *table) {
	if now := o.stamp(); now.After(o.schemaTime) {
		o.schemaTime = now
	}
	if o.schemaSeen {
		o.schemaSeen = false
		o.schemaTime = o.schemaTime.Add(time.Second)
	}
	t.schemaTime, t.revision, t.describe = o.schemaTime, o.nextSerial(), nil
	t.copied = nil
}

// RemoveObject drops an object and its rows.
func (o *Org) RemoveObject(object string) {
	defer o.lock()()
	o.touchSchema(o.table(object))
	delete(o.tables, strings.ToLower(object))
}

// HideObject takes an object from the user, or gives it back with its rows.
func (o *Org) HideObject(object string, hidden bool) {
	o.changeSchema(object, func(t *table) { t.hidden = hidden })
}

// ChangeObject edits an object's label, its flags or the letter case of its
// name. Changes to Fields and Omit have no effect.
func (o *Org) ChangeObject(object string, change func(*Object)) {
	o.changeSchema(object, func(t *table) {
		name := t.Name
		change(&t.Object)
		if !strings.EqualFold(t.Name, name) {
			misuse("%s can change only the letter case of its name", name)
		}
	})
}

// AddField adds a field, null in every row. No stamp moves.
func (o *Org) AddField(object string, f Field) {
	o.changeSchema(object, func(t *table) {
		for _, added := range append(components(f), f) {
			t.addColumn(added)
		}
	})
}

// RemoveField drops a field and its values; a compound takes its components along.
func (o *Org) RemoveField(object, field string) {
	o.changeSchema(object, func(t *table) {
		for _, c := range t.family(field) {
			t.replaceColumn(c, nil)
		}
	})
}

// HideField takes a field from the user, or gives it back with its values.
func (o *Org) HideField(object, field string, hidden bool) {
	o.changeSchema(object, func(t *table) {
		for _, c := range t.family(field) {
			f := c.Field
			f.Hidden = hidden
			t.replaceColumn(c, newColumn(f, c.slot))
		}
	})
}

// ChangeField edits a field's name, label, formula, size, flags or type. No
// stamp moves. A new type converts the values, nulls those that it cannot hold, and
// resets the sizes that the change left alone.
func (o *Org) ChangeField(object, field string, change func(*Field)) {
	o.changeSchema(object, func(t *table) {
		old := t.mustColumn(field)
		f := old.Field
		change(&f)
		if f.Type != old.Type && f.Length == old.Length {
			f.Length = 0
		}
		if f.Type != old.Type && f.Precision == old.Precision && f.Scale == old.Scale {
			f.Precision, f.Scale = 0, 0
		}
		changed := newColumn(f, old.slot)
		if changed.class != old.class {
			t.convert(old, changed)
		}
		t.replaceColumn(old, changed)
	})
}

func (o *Org) changeSchema(object string, change func(*table)) {
	defer o.lock()()
	t := o.table(object)
	change(t)
	o.touchSchema(t)
}

// Objects lists the names of the objects that the user can see, sorted.
func (o *Org) Objects() []string {
	defer o.lock()()
	var names []string
	for _, t := range o.visibleTables() {
		names = append(names, t.Name)
	}
	return names
}

// Fields lists the fields that the user can see, in describe's order, with
// defaults filled in. It is nil for an unknown object.
func (o *Org) Fields(object string) []Field {
	defer o.lock()()
	t := o.visibleTable(object)
	if t == nil {
		return nil
	}
	var fields []Field
	for _, c := range t.visibleColumns() {
		fields = append(fields, c.Field)
	}
	return fields
}

func (o *Org) table(name string) *table {
	t := o.tables[strings.ToLower(name)]
	if t == nil {
		misuse("no object %q", name)
	}
	return t
}

func (o *Org) visibleTable(name string) *table {
	if t := o.tables[strings.ToLower(name)]; t != nil && !t.hidden {
		return t
	}
	return nil
}

func (o *Org) visibleTables() []*table {
	tables := slices.SortedFunc(maps.Values(o.tables), func(a, b *table) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(tables, func(t *table) bool { return t.hidden })
}
