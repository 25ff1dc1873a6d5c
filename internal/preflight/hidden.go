package preflight

import (
	"context"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// PermissionReader is what WarnOfHiddenRows needs of a *salesforce.Client.
type PermissionReader interface {
	Permissions(ctx context.Context) (salesforce.Permissions, error)
}

// WarnOfHiddenRows names the permissions without which some of the objects
// hide rows in silence, unless the user is known to have them. It makes one
// call if there is such an object, and none otherwise.
func WarnOfHiddenRows(ctx context.Context, client PermissionReader, objects []string, log logs.Logger) {
	affected := map[salesforce.Permission][]string{}
	for _, object := range objects {
		if permission := schema.CompleteWith(object); permission != "" {
			affected[permission] = append(affected[permission], object)
		}
	}
	if len(affected) == 0 {
		return
	}
	granted, err := client.Permissions(ctx)
	if err != nil {
		return // The run has been stopped, and its next call says why.
	}
	for _, permission := range slices.Sorted(maps.Keys(affected)) {
		if granted.Has(permission) {
			continue
		}
		finding := "the org does not tell whether the user has it"
		if granted.Lacks(permission) {
			finding = "the user lacks it"
		}
		log.Warnf("%s may lack rows: without the %s permission Salesforce gives only those that the user owns or shares, with no error, and %s",
			strings.Join(affected[permission], ", "), permission, finding)
	}
}
