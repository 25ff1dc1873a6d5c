package salesforce

import (
	"context"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/fault"
)

// Session returns the session that the next call would use.
func (c *Client) Session(ctx context.Context) (auth.Session, error) {
	session, err := c.sessions.Session(ctx)
	if err != nil {
		return session, err
	}
	return session, c.checkOrg(session)
}

// OrgID returns the org's Id, or "" if neither the session nor the org tells it.
// From then on the client halts rather than call another org.
func (c *Client) OrgID(ctx context.Context) (string, error) {
	id, err := c.askOrgID(ctx)
	if err == nil && IsID(id) {
		c.mu.Lock()
		c.orgID = LongID(id)
		c.mu.Unlock()
	}
	return id, err
}

// checkOrg halts the client if a renewed session is another org's. A sandbox
// that is refreshed during a run keeps its host and its logins.
func (c *Client) checkOrg(session auth.Session) error {
	c.mu.Lock()
	was := c.orgID
	c.mu.Unlock()
	if was == "" || !IsID(session.OrgID) || LongID(session.OrgID) == was {
		return nil
	}
	return c.stop(fault.Configf("the run began in org %s, and the login is now to another org (%s)", was, session.OrgID).
		Fix("After a sandbox refresh, sync into a new file, or clear the connection's data and state."))
}

func (c *Client) askOrgID(ctx context.Context) (string, error) {
	session, err := c.Session(ctx)
	if err != nil || session.OrgID != "" {
		return session.OrgID, err
	}
	var page struct {
		Records []struct {
			ID string `json:"Id"`
		} `json:"records"`
	}
	err = c.get(ctx, c.queryPath("query", "SELECT Id FROM Organization"), &page)
	if err == nil && len(page.Records) > 0 {
		return page.Records[0].ID, nil
	}
	if IsRefusal(err) {
		err = c.Halted()
	}
	return "", err
}
