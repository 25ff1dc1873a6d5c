package past

import (
	"fmt"
	"strings"
	"time"

	"source-salesforce/internal/local"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/store"
)

const (
	pipelineName       = "pipeline_at"
	pipelineComment    = "Each opportunity's stage, amount, close date and probability at t, from OpportunityHistory"
	opportunityObject  = "Opportunity"
	stageHistoryObject = "OpportunityHistory"
)

// stageFields are those of the stage history that the pipeline needs.
var stageFields = []string{"Id", "OpportunityId", "CreatedDate", "StageName", "Amount", "CloseDate", "Probability"}

// orderingFields are those of stageFields that decide which row counts.
var orderingFields = []string{"OpportunityId", "CreatedDate"}

// hashedMark is in a state's definition of a hashed field.
const hashedMark = ":hashed:"

// firstOrgs is about when Salesforce began, so a start_date no later than that leaves nothing out.
var firstOrgs = time.Date(2000, time.January, 2, 0, 0, 0, 0, time.UTC)

// pipelineMacro takes nil for an object that has no table.
func pipelineMacro(stages, opportunities *local.StoredObject, losses stageLosses) store.Companion {
	if reason := unusable(stages, losses); reason != "" {
		query := `SELECT NULL::VARCHAR AS id, NULL::VARCHAR AS stagename, NULL::DECIMAL(18, 2) AS amount, NULL::DATE AS closedate, NULL::DOUBLE AS probability
FROM ` + guarded(pipelineName, "false", reason)
		return macro(pipelineName, pipelineComment, query)
	}
	condition, refusal := "true", ""
	if !losses.Until.IsZero() {
		condition = argument + " >= " + store.TimeLiteral(losses.Until)
		refusal = "delete_mode: hard removed the stages of deleted opportunities, so the pipeline is known only since " + timeText(losses.Until)
	}
	// Rows of one second are told apart by their Ids, which Salesforce mostly gives out in order.
	query := fmt.Sprintf(`WITH _stages AS (%s),
_deletions AS (%s)
SELECT _stage.opportunityid AS id, _stage.stagename, _stage.amount, _stage.closedate, _stage.probability
FROM %s, (
	SELECT *, lead(createddate) OVER (PARTITION BY opportunityid ORDER BY createddate, id) AS _until FROM _stages
) AS _stage
WHERE _stage.createddate <= %s AND (_stage._until IS NULL OR _stage._until > %[4]s) AND NOT EXISTS (
	FROM _deletions AS _deletion
	WHERE _deletion.id = _stage.opportunityid AND _deletion.since <= %[4]s AND (_deletion.until IS NULL OR _deletion.until > %[4]s)
)`, stageRows(stages), deletions(opportunities), guarded(pipelineName, condition, refusal), askedTime)
	return macro(pipelineName, pipelineComment, query)
}

// unusable says why the stage history cannot be trusted for any time, or returns "".
func unusable(stages *local.StoredObject, losses stageLosses) string {
	if stages == nil {
		return "the file has no OpportunityHistory. Add it with sync --objects OpportunityHistory"
	}
	state := stages.State
	if setting := rowFilter(state.Selection); setting != "" {
		return "the setting " + setting + " leaves out rows of OpportunityHistory, so opportunities would be missing or out of date. Sync it without that setting"
	}
	if state.Through.IsZero() || state.Unfinished != nil && state.Unfinished.Kind == plan.Gaps {
		return "OpportunityHistory is not all loaded yet. Run sync until it finishes"
	}
	for _, field := range stageFields {
		if state.Fields[field] == "" || stages.Table.Column(state.Naming.Column(field)) == nil {
			return "the field " + field + " of OpportunityHistory is not synced"
		}
	}
	for _, field := range orderingFields {
		if strings.Contains(state.Fields[field], hashedMark) {
			return "the field " + field + " of OpportunityHistory is hashed, so the stages cannot be set against their opportunities and times"
		}
	}
	if losses.Removing {
		return "delete_mode: hard removes the stages of deleted opportunities. Turn history on for OpportunityHistory, or use delete_mode: soft"
	}
	return ""
}

// rowFilter names a setting that has chosen among the rows, or returns "".
func rowFilter(selection plan.Selection) string {
	switch {
	case selection.Where != "":
		return "where"
	case selection.Scope != "":
		return "scope"
	case selection.Start.After(firstOrgs):
		return "start_date"
	case !selection.End.IsZero():
		return "end_date"
	}
	return ""
}

// stageRows selects the whole stage history. Its deleted rows count, since
// Salesforce deletes them with their opportunity, which was live until then.
func stageRows(stages *local.StoredObject) string {
	columns := []string{"_deleted_at"}
	inHistory := stages.Table.History != nil
	for _, field := range stageFields {
		column := stages.State.Naming.Column(field)
		columns = append(columns, store.Ident(column)+" AS "+strings.ToLower(field))
		inHistory = inHistory && hasColumn(stages.Table.History, column)
	}
	selected := strings.Join(columns, ", ")
	table := store.Ident(stages.Table.Name)
	query := fmt.Sprintf("SELECT %s FROM main.%s", selected, table)
	if inHistory {
		query += fmt.Sprintf("\n\tUNION ALL SELECT %s FROM %s.%s AS _removed ANTI JOIN main.%[3]s USING (id) WHERE _valid_to IS NULL", selected, historySchema, table)
	}
	return query
}

func hasColumn(columns []store.OwnColumn, name string) bool {
	return (&store.OwnTable{Columns: columns}).Column(name) != nil
}

// deletions selects the spans in which an opportunity was deleted. Its own row
// says that best, then its history, and last the stages that went with it. A
// row that only left a filter says nothing.
func deletions(opportunities *local.StoredObject) string {
	const byStages = `SELECT opportunityid AS id, max(_deleted_at) AS since, NULL::TIMESTAMPTZ AS until
	FROM _stages GROUP BY opportunityid HAVING count(_deleted_at) = count(*)`
	if opportunities == nil || opportunities.Table.Column("id") == nil {
		return byStages
	}
	unfiltered := "_deleted_by IS DISTINCT FROM " + store.Literal(string(rows.ByFilter))
	table := store.Ident(opportunities.Table.Name)
	// A live row gives a span with no start, which holds no time.
	known := fmt.Sprintf("SELECT id, _deleted_at AS since, NULL::TIMESTAMPTZ AS until FROM main.%s WHERE %s", table, unfiltered)
	if hasColumn(opportunities.Table.History, "id") {
		known += fmt.Sprintf(`
	UNION ALL SELECT id, _valid_from, _valid_to FROM %s.%s
	WHERE _deleted_at IS NOT NULL AND %s AND (_valid_to IS NOT NULL OR id NOT IN (SELECT id FROM main.%[2]s))`, historySchema, table, unfiltered)
	}
	return fmt.Sprintf(`WITH _known AS (%s)
	FROM _known UNION ALL FROM (%s) AS _inferred ANTI JOIN (FROM _known WHERE until IS NULL) AS _settled USING (id)`, known, byStages)
}
