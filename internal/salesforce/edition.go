package salesforce

import (
	"context"
	"net/http"
	"strings"
)

// How many requests of 20 seconds or more an org runs at once.
const (
	DeveloperConcurrency  = 5
	ProductionConcurrency = 25
)

// Edition is what decides an org's limit on concurrent requests. The zero value is an unknown one.
type Edition struct {
	Type      string `json:"OrganizationType"`
	Sandbox   bool   `json:"IsSandbox"`
	TrialEnds string `json:"TrialExpirationDate"`
}

// Concurrency is how many long requests the org runs at once, or nil if that is unknown.
func (e Edition) Concurrency() *int {
	switch {
	case e.Type == "":
		return nil
	case e.TrialEnds != "" || strings.Contains(e.Type, "Developer") && !e.Sandbox:
		return new(DeveloperConcurrency)
	}
	return new(ProductionConcurrency)
}

// Edition asks the org, which may refuse. It also returns the header of an ordinary reply, or nil.
func (c *Client) Edition(ctx context.Context) (Edition, http.Header) {
	answer, header := c.Probe(ctx, c.queryPath(QueryLive, "SELECT OrganizationType, IsSandbox, TrialExpirationDate FROM Organization"))
	if IsUnknownField(answer.Err) {
		answer, header = c.Probe(ctx, c.queryPath(QueryLive, "SELECT OrganizationType, IsSandbox FROM Organization"))
	}
	var page struct {
		Records []Edition `json:"records"`
	}
	if answer.decode(&page) != nil || len(page.Records) == 0 {
		return Edition{}, header
	}
	return page.Records[0], header
}

// confirmPlaces checks, before a run's second Bulk job, that an org with the
// daily calls of a production org is one: a trial org can have as many. Only
// the downloads of several jobs make many long requests, so other runs save the call.
func (c *Client) confirmPlaces(ctx context.Context) {
	if c.jobStarts.Add(1) < 2 || c.Limits().Calls.Max < productionAllowance {
		return
	}
	c.editionAsked.Do(func() {
		edition, _ := c.Edition(ctx)
		limit := edition.Concurrency()
		c.fewPlaces.Store(limit != nil && *limit == DeveloperConcurrency)
	})
}

// paceAllowance is the daily calls that the pace goes by. It is zero, which
// gives a Developer org's places, where the edition overrules the quota.
func (c *Client) paceAllowance() int64 {
	if c.fewPlaces.Load() {
		return 0
	}
	return c.Limits().Calls.Max
}
