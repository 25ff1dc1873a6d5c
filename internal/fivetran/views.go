package fivetran

import (
	"fmt"
	"strings"

	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

const (
	currentSchema = "salesforce"
	historySchema = "salesforce_history"

	deletedColumn = "is_deleted"
	timestampType = "TIMESTAMP WITH TIME ZONE"
	booleanType   = "BOOLEAN"
)

// column is one column of a view, with the expression that gives it.
type column struct {
	store.OwnColumn
	value string
}

func systemColumn(name, sqlType, value, comment string) column {
	return column{OwnColumn: store.OwnColumn{Name: name, Type: sqlType, Comment: comment}, value: value}
}

var (
	// Fivetran has one of the two flags on each object, and its models read either.
	isDeleted = systemColumn(deletedColumn, booleanType, "_deleted_at IS NOT NULL", "Deleted")
	synced    = systemColumn("_fivetran_synced", timestampType, "_synced_at", "When the row was last written")

	currentColumns = []column{
		isDeleted,
		systemColumn("_fivetran_deleted", booleanType, "_deleted_at IS NOT NULL", "Deleted"),
		synced,
	}

	// A version that lasted under a millisecond ends at its start, and so overlaps no other.
	// Subtracting an interval would need the extension icu, which not every client has.
	versionEnd = `CASE WHEN _valid_to IS NULL THEN TIMESTAMPTZ '9999-12-31 23:59:59+00'
		WHEN lead(_deleted_at) OVER (PARTITION BY id ORDER BY _valid_from) IS NOT NULL THEN _valid_to
		ELSE greatest(_valid_from, to_timestamp((epoch_us(_valid_to) - 1000) / 1e6)) END`

	historyColumns = []column{
		isDeleted,
		synced,
		systemColumn("_fivetran_start", timestampType, "_valid_from", "When the version began"),
		systemColumn("_fivetran_end", timestampType, versionEnd, "The next version's start less 1 ms, or the time of the delete"),
		systemColumn("_fivetran_active", booleanType, "_valid_to IS NULL", "True for the current version of a row that is not deleted"),
	}
)

// fieldNames maps the object's columns that hold a field, in lower case, to their names in a view.
// The table's order settles a new collision, as a column that came later is further on.
func fieldNames(object *local.StoredObject, remembered given) map[string]string {
	fields := object.State.FieldsByColumn()
	var columns, apiNames []string
	for _, stored := range object.Table.Columns {
		name := strings.ToLower(stored.Name)
		if field := fields[name]; field != "" && !strings.EqualFold(field, "IsDeleted") {
			columns = append(columns, name)
			apiNames = append(apiNames, field)
		}
	}
	assigned := remembered.assign(apiNames, deletedColumn)
	remembered.rememberCollisions(apiNames, assigned)
	names := make(map[string]string, len(columns))
	for i, name := range assigned {
		names[columns[i]] = name
	}
	return names
}

// fieldColumns renames those of the stored columns that names has.
func fieldColumns(stored []store.OwnColumn, names map[string]string) []column {
	var columns []column
	for _, source := range stored {
		if name := names[strings.ToLower(source.Name)]; name != "" {
			renamed := source
			renamed.Name = name
			columns = append(columns, column{OwnColumn: renamed, value: "_row." + store.Ident(source.Name)})
		}
	}
	return columns
}

// currentView has every row of the table, deleted ones too.
func currentView(name string, table *store.OwnTable, names map[string]string) store.Companion {
	view := store.Companion{Kind: store.CompanionView, Schema: currentSchema, Name: name, Comment: table.Comment}
	view.Query, view.Columns = selectFrom("main", table.Name, append(fieldColumns(table.Columns, names), currentColumns...))
	return view
}

// historyView has the versions in which a row was live. A delete only ends the last of them.
func historyView(name string, table *store.OwnTable, names map[string]string) store.Companion {
	view := store.Companion{Kind: store.CompanionView, Schema: historySchema, Name: name, Comment: table.Comment}
	var versions string
	versions, view.Columns = selectFrom("history", table.Name, append(fieldColumns(table.History, names), historyColumns...))
	view.Query = fmt.Sprintf("SELECT * FROM (%s) AS _versions WHERE NOT %s", versions, deletedColumn)
	return view
}

func selectFrom(schema, table string, columns []column) (query string, declared []store.OwnColumn) {
	values := make([]string, len(columns))
	for i, c := range columns {
		values[i] = c.value + " AS " + store.Ident(c.Name)
		declared = append(declared, c.OwnColumn)
	}
	return fmt.Sprintf("SELECT %s FROM %s.%s AS _row", strings.Join(values, ", "), schema, store.Ident(table)), declared
}
