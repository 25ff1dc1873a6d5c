package meta

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/schema"
	"source-salesforce/internal/store"
)

// masterRecordType starts the Id of the placeholder that every object with record types lists.
const masterRecordType = "012000000000000"

// Rows reach DuckDB as JSON, whose keys name the columns. A key that is left out is a null.
type (
	objectRow struct {
		Object    string `json:"object"`
		Table     string `json:"table_name"`
		Label     string `json:"label"`
		Custom    bool   `json:"custom"`
		KeyPrefix string `json:"key_prefix,omitempty"`
	}
	fieldRow struct {
		Object   string `json:"object"`
		Field    string `json:"field"`
		Column   string `json:"column_name,omitempty"`
		Label    string `json:"label"`
		Type     string `json:"type"`
		HelpText string `json:"help_text,omitempty"`
		Formula  string `json:"formula,omitempty"`
		Synced   bool   `json:"synced"`
		Reason   string `json:"reason,omitempty"`
	}
	picklistRow struct {
		Object string `json:"object"`
		Field  string `json:"field"`
		PicklistValue
		Position int `json:"position"`
	}
	relationshipRow struct {
		Object string `json:"object"`
		Field  string `json:"field"`
		Parent string `json:"parent"`
		Name   string `json:"relationship_name,omitempty"`
	}
	recordTypeRow struct {
		Object        string `json:"object"`
		ID            string `json:"id"`
		Name          string `json:"name"`
		DeveloperName string `json:"developer_name,omitempty"`
	}
)

// objectRows is one object's part of the describedTables.
type objectRows struct {
	Object        objectRow
	Fields        []fieldRow
	Picklists     []picklistRow
	Relationships []relationshipRow
	RecordTypes   []recordTypeRow
}

// rowsOf describes an object that is stored in the table.
func rowsOf(object *schema.Object, table *store.OwnTable) *objectRows {
	name := object.Name
	rows := &objectRows{Object: objectRow{Object: name, Table: table.Name, Label: object.Label, Custom: object.Custom, KeyPrefix: object.KeyPrefix}}
	stored := make(map[string]string, len(table.Columns))
	for _, column := range table.Columns {
		stored[strings.ToLower(column.Name)] = column.Name
	}
	for _, field := range Fields(object.Describe, object) {
		row := fieldRow{Object: name, Field: field.Name, Label: field.Label, Type: field.Type, HelpText: field.HelpText, Formula: field.Formula, Reason: field.Reason}
		if field.Synced {
			row.Column, row.Synced = stored[strings.ToLower(field.Column)]
		}
		if field.Synced && !row.Synced {
			row.Reason = "the sync that was to add its column failed"
		}
		rows.Fields = append(rows.Fields, row)
		for i, value := range field.PicklistValues {
			rows.Picklists = append(rows.Picklists, picklistRow{Object: name, Field: field.Name, PicklistValue: value, Position: i + 1})
		}
		for _, parent := range slices.Compact(slices.Sorted(slices.Values(field.References))) {
			rows.Relationships = append(rows.Relationships, relationshipRow{Object: name, Field: field.Name, Parent: parent, Name: field.RelationshipName})
		}
	}
	for _, recordType := range object.Describe.RecordTypes {
		if !recordType.Master && !strings.HasPrefix(recordType.ID, masterRecordType) {
			rows.RecordTypes = append(rows.RecordTypes, recordTypeRow{Object: name, ID: recordType.ID, Name: recordType.Name, DeveloperName: recordType.DeveloperName})
		}
	}
	return rows
}

// digest is a short text that moves with any of the rows.
func (r *objectRows) digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(r) // texts, numbers and booleans always encode
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
