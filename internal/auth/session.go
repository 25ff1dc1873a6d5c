// Package auth logs in to an org, and keeps the session and the stored
// credentials fresh.
package auth

// Session is an access token with the org that it opens.
type Session struct {
	AccessToken string
	// InstanceURL is a scheme and host, with no trailing slash.
	InstanceURL string
	// OrgID is the org's 15-character id, or empty where the login did not tell.
	OrgID string
}
