package simorg

import "slices"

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
