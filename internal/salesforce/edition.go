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

// callsOfASmallRun is how many calls a run makes before more places are worth one.
const callsOfASmallRun = 64

// askForPlaces gives the client a production org's places, unless the org is a
// Developer or trial org, which can have as many daily calls. It asks once, and
// only when the run has turned out to be a large one.
func (c *Client) askForPlaces(ctx context.Context) {
	large := c.jobStarts.Load() > 1 || c.Calls() >= callsOfASmallRun
	if !large || c.Limits().Calls.Max < productionAllowance || c.editionAsked.Swap(true) {
		return
	}
	edition, _ := c.Edition(ctx)
	if limit := edition.Concurrency(); limit == nil || *limit == ProductionConcurrency {
		c.pace.widen()
	}
}
