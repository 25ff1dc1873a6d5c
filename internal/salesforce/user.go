package salesforce

import (
	"context"
	"net/http"
)

// TimeZone returns the user's TimeZoneSidKey, or "" if the org will not tell it.
func (c *Client) TimeZone(ctx context.Context) (string, error) {
	zone, err := c.askTimeZone(ctx)
	if IsRefusal(err) {
		return "", c.Halted()
	}
	return zone, err
}

func (c *Client) askTimeZone(ctx context.Context) (string, error) {
	session, err := c.Session(ctx)
	if err != nil {
		return "", err
	}
	user := struct {
		ID string `json:"user_id"`
	}{session.UserID}
	if user.ID == "" {
		// A token that the user supplied comes without its identity.
		err = c.getOptional(ctx, "/services/oauth2/userinfo", &user)
	}
	if err != nil || !IsID(user.ID) {
		return "", err
	}
	var page struct {
		Records []struct {
			Zone string `json:"TimeZoneSidKey"`
		} `json:"records"`
	}
	err = c.getOptional(ctx, c.queryPath(QueryLive, "SELECT TimeZoneSidKey FROM User WHERE "+In("Id", []string{user.ID})), &page)
	if err != nil || len(page.Records) == 0 {
		return "", err
	}
	return page.Records[0].Zone, nil
}

// getOptional is get for a path that the org may refuse while all else works.
func (c *Client) getOptional(ctx context.Context, path string, target any) error {
	return c.do(ctx, request{method: http.MethodGet, path: path, optional: true, read: into(target)})
}
