package simorg

import (
	"cmp"
	"slices"
	"strings"
)

// queryTable finds a defined object, or builds a view of the org itself.
func (o *Org) queryTable(name string) *table {
	t := o.visibleTable(name)
	switch strings.ToLower(name) {
	case "fielddefinition":
		if o.settings.RefuseFieldDefinition {
			return nil
		}
		return o.fieldDefinitions()
	case "userpermissionaccess":
		if t == nil {
			return o.userPermissionAccess()
		}
	case "fieldpermissions":
		if t == nil {
			return o.fieldPermissions()
		}
	case "user":
		if o.tables["user"] == nil {
			return o.user()
		}
	case "organization":
		if t == nil {
			return o.organization()
		}
	}
	return t
}

func (t *table) addRow(id string, values Values) {
	r := &record{id: id, cells: make([]string, t.slots)}
	t.assign(r, values)
	t.put(t.size(), r)
}

func (o *Org) organization() *table {
	t := newTable(Object{Name: "Organization"}, []Field{
		{Name: idField, Type: ID}, {Name: "Name"}, {Name: "OrganizationType", Type: Picklist},
		{Name: "IsSandbox", Type: Boolean}, {Name: "InstanceName"}, {Name: "TrialExpirationDate", Type: DateTime},
	})
	t.addRow(o.settings.OrgID, Values{
		idField: o.settings.OrgID, "Name": "Simulated Org", "OrganizationType": cmp.Or(o.settings.Edition, "Enterprise Edition"),
		"IsSandbox": o.settings.Sandbox, "InstanceName": "SIM1",
	})
	return t
}

func (o *Org) user() *table {
	t := newTable(Object{Name: "User"}, []Field{{Name: idField, Type: ID}, {Name: "Username"}, {Name: "TimeZoneSidKey", Type: Picklist}})
	t.addRow(UserID, Values{idField: UserID, "Username": Username, "TimeZoneSidKey": o.settings.TimeZone})
	return t
}

func (o *Org) fieldDefinitions() *table {
	entity := []string{"EntityDefinition.QualifiedApiName", "EntityDefinitionId"}
	t := newTable(Object{Name: "FieldDefinition", RequiresFilter: entity, PlaceholderID: true, NoBulk: true}, []Field{
		{Name: idField, Type: ID}, {Name: "DurableId"}, {Name: "QualifiedApiName"}, {Name: "Label"},
		{Name: "DataType"}, {Name: "IsIndexed", Type: Boolean}, {Name: entity[0]}, {Name: entity[1]},
	})
	t.derive = func(f *filter) {
		names, ok := f.fixed(entity[0])
		if !ok {
			names, _ = f.fixed(entity[1])
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			object := o.visibleTable(name)
			if object == nil {
				continue
			}
			for _, c := range o.definedColumns(object) {
				t.addRow(object.Name+"."+c.Name, Values{
					idField: placeholderID, "DurableId": object.Name + "." + c.Name, "QualifiedApiName": c.Name,
					"Label": c.Label, "DataType": c.dataType(), "IsIndexed": c.indexed(), entity[0]: object.Name, entity[1]: object.Name,
				})
			}
		}
	}
	return t
}
