package doctor

import (
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Permissions is the permissions that the user is not known to have.
type Permissions struct {
	Lacking []Lack `json:"lacking"`
	// Unknown is those that the org did not tell of.
	Unknown []salesforce.Permission `json:"unknown"`
}

// Lack is a permission that the user does not have.
type Lack struct {
	Permission salesforce.Permission `json:"permission"`
	Hides      string                `json:"hides"`
	// Objects is those of the sync's whose rows it may hide.
	Objects []string `json:"objects"`
}

// needs lists the permissions that matter to a sync, and the objects whose rows depend on each.
var needs = []struct {
	permission salesforce.Permission
	hides      string
	affects    func(object string) bool
}{
	{
		salesforce.ViewAllData,
		"rows that are not shared with the user, with no error, and all of FeedItem, FeedComment and EntitySubscription",
		func(object string) bool { return object != "User" },
	},
	{
		salesforce.QueryAllFiles,
		"files that the user neither owns nor was given, in ContentDocument, ContentVersion and ContentDocumentLink, with no error",
		func(object string) bool { return schema.CompleteWith(object) == salesforce.QueryAllFiles },
	},
	{
		salesforce.ViewAllUsers,
		"rows of User that the org's sharing of users keeps private, with no error",
		func(object string) bool { return object == "User" },
	},
	{
		salesforce.ViewSetup,
		"the Bulk limits, the org's own counts of rows, the permissions of fields, and setup objects",
		func(string) bool { return false },
	},
	{
		salesforce.CustomizeApplication,
		"other users' rows of OauthToken, with no error",
		func(object string) bool { return schema.CompleteWith(object) == salesforce.CustomizeApplication },
	},
}

// plainQueryTakesViewAllData lists the objects that refuse a plain query only for want of that permission.
var plainQueryTakesViewAllData = []string{"EntitySubscription", "FeedComment", "FeedItem", "TopicAssignment"}

// withInferred fills in, from refusals, what the org did not tell.
func withInferred(told salesforce.Permissions, objects []*object, limitsRefused bool) salesforce.Permissions {
	granted := salesforce.Permissions{}
	if limitsRefused {
		granted[salesforce.ViewSetup] = false
	}
	restricted := func(o *object) bool {
		turnedDown := o.outcome == refused || o.outcome == readableInPages
		return turnedDown && o.cause == "MALFORMED_QUERY" && slices.Contains(plainQueryTakesViewAllData, o.Name)
	}
	if slices.ContainsFunc(objects, restricted) {
		granted[salesforce.ViewAllData] = false
	}
	maps.Copy(granted, told)
	return granted
}

func permissionsOf(granted salesforce.Permissions, objects []*object) *Permissions {
	result := &Permissions{Lacking: []Lack{}, Unknown: []salesforce.Permission{}}
	for _, need := range needs {
		affected := namesOf(having(objects, func(o *object) bool { return need.affects(o.Name) }))
		switch {
		case granted.Has(need.permission):
		case need.permission == salesforce.CustomizeApplication && len(affected) == 0:
			// It lets a user change the org, so nobody should grant it without need.
		case granted.Lacks(need.permission):
			result.Lacking = append(result.Lacking, Lack{Permission: need.permission, Hides: need.hides, Objects: affected})
		default:
			result.Unknown = append(result.Unknown, need.permission)
		}
	}
	return result
}

func judgePermissions(permissions *Permissions) []Finding {
	var findings []Finding
	for _, lack := range permissions.Lacking {
		finding := TopicPermissions.finding(Warning, "The user lacks %s. That hides %s.", lack.Permission, lack.Hides)
		if len(lack.Objects) == 0 {
			finding.Message += " This sync loses no rows by it."
		} else {
			finding.Severity = Problem
			finding.Message += " A sync may miss rows of " + listed(lack.Objects) + ". Grant it in a permission set."
		}
		findings = append(findings, finding)
	}
	if len(permissions.Unknown) > 0 {
		var names []string
		for _, permission := range permissions.Unknown {
			names = append(names, string(permission))
		}
		findings = append(findings, TopicPermissions.finding(Unknown, "The org does not tell whether the user has: %s.", strings.Join(names, ", ")))
	}
	if len(findings) == 0 {
		findings = append(findings, TopicPermissions.finding(OK, "The user has every permission that a sync needs."))
	}
	return findings
}
