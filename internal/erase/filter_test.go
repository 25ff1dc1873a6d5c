package erase

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

func TestHistoriesAndFilesAreLinkedToTheirRecords(t *testing.T) {
	t.Parallel()
	erased := []string{"case", "contentdocument", "opportunity", "task", "thing__c"}
	for object, fields := range map[string][]string{
		"Opportunity":             {"Id"},
		"OpportunityHistory":      {"opportunityId", "ParentId"},
		"OpportunityFieldHistory": {"opportunityId", "ParentId"},
		"CaseHistory2":            {"caseId", "ParentId"},
		"Thing__History":          {"ParentId"},
		"FieldHistoryArchive":     {"ParentId"},
		"ActivityFieldHistory":    {"ActivityId"},
		"Attachment":              {"ParentId"},
		"ContentVersion":          {"ContentDocumentId"},
		"ContentNote":             {"Id"},
		"OpportunityLineItem":     nil,
		"ContactHistory":          nil,
	} {
		assert.Equal(t, fields, links(object, erased), object)
	}
}

func TestAListingOfAHistoryObjectLosesTheRowsOfErasedRecords(t *testing.T) {
	t.Parallel()
	columns := []schema.Column{{Name: "id", Field: &salesforce.Field{Name: "Id"}}, {Name: "contactid", Field: &salesforce.Field{Name: "ContactId"}}}
	object := &schema.Object{Summary: salesforce.Summary{Name: "ContactHistory"}, Columns: columns}
	erased := &list{objects: []string{"contact"}, ids: map[[shortLength]byte]bool{[shortLength]byte([]byte(ann)): true}}
	var delivered []string
	task := erased.without(fetch.Task{Object: object, Columns: columns[:1], Rows: func(batch *rows.Batch) error {
		require.Equal(t, 1, batch.Width)
		for _, cell := range batch.Cells {
			delivered = append(delivered, string(batch.Text(cell)))
		}
		return nil
	}})
	require.Equal(t, columns, task.Columns)

	batch := &rows.Batch{Width: 2}
	for _, text := range []string{"of ann", ann, "of bob", bob, "of nobody"} {
		batch.Cells = append(batch.Cells, batch.Store([]byte(text)))
	}
	batch.Cells = append(batch.Cells, rows.Null)
	require.NoError(t, task.Rows(batch))
	require.Equal(t, []string{"of bob", "of nobody"}, delivered)
}
