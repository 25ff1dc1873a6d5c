package simorg

import (
	"net/http"
	"slices"
)

// This file serves what tells a user of the things that are hidden from them.

// The permissions that UserPermissionAccess tells of, by their fields.
const (
	ViewAllData          = "PermissionsViewAllData"
	QueryAllFiles        = "PermissionsQueryAllFiles"
	ViewAllUsers         = "PermissionsViewAllUsers"
	ViewSetup            = "PermissionsViewSetup"
	CustomizeApplication = "PermissionsCustomizeApplication"
)

func (s *Settings) grants(permission string) bool {
	withheld := map[string]bool{ViewAllData: s.NoViewAllData, QueryAllFiles: s.NoQueryAllFiles, ViewSetup: s.RefuseLimits}
	return !withheld[permission] && !slices.Contains(s.LacksPermissions, permission)
}

// userPermissionAccess has one row, with the caller's own permissions.
func (o *Org) userPermissionAccess() *table {
	if o.settings.RefusePermissions {
		return nil
	}
	fields := []Field{{Name: idField, Type: ID}}
	values := Values{idField: placeholderID}
	for _, permission := range []string{ViewAllData, QueryAllFiles, ViewAllUsers, ViewSetup, CustomizeApplication} {
		if !slices.Contains(o.settings.AbsentPermissions, permission) {
			fields = append(fields, Field{Name: permission, Type: Boolean})
			values[permission] = o.settings.grants(permission)
		}
	}
	t := newTable(Object{Name: "UserPermissionAccess", PlaceholderID: true, NoBulk: true}, fields)
	t.addRow(UserID, values)
	return t
}

// fieldPermissions names each custom or hidden field, as if some permission set granted it.
func (o *Org) fieldPermissions() *table {
	if !o.settings.grants(ViewSetup) {
		return nil
	}
	t := newTable(Object{Name: "FieldPermissions"}, []Field{{Name: idField, Type: ID}, {Name: "SobjectType"}, {Name: "Field"}})
	for _, object := range o.visibleTables() {
		for _, c := range object.columns {
			if c.Hidden || isCustom(c.Name) {
				id := MakeID("01k", t.size())
				t.addRow(id, Values{idField: id, "SobjectType": object.Name, "Field": object.Name + "." + c.Name})
			}
		}
	}
	return t
}

// definedColumns is the fields that FieldDefinition lists.
func (o *Org) definedColumns(t *table) []*column {
	if o.settings.DefinitionsOmitHidden {
		return t.visibleColumns()
	}
	return t.columns
}

// dataType is FieldDefinition's name for a field's type. Only that of a roll-up is Salesforce's own.
func (c *column) dataType() string {
	if c.RollUp {
		return "Roll-Up Summary (COUNT)"
	}
	return string(c.Type)
}

// recordCount counts each object's live rows, hidden ones too. An empty object is left out.
func (o *Org) recordCount(*call) reply {
	defer o.lock()()
	if !o.settings.grants(ViewSetup) {
		return forbidden("API_DISABLED_FOR_ORG", "limits resource is not enabled").reply()
	}
	type total struct {
		Count int    `json:"count"`
		Name  string `json:"name"`
	}
	totals := []total{}
	for _, t := range o.visibleTables() {
		live := 0
		for position := range t.size() {
			if r := t.at(position); r == nil || !r.gone && !r.binned() && !r.archived {
				live++
			}
		}
		if live > 0 {
			totals = append(totals, total{live, t.Name})
		}
	}
	return jsonReply(http.StatusOK, map[string][]total{"sObjects": totals})
}
