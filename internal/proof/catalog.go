package proof

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/formula"
	"source-salesforce/internal/local"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/store"
)

// table is an object that has a table, with its describe.
type table struct {
	*local.StoredObject
	stream *engine.Stream
	// definitions are today's, which the stored columns may not have yet.
	definitions map[string]string
	fields      map[string]*salesforce.Field
}

func newTable(stored *local.StoredObject, stream *engine.Stream) *table {
	t := &table{StoredObject: stored, stream: stream, definitions: stream.Object().Definitions(), fields: map[string]*salesforce.Field{}}
	described := stream.Object().Describe.Fields
	for i := range described {
		t.fields[strings.ToLower(described[i].Name)] = &described[i]
	}
	return t
}

func (t *table) key() string { return t.stream.Object().NameOf(t.stream.Object().ID) }

// liveRows is a subquery of the rows that are not deleted and meet the conditions.
func liveRows(table string, conditions ...string) string {
	return "(SELECT * FROM main." + store.Ident(table) + " WHERE " + strings.Join(append([]string{"_deleted_at IS NULL"}, conditions...), " AND ") + ")"
}

// isFiltered reports that the settings keep some of the org's rows out of the table.
func (t *table) isFiltered() bool {
	selection := t.State.Selection
	return selection.HasRowFilter() || !selection.Start.IsZero() || !selection.End.IsZero()
}

// catalog is the formula.Schema of a file. Its errors say what the user can change.
type catalog struct {
	// stored and described are keyed by API name in lower case.
	stored    func(object string) *local.StoredObject
	described map[string]*engine.Stream
	tables    map[string]*table
	// undescribed gathers the objects that a formula reads, and that nobody has described.
	undescribed map[string]*local.StoredObject
}

func (c *catalog) table(object string) (*table, error) {
	name := strings.ToLower(object)
	if t := c.tables[name]; t != nil {
		return t, nil
	}
	stored, stream := c.stored(name), c.described[name]
	switch {
	case stored == nil:
		return nil, fmt.Errorf("it is not synced; add %s to --objects or include_objects", object)
	case stored.State.Through.IsZero():
		return nil, errors.New("its load has not finished")
	case stream == nil:
		c.undescribed[name] = stored
		return nil, errors.New("it is not described")
	case stream.Object() == nil:
		return nil, errors.New("the org did not describe it")
	case !stream.Object().ByID:
		return nil, errors.New("its rows cannot be asked for by Id")
	}
	c.tables[name] = newTable(stored, stream)
	return c.tables[name], nil
}

// Table implements formula.Schema.
func (c *catalog) Table(object string) (formula.Table, error) {
	t, err := c.table(object)
	if err != nil {
		return formula.Table{}, err
	}
	return formula.Table{SQL: liveRows(t.Table.Name), Key: t.key()}, nil
}

// Field implements formula.Schema.
func (c *catalog) Field(object, name string) (formula.Field, error) {
	t, err := c.table(object)
	if err != nil {
		return formula.Field{}, err
	}
	described := t.fields[strings.ToLower(name)]
	if described == nil {
		return formula.Field{}, errors.New("the user cannot see such a field; grant access to it")
	}
	field := formula.Field{
		Name: described.Name, Type: described.Type, Scale: described.Scale,
		Formula: described.Formula, BlanksAsZero: described.BlanksAsZero, Mirrors: mirrorsOf(t.stream.Object().Name, described),
	}
	stored, err := t.column(described)
	switch {
	case err == nil:
		field.Column = stored.Name
		field.StoredType = stored.Type
	case field.Formula != "" && !t.stream.Protection().Field(name).Protected(), field.Type == "address", field.Type == "location":
		// These are made from other fields, and need no column.
	default:
		return formula.Field{}, err
	}
	return field, nil
}

// column returns the column that holds a field's values as Salesforce gives them.
func (t *table) column(field *salesforce.Field) (*store.OwnColumn, error) {
	object := t.stream.Object()
	column := object.Column(field)
	switch verdict := t.stream.Protection().Field(field.Name); {
	case verdict.Protected():
		return nil, fmt.Errorf("it is %s, because %s; change that rule to compute it", verdict.Treatment, verdict.Reason)
	case column == nil:
		return nil, fmt.Errorf("it has no column, because %s", cmp.Or(object.WhyLeftOut(field.Name), "a setting leaves it out"))
	case column.Masked():
		return nil, errors.New("some of its values are hidden by a rule on personal data")
	case schema.IsViewDate(field):
		return nil, errors.New("it changes with each view, and moves no stamp")
	}
	stored := t.Table.Column(column.Name)
	if stored == nil || t.State.Fields[field.Name] != t.definitions[field.Name] {
		return nil, fmt.Errorf("its column is not filled yet; sync %s", t.Name)
	}
	return stored, nil
}

// Relationship implements formula.Schema.
func (c *catalog) Relationship(object, name string) (formula.Relationship, error) {
	t, err := c.table(object)
	if err != nil {
		return formula.Relationship{}, err
	}
	fields := t.stream.Object().Describe.Fields
	i := slices.IndexFunc(fields, func(field salesforce.Field) bool { return strings.EqualFold(field.RelationshipName, name) })
	if i < 0 {
		return formula.Relationship{}, errors.New("the user cannot see such a relationship; grant access to its field")
	}
	return formula.Relationship{Field: fields[i].Name, Parents: fields[i].ReferenceTo}, nil
}

// mirrorsOf returns the parents' fields that a standard field shows.
func mirrorsOf(object string, field *salesforce.Field) (mirrors []formula.Mirror) {
	for _, derived := range schema.DerivedFields(object) {
		if field.Formula == "" && strings.EqualFold(derived.Name, field.Name) {
			for _, parent := range derived.Mirrors {
				mirrors = append(mirrors, formula.Mirror(parent))
			}
		}
	}
	return mirrors
}

// formulaFields returns an object's formulas and roll-ups, and the standard fields that mirror a parent's.
func formulaFields(object *schema.Object) (fields []*salesforce.Field) {
	for i := range object.Describe.Fields {
		field := &object.Describe.Fields[i]
		if field.Calculated || field.Formula != "" || mirrorsOf(object.Name, field) != nil {
			fields = append(fields, field)
		}
	}
	return fields
}
