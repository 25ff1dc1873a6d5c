//go:build iceberg

package iceberg

import (
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/rows"
)

// typeOf leaves TIME and JSON to the string case, as the target's Encoding makes them text.
func typeOf(column publish.Column) iceberg.Type {
	switch column.Kind {
	case rows.Boolean:
		return iceberg.PrimitiveTypes.Bool
	case rows.Integer:
		return iceberg.PrimitiveTypes.Int64
	case rows.Double:
		return iceberg.PrimitiveTypes.Float64
	case rows.Decimal:
		return iceberg.DecimalTypeOf(column.Precision, column.Scale)
	case rows.Date:
		return iceberg.PrimitiveTypes.Date
	case rows.Timestamp:
		return iceberg.PrimitiveTypes.TimestampTz
	case rows.LocalTimestamp:
		return iceberg.PrimitiveTypes.Timestamp
	}
	return iceberg.PrimitiveTypes.String
}

func newSchema(columns []publish.Column) *iceberg.Schema {
	fields := make([]iceberg.NestedField, len(columns))
	for i, column := range columns {
		fields[i] = iceberg.NestedField{ID: i + 1, Name: column.Name, Type: typeOf(column), Doc: column.Comment}
	}
	return iceberg.NewSchema(0, fields...)
}

// canBecome reports whether format 2 lets a column keep its field id through a
// change of type. Of the file's widenings it allows one: more digits at the same scale.
func canBecome(from, to iceberg.Type) bool {
	narrow, wasDecimal := from.(iceberg.DecimalType)
	wide, isDecimal := to.(iceberg.DecimalType)
	return from.Equals(to) || wasDecimal && isDecimal && narrow.Scale() == wide.Scale() && narrow.Precision() < wide.Precision()
}

// usersColumns returns those that somebody has added since the last publish, and that the next would drop.
func usersColumns(held *table.Table, wanted []publish.Column) []iceberg.NestedField {
	stored, _ := recordIn(held.Properties()) // without a record, the table is as it was made
	schemas := held.Metadata().Schemas()
	published := slices.IndexFunc(schemas, func(schema *iceberg.Schema) bool { return schema.ID == stored.Schema })
	return slices.DeleteFunc(slices.Clone(held.Schema().Fields()), func(field iceberg.NestedField) bool {
		wasPublished := published >= 0 && field.ID <= schemas[published].HighestFieldID()
		return wasPublished || slices.ContainsFunc(wanted, func(column publish.Column) bool { return column.Name == field.Name })
	})
}

// hasValues is false only where a file's counts show that it has nothing but nulls in a field, or lacks it.
func hasValues(file iceberg.DataFile, field iceberg.NestedField) bool {
	if _, nested := field.Type.(iceberg.NestedType); nested {
		return true
	}
	values, counted := file.ValueCounts()[field.ID]
	if _, stored := file.ColumnSizes()[field.ID]; !counted {
		return stored || len(file.ColumnSizes()) == 0
	}
	return values > file.NullValueCounts()[field.ID]
}

// evolveSchema gives the table these columns, in this order. A column that cannot
// take its new type is dropped and added again, so its rows have to be written again too.
func evolveSchema(transaction *table.Transaction, current *iceberg.Schema, columns []publish.Column) error {
	const caseSensitive, allowIncompatibleChanges = true, false
	update := transaction.UpdateSchema(caseSensitive, allowIncompatibleChanges).SetIdentifierField(nil)
	kept := map[string]bool{}
	for _, field := range current.Fields() {
		i := slices.IndexFunc(columns, func(column publish.Column) bool { return column.Name == field.Name })
		if i < 0 || !canBecome(field.Type, typeOf(columns[i])) {
			update.DeleteColumn([]string{field.Name})
			continue
		}
		kept[field.Name] = true
		update.UpdateColumn([]string{field.Name}, table.ColumnUpdate{
			FieldType: iceberg.Optional[iceberg.Type]{Val: typeOf(columns[i]), Valid: true},
			Required:  iceberg.Optional[bool]{Val: false, Valid: true},
			Doc:       iceberg.Optional[string]{Val: columns[i].Comment, Valid: true},
		})
	}
	for _, column := range columns {
		if !kept[column.Name] {
			update.AddColumn([]string{column.Name}, typeOf(column), column.Comment, false, nil)
		}
	}
	if err := update.Commit(); err != nil {
		return err
	}
	// The library cannot move a column in the step that adds it under a name that was in use.
	order := transaction.UpdateSchema(caseSensitive, allowIncompatibleChanges)
	for _, column := range slices.Backward(columns) {
		order.MoveFirst([]string{column.Name})
	}
	return order.Commit()
}

// compareSchema returns the error of publish.Differs unless the schema has each column, with its type.
func compareSchema(schema *iceberg.Schema, columns []publish.Column) error {
	for _, column := range columns {
		switch field, found := schema.FindFieldByName(column.Name); {
		case !found:
			return publish.Differs("it lacks the column %s", column.Name)
		case !field.Type.Equals(typeOf(column)):
			return publish.Differs("its column %s is %s, and the file's is %s", column.Name, field.Type, typeOf(column))
		}
	}
	return nil
}
