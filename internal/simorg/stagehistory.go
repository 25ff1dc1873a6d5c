package simorg

import (
	"slices"
	"sync"
)

const opportunityHistory = "OpportunityHistory"

// trackedFields are those of an opportunity whose change writes a row of OpportunityHistory.
var trackedFields = []string{"StageName", "Amount", "Probability", "CloseDate"}

// KeepStageHistory defines OpportunityHistory, and from now on writes it as
// Salesforce does: a row when an opportunity is created, and one whenever its
// stage, amount, probability or close date changes, with all four as they then
// are. A row is stamped with its opportunity's LastModifiedDate, so a back-dated
// edit writes back-dated history. The rows are deleted and restored with their opportunity.
func (o *Org) KeepStageHistory() {
	o.Define(Object{Name: opportunityHistory, Label: "Opportunity History", Omit: []string{lastModifiedDate, lastModifiedBy}, Fields: []Field{
		{Name: "OpportunityId", Label: "Opportunity ID", Type: Reference, ReferenceTo: []string{opportunity}, Required: true},
		{Name: "StageName", Label: "Stage Name", Type: Picklist, Required: true},
		{Name: "Amount", Type: Currency},
		{Name: "ExpectedRevenue", Label: "Expected Amount", Type: Currency},
		{Name: "CloseDate", Label: "Close Date", Type: Date},
		{Name: "Probability", Label: "Probability (%)", Type: Percent, Precision: 3},
		{Name: "ForecastCategory", Label: "To Forecast Category", Type: Picklist},
		{Name: "PrevAmount", Label: "Previous Amount", Type: Currency},
		{Name: "PrevCloseDate", Label: "Previous Close Date", Type: Date},
	}})
	h := &stageHistory{org: o, rows: map[string][]string{}, last: map[string]Row{}}
	o.Watch(h.follow)
}

type stageHistory struct {
	org *Org
	mu  sync.Mutex
	// rows is the Ids of each opportunity's history, and last the opportunity as its newest row saw it.
	rows map[string][]string
	last map[string]Row
}

func (h *stageHistory) follow(change Change) {
	if change.Object != opportunity {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	deal, exists := h.org.Row(opportunity, change.ID)
	switch {
	case !exists:
		h.org.Purge(opportunityHistory, h.rows[change.ID]...)
	case change.Kind == Deleted:
		h.org.Delete(opportunityHistory, h.rows[change.ID]...)
	case change.Kind == Undeleted:
		h.org.Undelete(opportunityHistory, h.rows[change.ID]...)
	default:
		h.record(change.ID, deal)
	}
}

func (h *stageHistory) record(id string, deal Row) {
	before, known := h.last[id]
	if known && !slices.ContainsFunc(trackedFields, func(name string) bool { return deal[name] != before[name] }) {
		return
	}
	values := Values{
		"OpportunityId": id, createdDate: deal[lastModifiedDate], systemModstamp: deal[lastModifiedDate],
		"ExpectedRevenue": deal["ExpectedRevenue"], "ForecastCategory": deal["ForecastCategory"],
		"PrevAmount": before["Amount"], "PrevCloseDate": before["CloseDate"],
	}
	for _, name := range trackedFields {
		values[name] = deal[name]
	}
	h.rows[id] = append(h.rows[id], h.org.Insert(opportunityHistory, values))
	h.last[id] = deal
}
