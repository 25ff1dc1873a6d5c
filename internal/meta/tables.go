package meta

import (
	"slices"

	"source-salesforce/internal/store"
)

const schemaName = "meta"

var (
	objectColumn = text("object", "The object's API name")
	fieldColumn  = text("field", "The field's API name")

	objectsTable = table("objects", "The objects that have a table",
		objectColumn,
		text("table_name", "Its table in the schemas main and live"),
		text("label", "Its name in Salesforce's pages"),
		boolean("custom", "False for a standard object"),
		text("key_prefix", "The first three characters of its Ids"),
	)
	fieldsTable = table("fields", "The fields that the login user can see",
		objectColumn,
		fieldColumn,
		text("column_name", "Its column, if it is synced"),
		text("label", "Its name in Salesforce's pages"),
		text("type", "Its type in Salesforce"),
		text("help_text", "Its help text"),
		text("formula", "The formula that calculates it"),
		boolean("synced", "Whether a column is kept up to date from it"),
		text("reason", "Why it is not synced"),
	)
	picklistValuesTable = table("picklist_values", "The entries of picklists. Records can also hold values that are no longer listed",
		objectColumn,
		fieldColumn,
		text("value", "What records hold"),
		text("label", "What Salesforce's pages show"),
		boolean("active", "Whether it can still be chosen"),
		store.OwnColumn{Name: "position", Type: "BIGINT", Comment: "Its place in the list, from 1"},
	)
	relationshipsTable = table("relationships", "One row for each object that a field can refer to",
		objectColumn,
		fieldColumn,
		text("parent", "The API name of the object that it refers to"),
		text("relationship_name", "The name of the relationship in SOQL"),
	)
	recordTypesTable = table("record_types", "The record types, less the placeholder Master",
		objectColumn,
		text("id", "What RecordTypeId holds"),
		text("name", "Its name in Salesforce's pages"),
		text("developer_name", "Its API name"),
	)
	changesTable = table("changes", "The fields that syncs found added, removed or retyped",
		store.OwnColumn{Name: "seen_at", Type: "TIMESTAMP WITH TIME ZONE", Comment: "When a sync saw the change"},
		objectColumn,
		fieldColumn,
		text("change", "added, removed or retyped"),
	)

	// describedTables hold what the latest describes say, where changesTable only grows.
	describedTables = []store.Companion{objectsTable, fieldsTable, picklistValuesTable, relationshipsTable, recordTypesTable}
	allTables       = append(slices.Clone(describedTables), changesTable)
)

func table(name, comment string, columns ...store.OwnColumn) store.Companion {
	return store.Companion{Kind: store.CompanionTable, Schema: schemaName, Name: name, Comment: comment, Columns: columns}
}

func text(name, comment string) store.OwnColumn {
	return store.OwnColumn{Name: name, Type: "VARCHAR", Comment: comment}
}

func boolean(name, comment string) store.OwnColumn {
	return store.OwnColumn{Name: name, Type: "BOOLEAN", Comment: comment}
}
