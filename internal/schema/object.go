// Package schema turns describes into streams and tables: which objects are
// offered, which columns they have, and how those are filled from fields.
//
// The filters choose among the org's objects (filter.go). Build then picks an
// object's key and cursor, drops the fields that the settings leave out, and
// makes a column of each other one. A Projection says which fields to query for
// some columns, and rebuilds compound values from their parts. What describes do
// not tell, such as which objects refuse a plain query or expire their rows, is
// listed in known.go, derived.go, permissions.go and retention.go.
//
// The package does no I/O. The key, the cursor and IsDeleted are never left out
// by a setting, and the same describe and settings always give the same columns.
package schema

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

// Object is an sObject as the settings shape it.
type Object struct {
	salesforce.Summary
	// Describe has every field, with those that are left out.
	Describe *salesforce.Describe
	Settings config.Object
	// Columns is in alphabetical order.
	Columns []Column
	// ID is nil when the object has no usable Id, and Cursor and IsDeleted when it has none.
	ID, Cursor, IsDeleted *salesforce.Field
	// Stamp is a field that moves when a row is edited, or nil.
	Stamp *salesforce.Field
	// Created is the field that says when a row was made, or nil.
	Created *salesforce.Field
	// ByID is set when queries may filter and sort on Id.
	ByID bool
	// Scope is the scope setting, if the object supports it.
	Scope string

	// leftOut holds the reason for each field that has no column, by its name in lower case.
	leftOut map[string]string
	// protected holds the fields that are masked or withheld.
	protected []*salesforce.Field
}

// Column is one property of a stream.
type Column struct {
	Name  string
	Field *salesforce.Field
	// Hashed is set when every value is a hash, and so text whatever the field's type.
	Hashed bool
	// mask, if set, rewrites the values before anything else sees them.
	mask Mask
	// parts is what an address or location is rebuilt from.
	parts []part
	// path is set for a base64 field whose URL path is built from the Id.
	path bool
}

// ErrNoFields is in the chain of Build's error for an object that would have no column.
var ErrNoFields = errors.New("no field that the user may read")

var cursorFields = []string{"SystemModstamp", "LastModifiedDate", "CreatedDate", "LoginTime"}

// PossibleCursors names the fields among which an object's cursor is, whatever its describe.
func PossibleCursors(settings config.Object) []string {
	if settings.Cursor != "" {
		return []string{settings.Cursor}
	}
	return cursorFields
}

// Key says whether the Id field identifies an object's rows.
type Key int

const (
	// KeyAsDescribed goes by the describe. Metadata views, event stores, and big
	// and external objects have an Id field, but fill it with one placeholder.
	KeyAsDescribed Key = iota
	// KeyDespiteDurableID is KeyAsDescribed for an object that gained its
	// DurableId field, the mark of a metadata view, after it was stored by Id.
	KeyDespiteDurableID
	// KeyID takes the Id field, whatever the describe suggests.
	KeyID
	// KeyNone takes no key.
	KeyNone
)

func (k Key) field(object salesforce.Summary, fields map[string]*salesforce.Field) *salesforce.Field {
	placeholders := !object.Retrieveable.On() || hasSuffix(object.Name, "__b", "__x")
	switch k {
	case KeyAsDescribed:
		placeholders = placeholders || fields["durableid"] != nil
	case KeyID:
		placeholders = false
	case KeyNone:
		placeholders = true
	}
	if placeholders {
		return nil
	}
	return fields["id"]
}

// Build shapes an object by its settings. Its columns are named as the
// field_names setting says.
func Build(describe *salesforce.Describe, cfg *config.Source, log logs.Logger) (*Object, error) {
	return BuildWithKey(describe, KeyAsDescribed, cfg, log)
}

