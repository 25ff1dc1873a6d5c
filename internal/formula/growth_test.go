package formula

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
)

// nested wraps a text in a template so many times.
func nested(template, innermost string, times int) string {
	for range times {
		innermost = fmt.Sprintf(template, innermost)
	}
	return innermost
}

// chained makes formulas up to F__c, each of which is a template of the one before.
func chained(describeType, template, first string, length int) []Field {
	var fields []Field
	for i := range length {
		fields = append(fields, computed(fmt.Sprintf("F%d__c", i), describeType, fmt.Sprintf(template, first)))
		first = fields[i].Name
	}
	return append(fields, computed("F__c", describeType, first))
}

type deepFormula struct {
	fields []Field
	want   string
}

// deepFormulas would each have 2 to the power of depth terms if they were written out.
func deepFormulas(depth int) map[string]deepFormula {
	alone := func(describeType, text string) []Field { return []Field{computed("F__c", describeType, text)} }
	return map[string]deepFormula{
		"formulas that average":     {chained("double", "(%s + %[1]s) / 2", "Count__c", depth), "1.0"},
		"formulas that choose":      {chained("double", "IF(%s > 0, %[1]s, 1 / %[1]s)", "Count__c", depth), "1.0"},
		"formulas that concatenate": {chained("string", "%s & %[1]s", `LEFT(Name, 1)`, depth), strings.Repeat("A", maxResultLength)},
		"formulas of checkboxes":    {chained("boolean", "%s && (%[1]s || Age__c > 9)", `Age__c > 1`, depth), "true"},
		"ROUND":                     {alone("double", nested("ROUND(%s * 1.001, 2)", "Count__c", depth)), "1.0"},
		"division":                  {alone("double", nested("1 / (%s)", "Count__c", depth)), "1.0"},
		"MOD":                       {alone("double", nested("MOD(%s, Age__c)", "Count__c", depth)), "1.0"},
		"MAX":                       {alone("double", nested("MAX(%s - 1, 1)", "Count__c", depth)), "1.0"},
		"constants":                 {alone("double", nested("SQRT(%s)", "1", depth)), "1.0"},
		"TEXT and VALUE":            {alone("double", nested("VALUE(TEXT(%s))", "Count__c", depth)), "1.0"},
		"BLANKVALUE":                {alone("string", nested(`BLANKVALUE(TRIM(%s), "x")`, "Name", depth)), "Ann"},
		"SUBSTITUTE":                {alone("string", nested(`SUBSTITUTE(%s, "n", "nn")`, "Name", depth)), "A" + strings.Repeat("n", maxResultLength-1)},
		"SUBSTITUTE by a field":     {alone("string", nested(`SUBSTITUTE(%s, "n", Name)`, "Name", depth)), "~"},
		"INITCAP":                   {alone("string", nested(`INITCAP(%s)`, "Name", depth)), "Ann"},
		"ADDMONTHS":                 {alone("date", nested("ADDMONTHS(%s, 0)", "Born__c", depth)), "2020-04-30"},
	}
}

// filtered reads the first row's value through a filter, which DuckDB tries to push down to the table.
func filtered(f *Formula) string {
	return fmt.Sprintf("SELECT coalesce(f__c::VARCHAR, '~') AS line FROM (%s) WHERE id = '1' AND f__c::VARCHAR IS DISTINCT FROM 'other'", f.SQL())
}

func TestSQLGrowsInStepWithNesting(t *testing.T) {
	t.Parallel()
	twice := deepFormulas(60)
	for name, deep := range deepFormulas(30) {
		f, err := compileIn(smallOrg(deep.fields...), "F__c")
		require.NoError(t, err, name)
		deeper, err := compileIn(smallOrg(twice[name].fields...), "F__c")
		require.NoError(t, err, name)
		assert.Less(t, len(deeper.SQL()), 3*len(f.SQL()), name)
	}
}

