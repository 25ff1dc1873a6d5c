package formula

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/shareddata"
)

// withRecordType is an org in which $RecordType resolves.
var withRecordType = org{
	"Row":        {fields: []Field{input("RecordTypeId", "reference")}, relationships: map[string]Relationship{"recordtype": {"RecordTypeId", []string{"RecordType"}}}},
	"RecordType": {fields: []Field{input("Id", "id"), input("Name", "string"), input("DeveloperName", "string")}},
}

func callsOf(t term) []callTerm {
	call, ok := t.(callTerm)
	if !ok {
		return nil
	}
	calls := []callTerm{call}
	for _, arg := range call.args {
		calls = append(calls, callsOf(arg)...)
	}
	return calls
}

// lacking names the functions and globals of a formula that do not compile.
// The published formulas come without the types of their inputs, so each call is tried alone.
func lacking(t *testing.T, text string) []string {
	t.Helper()
	tree, refusal := parse(text)
	require.Nil(t, refusal, text)
	references, err := References(text)
	require.NoError(t, err)

	// NULL fits any argument, so a call on NULLs compiles if the function is known and takes that many.
	var terms []term
	for _, call := range callsOf(tree) {
		terms = append(terms, callTerm{call.name, slices.Repeat([]term{keywordTerm("NULL")}, len(call.args))})
	}
	for _, reference := range references {
		if reference.Global {
			terms = append(terms, reference)
		}
	}
	names := map[string]bool{}
	for _, term := range terms {
		c := compilation{Compiler: Compiler{Schema: withRecordType, TimeZone: "GMT"}}
		if _, refusal := c.evaluate(term, scope{row: row{object: "Row"}}); refusal != nil {
			names[refusal.Name] = true
		}
	}
	return slices.Collect(maps.Keys(names))
}

func TestPublishedFormulasParseAndMostNeedNothingMore(t *testing.T) {
	t.Parallel()
	formulas := readLines[struct{ Formula string }](t, shareddata.Path(t, "formulas/real.jsonl"))
	covered := 0
	stopped := map[string]int{}
	for _, f := range formulas {
		names := lacking(t, f.Formula)
		if len(names) == 0 {
			covered++
		}
		for _, name := range names {
			stopped[name]++
		}
	}
	t.Logf("%d of %d need nothing more; the others need %v", covered, len(formulas), stopped)
	assert.GreaterOrEqual(t, float64(covered), 0.85*float64(len(formulas)))
}