// BuildWithKey is Build for an object whose delivered rows have settled its key.
func BuildWithKey(describe *salesforce.Describe, key Key, cfg *config.Source, log logs.Logger) (*Object, error) {
	o := &Object{Summary: describe.Summary, Describe: describe, Settings: cfg.Objects[strings.ToLower(describe.Name)]}
	fields := map[string]*salesforce.Field{}
	for i := range describe.Fields {
		fields[strings.ToLower(describe.Fields[i].Name)] = &describe.Fields[i]
	}
	o.ID = key.field(o.Summary, fields)
	if o.ID == nil && key == KeyID {
		return nil, fault.Configf("its rows are stored by Id, but its describe no longer has that field").
			Fix("Restore the user's access, or drop the table or reset the stream to load it without a key.")
	}
	o.ByID = o.ID != nil && o.ID.Filterable.On() && o.ID.Sortable.On() && !fixedQueries[o.Name]
	o.IsDeleted = fields["isdeleted"]
	o.Created = cmp.Or(fields["createddate"], fields["logintime"])
	o.Stamp = cmp.Or(fields["systemmodstamp"], fields["lastmodifieddate"])
	if err := o.chooseCursor(fields); err != nil {
		return nil, err
	}
	for _, scope := range describe.Scopes {
		if strings.EqualFold(scope.Name, cfg.Scope) {
			o.Scope = scope.Name
		}
	}
	for _, name := range o.Settings.DerivedFields {
		if fields[strings.ToLower(name)] == nil {
			log.Warnf("%s: derived_fields names %q, which the object does not have or the user cannot see", o.Name, name)
		}
	}
	for _, name := range o.Settings.ExcludeFields {
		switch field := fields[strings.ToLower(name)]; {
		case field == nil:
			log.Warnf("%s: exclude_fields names %q, which the object does not have or the user cannot see", o.Name, name)
		case o.needs(field):
			return nil, fault.Configf("objects.%s.exclude_fields names %s, which keeps the copy right", o.Name, field.Name).Fix("Take it off that list.")
		default:
			delete(fields, strings.ToLower(name))
			o.noteLeftOut(field, "exclude_fields names it")
		}
	}
	maps.DeleteFunc(fields, func(_ string, field *salesforce.Field) bool {
		skipped := cfg.SkipFormulaFields && field.Calculated && !o.needs(field)
		if skipped {
			o.noteLeftOut(field, "it is calculated, and skip_formula_fields is set")
		}
		return skipped
	})
	o.addColumns(describe, fields, cfg.FlattenCompounds)
	if len(o.Columns) == 0 {
		return nil, fault.Configf("%s has %w", o.Name, ErrNoFields).Fix("Grant field-level access, or leave the object out.")
	}
	o.Rename(cfg.FieldNames, nil)
	return o, nil
}

func (o *Object) needs(field *salesforce.Field) bool {
	return field == o.ID || field == o.Cursor || field == o.IsDeleted
}

func (o *Object) chooseCursor(fields map[string]*salesforce.Field) error {
	usable := func(field *salesforce.Field) bool {
		return field != nil && field.Filterable.On() && (field.Kind() == rows.Timestamp || field.Kind() == rows.Date)
	}
	if name := o.Settings.Cursor; name != "" {
		if o.Cursor = fields[strings.ToLower(name)]; !usable(o.Cursor) {
			return fault.Configf("objects.%s.cursor is %q, which is no filterable date or datetime field that the user can see", o.Name, name).
				Fix("Name such a field, or remove the setting.")
		}
		return nil
	}
	for _, name := range cursorFields {
		if field := fields[strings.ToLower(name)]; usable(field) && !fixedQueries[o.Name] && !hasSuffix(o.Name, "__b") {
			o.Cursor = field
			break
		}
	}
	return nil
}