// Without the renderer's fences, DuckDB would plan this filter with a billion terms.
func TestAFilterOnNestedFormulasIsPlanned(t *testing.T) {
	t.Parallel()
	deep := deepFormulas(30)["formulas that average"]
	f, err := compileIn(smallOrg(deep.fields...), "F__c")
	require.NoError(t, err)
	assert.Equal(t, []string{deep.want}, ask(t, openDuckDB(t, ""), filtered(f)))
}

// longFormulas fill the 3,900 characters that Salesforce allows.
func longFormulas() map[string]deepFormula {
	alone := func(describeType, text string) []Field { return []Field{computed("F__c", describeType, text)} }
	return map[string]deepFormula{
		"a sum":       {alone("double", "Count__c"+strings.Repeat("+1", 1940)), "1941.0"},
		"parentheses": {alone("double", nested("(%s)", "Count__c", 1940)), "1.0"},
		"signs":       {alone("double", nested("-%s", "Count__c", 1940)), "1.0"},
		"ROUND":       {alone("double", nested("ROUND(%s,2)", "Count__c", 430)), "1.0"},
		"texts":       {alone("string", "Name"+strings.Repeat(`&""`, 1290)), "Ann"},
		"IF":          {alone("double", nested("IF(Age__c=0,1/0,%s)", "1", 225)), "1.0"},
		"OR":          {alone("boolean", strings.Repeat("1/Age__c=2||", 320)+"TRUE"), "true"},
		"CASE":        {alone("double", "CASE(Age__c,"+strings.Repeat("1,2,", 960)+"3)"), "3.0"},
		"SUBSTITUTE":  {alone("string", nested(`SUBSTITUTE(%s,"x","yz")`, "Name", 180)), "Ann"},
	}
}

func TestTheLongestFormulasRunAsStoredViews(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	path := filepath.Join(t.TempDir(), "views.duckdb")
	db := openDuckDB(t, path)
	var queries string
	var want []string
	for _, formulas := range []map[string]deepFormula{longFormulas(), deepFormulas(40)} {
		for name, deep := range formulas {
			f, err := compileIn(smallOrg(deep.fields...), "F__c")
			require.NoError(t, err, name)
			view := fmt.Sprintf("v%d", len(want))
			execute(t, db, "CREATE VIEW "+view+" AS "+filtered(f))
			assert.Equal(t, []string{deep.want}, ask(t, db, "FROM "+view), name)
			queries += "FROM " + view + ";\n"
			want = append(want, deep.want)
			if name == "ROUND" {
				// A stored view is not parsed again, and the parser has the lower limit.
				queries += filtered(f) + ";\n"
				want = append(want, deep.want)
			}
		}
	}
	require.NoError(t, db.Close())
	assert.Equal(t, want, askClient(t, path, queries))
}

func TestExpansionsPastTheLimitsAreRefused(t *testing.T) {
	t.Parallel()
	for reason, fields := range map[string][]Field{
		"formulas that read one another": chained("double", "%s", "Count__c", maxChain),
		"steps that each build":          {computed("F__c", "double", nested("SQRT(%s)", "Count__c", maxLayers+1))},
		"parents":                        chained("double", "%s + ReportsTo.%[1]s", "Count__c", maxJoins+1),
	} {
		_, err := compileIn(smallOrg(fields...), "F__c")
		assert.ErrorContains(t, err, reason)
	}
}

func TestFormulasThatFitAloneFitTogether(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	// Together each would build on the column of the one before.
	var values []*Expr
	for e := column(nil, "n"); len(values) <= maxLayers; values = append(values, e) {
		e = sql("($1 + 1)", e)
	}
	columns, from := Render("(SELECT 0 AS n)", values...)
	assert.Less(t, strings.Count(from, "SELECT"), maxLayers/10)
	assert.Equal(t, []string{fmt.Sprint(maxLayers + 1)}, ask(t, openDuckDB(t, ""), "SELECT "+columns[maxLayers]+"::VARCHAR FROM "+from))
}
