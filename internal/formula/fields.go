package formula

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errNoColumn = errors.New("it has no column in the file")

// row is the formula's own row, or one of its parents.
type row struct {
	object string
	// join is nil for the formula's own row.
	join *Join
}

func (r row) nameOf(field string) string { return r.object + "." + field }

// reference gives the value that a name in a formula stands for.
func (c *compilation) reference(reference Reference, in scope) (value, *Unsupported) {
	path := reference.Path
	if reference.Global {
		switch global := path[0].Name; {
		case strings.EqualFold(reference.String(), "$System.OriginDateTime"):
			return datetime(sql("epoch_ms(TIMESTAMP '1900-01-01')")), nil
		case strings.EqualFold(global, "$RecordType") && len(path) > 1:
			path = slices.Concat([]Step{{Name: "RecordType"}}, path[1:])
		default:
			return value{}, unsupported(CauseGlobal, global, "it reads %s, and no table holds the values of %s", reference, global)
		}
	}
	at := in.row
	for _, step := range path[:len(path)-1] {
		var refusal *Unsupported
		if at, refusal = c.follow(at, step); refusal != nil {
			return value{}, refusal
		}
	}
	name := path[len(path)-1].Name
	if at.object == "Account" && name == "Account" {
		// A person account repeats Contact's formulas, and spells their AccountId so.
		name = "Id"
	}
	field, refusal := c.lookUp(at, name)
	if refusal != nil {
		return value{}, refusal
	}
	if field.Type == "location" || field.Type == "address" {
		return c.coordinates(at, field)
	}
	v, refusal := c.fieldValue(at, field, at != in.row)
	if refusal != nil {
		return value{}, refusal
	}
	switch {
	case v.kind == numberKind && in.blanksAsZero:
		v = zeroIfBlank(v)
	case field.Type == "id" || field.Type == "reference":
		v.fullID = v.sql
		v.sql = sql("left($1, 15)", v.sql)
	}
	return v, nil
}

func (c *compilation) lookUp(at row, name string) (Field, *Unsupported) {
	field, err := c.Schema.Field(at.object, name)
	if err != nil {
		return Field{}, missingInput(at.nameOf(name), err)
	}
	return field, nil
}

// fieldValue reads a field's column, or computes it if it is a formula. mayBeAbsent is set for a parent's field.
func (c *compilation) fieldValue(at row, field Field, mayBeAbsent bool) (value, *Unsupported) {
	if !field.isComputed() {
		if refusal := c.addInput(at, field); refusal != nil {
			return value{}, refusal
		}
		return read(column(at.join, field.Column), field), nil
	}
	v, refusal := c.compute(at, field)
	if refusal != nil || !mayBeAbsent {
		return v, refusal
	}
	// A formula can make a value out of blanks, but that of a missing parent is blank.
	present := sql("($1 IS NOT NULL)", column(at.join, at.join.Table.Key))
	return checkboxOrSame(choose([]value{boolean(present)}, []value{v, blank(v.kind)})), nil
}

func (c *compilation) addInput(at row, field Field) *Unsupported {
	if field.Column == "" {
		return missingInput(at.nameOf(field.Name), errNoColumn)
	}
	known := slices.ContainsFunc(c.formula.Inputs, func(input Input) bool {
		return input.Join == at.join && input.Field.Name == field.Name
	})
	if !known {
		c.formula.Inputs = append(c.formula.Inputs, Input{Join: at.join, Object: at.object, Field: field})
	}
	return nil
}

// follow goes from a row to the parent that one step of a path names.
func (c *compilation) follow(from row, step Step) (row, *Unsupported) {
	name := from.nameOf(step.Name)
	relationship, err := c.Schema.Relationship(from.object, step.Name)
	if err != nil {
		return row{}, missingInput(name, err)
	}
	parents := slices.DeleteFunc(slices.Clone(relationship.Parents), func(parent string) bool {
		// A queue is a row of Group.
		isQueue := parent == "Group" && strings.EqualFold(step.Type, "Queue")
		return step.Type != "" && !isQueue && !strings.EqualFold(parent, step.Type)
	})
	switch {
	case len(parents) > 1:
		return row{}, missingInput(name, errors.New("it can lead to several objects, and the formula names none"))
	case len(parents) == 0:
		return row{}, missingInput(name, fmt.Errorf("it leads to no object %q that the user can see", step.Type))
	}
	return c.join(from, relationship.Field, parents[0])
}

// join goes from a row to the row of an object that one of its reference fields names.
func (c *compilation) join(from row, referenceName, object string) (row, *Unsupported) {
	reference, refusal := c.lookUp(from, referenceName)
	if refusal != nil {
		return row{}, refusal
	}
	child := RowAlias
	path := reference.Name + ":" + object
	if from.join != nil {
		child = from.join.Alias
		path = from.join.path + "." + path
	}
	for _, known := range c.formula.Joins {
		if known.path == path {
			return row{object, known}, nil
		}
	}
	if len(c.formula.Joins) == maxJoins {
		return row{}, pastLimit(maxJoins, "parents")
	}
	table, err := c.Schema.Table(object)
	if err != nil {
		return row{}, missingInput(object, err)
	}
	if refusal := c.addInput(from, reference); refusal != nil {
		return row{}, refusal
	}
	join := &Join{From: from.join, Reference: reference, Object: object, Table: table, Alias: identifier(path), path: path}
	join.SQL = fmt.Sprintf("LEFT JOIN %s AS %s ON %[2]s.%s = %s.%s", table.SQL, join.Alias, identifier(table.Key), child, identifier(reference.Column))
	c.formula.Joins = append(c.formula.Joins, join)
	return row{object, join}, nil
}

// mirror computes a standard field that shows a parent's.
func (c *compilation) mirror(at row, field Field) (value, *Unsupported) {
	var conditions, results []value
	for _, mirror := range field.Mirrors {
		parent, refusal := c.join(at, mirror.Reference, mirror.Object)
		if refusal != nil {
			return value{}, refusal
		}
		shown, refusal := c.lookUp(parent, mirror.Field)
		if refusal != nil {
			return value{}, refusal
		}
		v, refusal := c.fieldValue(parent, shown, true)
		if refusal == nil {
			v, refusal = asDeclared(v, field)
		}
		if refusal != nil {
			return value{}, refusal
		}
		conditions = append(conditions, boolean(sql("($1 IS NOT NULL)", column(at.join, parent.join.Reference.Column))))
		results = append(results, v)
	}
	if len(results) == 1 {
		return results[0], nil
	}
	return choose(conditions[:len(conditions)-1], results), nil
}

// coordinates reads a geolocation or an address by its components, for DISTANCE.
func (c *compilation) coordinates(at row, compound Field) (value, *Unsupported) {
	var degrees []value
	for _, component := range []string{"Latitude", "Longitude"} {
		name := strings.TrimSuffix(compound.Name, "Address") + component
		if stem, custom := strings.CutSuffix(compound.Name, "__c"); custom {
			name = stem + "__" + component + "__s"
		} else if compound.Type == "location" {
			name = strings.TrimSuffix(compound.Name, "Location") + component
		}
		field, refusal := c.lookUp(at, name)
		if refusal == nil {
			refusal = c.addInput(at, field)
		}
		if refusal != nil {
			return value{}, refusal
		}
		degrees = append(degrees, readNumber(column(at.join, field.Column), field.StoredType))
	}
	return geolocation(degrees), nil
}