func (o *Object) addColumns(describe *salesforce.Describe, kept map[string]*salesforce.Field, flatten bool) {
	for i := range describe.Fields {
		column := Column{Field: &describe.Fields[i]}
		if kept[strings.ToLower(column.Field.Name)] != column.Field {
			continue
		}
		switch column.Field.Type {
		case "address", "location":
			parts := partsOf(column.Field, describe)
			column.parts = slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return kept[strings.ToLower(p.field.Name)] == nil })
			if len(parts) > 0 && flatten {
				o.noteLeftOut(column.Field, "it is a compound, and compound_fields is flatten")
				continue
			}
			if len(parts) > 0 && len(column.parts) == 0 {
				o.noteLeftOut(column.Field, "it is a compound whose parts are all left out")
				continue
			}
		case "base64":
			column.path = o.ID != nil && !o.Settings.QueryBlobs
		}
		o.Columns = append(o.Columns, column)
	}
}

// Column returns the column of a field, or nil.
func (o *Object) Column(field *salesforce.Field) *Column {
	for i := range o.Columns {
		if o.Columns[i].Field == field {
			return &o.Columns[i]
		}
	}
	return nil
}

// KeyAnd returns the key's column followed by those of the wanted fields.
func (o *Object) KeyAnd(wanted func(*salesforce.Field) bool) []Column {
	columns := []Column{*o.Column(o.ID)}
	for _, column := range o.Columns {
		if column.Field != o.ID && wanted(column.Field) {
			columns = append(columns, column)
		}
	}
	return columns
}

// KeyAndFields is KeyAnd for a list of fields, which may hold nil.
func (o *Object) KeyAndFields(fields ...*salesforce.Field) []Column {
	return o.KeyAnd(func(field *salesforce.Field) bool { return slices.Contains(fields, field) })
}

// TrackingColumns returns the key, and then the cursor and IsDeleted where the
// object has them, even if a catalog has not selected those.
func (o *Object) TrackingColumns() []Column {
	var columns []Column
	for _, field := range []*salesforce.Field{o.ID, o.Cursor, o.IsDeleted} {
		if field != nil {
			columns = append(columns, Column{Name: field.Name, Field: field})
		}
	}
	return columns
}

// ColumnNames returns the names of the columns, in their order.
func ColumnNames(columns []Column) []string {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

// NameOf returns the name of a field's column, or "".
func (o *Object) NameOf(field *salesforce.Field) string {
	if column := o.Column(field); column != nil {
		return column.Name
	}
	return ""
}

// Table declares the object's rows to a sink.
func (o *Object) Table(stream, name string) rows.Table {
	table := rows.Table{
		Stream: stream, Name: name, Comment: o.Label, History: o.Settings.History,
		Cursor: o.NameOf(o.Cursor), Deleted: o.NameOf(o.IsDeleted),
	}
	if o.ID != nil {
		table.Key = []string{o.NameOf(o.ID)}
	}
	for _, column := range o.Columns {
		table.Columns = append(table.Columns, rows.Column{Name: column.Name, Kind: column.Kind(), Scale: column.scale(), Comment: column.comment()})
	}
	return table
}

// Kind is the kind of the column's cells.
func (c *Column) Kind() rows.Kind {
	if c.Hashed {
		return rows.Text
	}
	return c.Field.Kind()
}

func (c *Column) scale() int {
	if c.Kind() != rows.Decimal {
		return 0
	}
	return c.Field.Scale
}

func (c *Column) comment() string {
	if c.Field.HelpText == "" {
		return c.Field.Label
	}
	return c.Field.Label + ": " + c.Field.HelpText
}

// Definitions maps each column's field to a short text that changes whenever
// its stored values may have: with its type, its formula, its parts or its mask.
func (o *Object) Definitions() map[string]string {
	definitions := make(map[string]string, len(o.Columns))
	for _, column := range o.Columns {
		detail := column.Field.Formula
		for _, part := range column.parts {
			detail += part.key + part.field.Formula
		}
		if column.path {
			detail = "path"
		}
		definitions[column.Field.Name] = column.Field.Type
		if detail != "" {
			definitions[column.Field.Name] += fmt.Sprintf(":%08x", crc32.ChecksumIEEE([]byte(detail)))
		}
		if column.mask != nil {
			definitions[column.Field.Name] += ":" + column.mask.Definition()
		}
	}
	return definitions
}
