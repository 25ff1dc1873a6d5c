// Package auth logs in to an org, and keeps the session and the stored
// credentials fresh.
//
// A Manager hands out the stored session until Salesforce refuses it. To get a
// new one, it takes a lock that other processes respect, reads the config again
// in case one of them saved a newer token, asks the token endpoint, and saves
// the answer. Login gets the first refresh token through a browser.
//
// An org may rotate refresh tokens: each works once, and using it twice revokes
// the login. Hence the invariants:
//   - One refresh runs at a time, across processes too.
//   - A refresh token that Salesforce may have received is not sent again by a
//     retry, unless the org has shown that it does not rotate them.
//   - A rotated token is saved before the session is returned: to the config,
//     or else to a private token file, and under Airbyte to the platform.
//   - Secrets follow no redirect, and are redacted from every message.
package auth

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"source-salesforce/internal/config"
)

// Session is an access token with the org that it opens.
type Session struct {
	AccessToken string
	// InstanceURL is a scheme and host, with no trailing slash.
	InstanceURL string
	// OrgID is the org's id of 15 or 18 characters, or empty where the login did not tell.
	OrgID string
	// UserID is empty where the login did not tell.
	UserID string
}

// orgIDPattern finds the org in a login's identity URL, or at the start of an access token.
var orgIDPattern = regexp.MustCompile(`/id/(\w{15,18})/|^(00D\w{12})!`)

func orgID(text string) string {
	if match := orgIDPattern.FindStringSubmatch(text); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// userIDPattern finds the user in a login's identity URL.
var userIDPattern = regexp.MustCompile(`/id/\w+/(\w{15,18})$`)

func userID(identity string) string {
	if match := userIDPattern.FindStringSubmatch(identity); match != nil {
		return match[1]
	}
	return ""
}

// A session note is "1:org:token:login:user": the format's version, the org's id,
// digests of the access token and of the credentials that got it, and the user's
// id. The first release wrote no user.
const noteVersion = "1"

// withSession returns c holding the session, as it is stored.
func withSession(c config.Credentials, s Session) config.Credentials {
	c.AccessToken = s.AccessToken
	c.InstanceURL = s.InstanceURL
	c.SessionNote = strings.Join([]string{noteVersion, s.OrgID, digest(s.AccessToken), loginDigest(c), s.UserID}, ":")
	return c
}

// storedSession returns the session that c holds, unless it was saved for other
// credentials: a config that was edited for another org must not open the old one.
func storedSession(c config.Credentials) Session {
	s := Session{AccessToken: c.AccessToken, InstanceURL: c.InstanceURL, OrgID: orgID(c.AccessToken)}
	note := strings.Split(c.SessionNote, ":")
	if len(note) < 4 || note[0] != noteVersion || note[2] != digest(c.AccessToken) {
		return s
	}
	if note[3] != loginDigest(c) && c.Flow != config.FlowNone {
		return Session{}
	}
	s.OrgID = note[1]
	if len(note) > 4 {
		s.UserID = note[4]
	}
	return s
}

func loginDigest(c config.Credentials) string {
	return digest(string(c.Flow), c.LoginURL, c.ClientID, c.ClientSecret, c.RefreshToken, c.Username)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
