package salesforce

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
)

// Permission is a system permission, by the name that Setup shows.
type Permission string

// The permissions that decide what a user's queries return.
const (
	ViewAllData          Permission = "View All Data"
	QueryAllFiles        Permission = "Query All Files"
	ViewAllUsers         Permission = "View All Users"
	ViewSetup            Permission = "View Setup and Configuration"
	CustomizeApplication Permission = "Customize Application"
)

// permissionFields has each permission's field of UserPermissionAccess. They fill one composite call.
var permissionFields = [MaxQueriesInOneCall]struct {
	permission Permission
	field      string
}{
	{ViewAllData, "PermissionsViewAllData"},
	{QueryAllFiles, "PermissionsQueryAllFiles"},
	{ViewAllUsers, "PermissionsViewAllUsers"},
	{ViewSetup, "PermissionsViewSetup"},
	{CustomizeApplication, "PermissionsCustomizeApplication"},
}

// Permissions says which permissions the user has. One that the org did not
// tell of is absent, so the user neither has it nor lacks it.
type Permissions map[Permission]bool

// Has reports that the user is known to have the permission.
func (p Permissions) Has(permission Permission) bool { return p[permission] }

// Lacks reports that the user is known not to have the permission.
func (p Permissions) Lacks(permission Permission) bool {
	granted, known := p[permission]
	return known && !granted
}

// Permissions asks for the user's own permissions, in one call where the org
// takes composite calls. What the org refuses or lacks stays unknown. It fails
// only if the run was cancelled or halted.
func (c *Client) Permissions(ctx context.Context) (Permissions, error) {
	// The object's fields vary by edition and version. With a query for each, a
	// missing field costs only its own answer, and no describe is needed.
	var paths []string
	for _, known := range permissionFields {
		paths = append(paths, c.queryPath("query", "SELECT "+known.field+" FROM UserPermissionAccess"))
	}
	answers, err := c.ProbeAll(ctx, paths)
	if err != nil {
		answers = make([]Answer, len(paths))
		for i, path := range paths {
			answers[i], _ = c.Probe(ctx, path)
		}
	}
	if err := cmp.Or(context.Cause(ctx), c.Halted()); err != nil {
		return nil, err
	}
	permissions := Permissions{}
	for i, known := range permissionFields {
		if granted, found := onlyFlag(answers[i], known.field); found {
			permissions[known.permission] = granted
		}
	}
	return permissions, nil
}

// onlyFlag reads a boolean field of a query's only row.
func onlyFlag(answer Answer, field string) (value, found bool) {
	var page struct {
		Records []map[string]json.RawMessage `json:"records"`
	}
	if answer.decode(&page) != nil || len(page.Records) != 1 {
		return false, false
	}
	for name, cell := range page.Records[0] {
		if strings.EqualFold(name, field) {
			return string(cell) == "true", string(cell) == "true" || string(cell) == "false"
		}
	}
	return false, false
}
