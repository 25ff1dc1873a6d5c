package schema

import "source-salesforce/internal/salesforce"

var viewAllDataOnly = set(`EntitySubscription FeedAttachment FeedComment FeedItem FeedRevision`)

// NeedsViewAllData reports that an object refuses a plain query from a user without that permission.
func NeedsViewAllData(object string) bool { return viewAllDataOnly[object] }

var completeWith = map[string]salesforce.Permission{
	"ContentDocument":     salesforce.QueryAllFiles,
	"ContentDocumentLink": salesforce.QueryAllFiles,
	"ContentVersion":      salesforce.QueryAllFiles,
	"OauthToken":          salesforce.CustomizeApplication,
}

// CompleteWith returns the permission without which an object gives only some
// of its rows and no error, even to a user with View All Data. Most have none.
func CompleteWith(object string) salesforce.Permission { return completeWith[object] }
