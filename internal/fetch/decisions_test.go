package fetch

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

var may = time.Date(2024, time.May, 1, 12, 0, 0, 0, time.UTC)

// offline returns a Fetcher that has no session, and a task that reads Id and the field.
func offline(api string, field salesforce.Field) (*Fetcher, Task) {
	cfg := &config.Source{API: api, APIVersion: "66.0", MaxAPIUsagePercent: 70}
	object := &schema.Object{Summary: salesforce.Summary{Name: "Account"}, ID: &salesforce.Field{Name: "Id"}, ByID: true}
	task := Task{Object: object, Columns: []schema.Column{{Field: &field}}, Read: &plan.Read{Ranges: []plan.Range{{}}}}
	return New(salesforce.New(cfg, nil, logs.Logger{}), cfg, logs.Logger{}), task
}

func TestTheConditionOfARange(t *testing.T) {
	stamp := salesforce.Field{Name: "At", Type: "datetime"}
	nillable := salesforce.Field{Name: "At", Type: "datetime", Nillable: true}
	day := salesforce.Field{Name: "At", Type: "date"}
	for name, c := range map[string]struct {
		cursor    salesforce.Field
		chosen    bool
		span      plan.Range
		selection plan.Selection
		want      string
	}{
		"everything": {cursor: nillable},
		"both ends": {
			cursor: stamp, span: plan.Range{From: may, To: may.Add(time.Hour)},
			want: "At >= 2024-05-01T12:00:00Z AND At < 2024-05-01T13:00:00Z",
		},
		"a day that has begun":     {cursor: day, span: plan.Range{From: may, To: may}, want: "At >= 2024-05-01 AND At < 2024-05-02"},
		"a day that has not begun": {cursor: day, span: plan.Range{To: may.Add(-12 * time.Hour)}, want: "At < 2024-05-01"},
		"nulls with an open start": {cursor: nillable, span: plan.Range{To: may}, want: "((At < 2024-05-01T12:00:00Z) OR At = null)"},
		"no nulls in a later read": {cursor: nillable, span: plan.Range{From: may}, want: "At >= 2024-05-01T12:00:00Z"},
		"nulls of a chosen cursor": {cursor: nillable, chosen: true, span: plan.Range{From: may}, want: "((At >= 2024-05-01T12:00:00Z) OR At = null)"},
		"nulls in the other half":  {cursor: nillable, chosen: true, span: plan.Range{From: may, SkipNulls: true}, want: "At >= 2024-05-01T12:00:00Z"},
		"Ids and the row filter": {
			cursor: stamp, span: plan.Range{AfterID: "a", ToID: "z"}, selection: plan.Selection{Where: "A = 1 OR B = 2", SkipDeleted: true},
			want: "Id > 'a' AND Id <= 'z' AND IsDeleted = false AND (A = 1 OR B = 2)",
		},
	} {
		fetcher, task := offline(config.APIAuto, c.cursor)
		task.Object.Cursor = task.Columns[0].Field
		if c.chosen {
			task.Object.Settings.Cursor = "At"
		}
		task.Selection = c.selection
		task.Read.Ranges = []plan.Range{c.span}
		query := fetcher.Queries(task)[0]
		assert.Equal(t, c.want, strings.Join(query.Where, " AND "), name)
		assert.Empty(t, query.OrderBy, "an order would switch off Bulk's chunking")
	}
}

func TestTheChoiceOfAPIAndItsCost(t *testing.T) {
	for _, c := range []struct {
		setting, fieldType string
		rows               int64
		want               API
		calls              int64
	}{
		{config.APIAuto, "string", 0, REST, 1},
		{config.APIAuto, "string", maxRESTRows, REST, 6},
		{config.APIAuto, "string", maxRESTRows + 1, Bulk, 5},
		{config.APIAuto, "string", 500_000, Bulk, 14},
		{config.APIAuto, "string", uncounted, Bulk, 4},
		{config.APIRest, "string", 500_000, REST, 250},
		{config.APIRest, "string", 2500, REST, 3},
		{config.APIBulk, "string", 1, Bulk, 4},
		{config.APIBulk, "string", 0, REST, 1},
		{config.APIBulk, "junctionidlist", 20_000, REST, 11},
		{config.APIAuto, "base64", 20_000, REST, 20_001},
	} {
		fetcher, task := offline(c.setting, salesforce.Field{Name: "Value", Type: c.fieldType})
		api, calls := fetcher.Cost(task, c.rows, false)
		assert.Equal(t, c.want, api, "%+v", c)
		assert.Equal(t, c.calls, calls, "%+v", c)
	}
}

func TestBulkPagesShrinkAsObjectsWiden(t *testing.T) {
	for _, c := range []struct{ fields, setting, want int }{{10, 0, 50_000}, {100, 0, 25_000}, {900, 0, 5000}, {900, 7, 7}} {
		r := reading{
			Fetcher:    &Fetcher{config: &config.Source{BulkPageRows: c.setting}},
			projection: &schema.Projection{Fields: make([]*salesforce.Field, c.fields)},
		}
		assert.Equal(t, c.want, r.pageRows(), "%+v", c)
	}
}
