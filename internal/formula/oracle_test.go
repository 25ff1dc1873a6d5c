package formula

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/shareddata"
)

// oracleCase is a line of cases.jsonl, which ../shared/data/formulas/SOURCES.md describes.
type oracleCase struct {
	Source, Test, Formula, Type string
	Scale                       *int
	BlanksAsZero                bool   `json:"blanks_as_zero"`
	TimeZone                    string `json:"time_zone"`
	Fields                      []struct{ Name, Type, Formula string }
	Inputs                      map[string]cell
	Expected                    cell
}

// cell is a value as text, which is empty for a blank.
type cell string

func (c *cell) UnmarshalJSON(data []byte) error {
	if data[0] == 't' || data[0] == 'f' {
		*c = cell(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(c))
}

// oracleField is the cases of one formula field, as the rows of one table.
type oracleField []oracleCase

func oracleFields(t *testing.T) []oracleField {
	t.Helper()
	var fields []oracleField
	positions := map[string]int{}
	for _, c := range readLines[oracleCase](t, shareddata.Path(t, "formulas/cases.jsonl")) {
		key := fmt.Sprint(c.Source, c.Test, c.BlanksAsZero)
		if _, ok := positions[key]; !ok {
			positions[key] = len(fields)
			fields = append(fields, nil)
		}
		fields[positions[key]] = append(fields[positions[key]], c)
	}
	return fields
}

// widened gives a field the column that sync would have after these records: a wide DECIMAL if the usual type would lose digits.
func widened(field Field, records []record) Field {
	if kindOf(field.Type) != numberKind {
		return field
	}
	whole, scale, fits := 0, 0, true
	for _, r := range records {
		before, after, _ := strings.Cut(strings.TrimPrefix(r[field.Name], "-"), ".")
		whole = max(whole, len(before))
		scale = max(scale, len(after))
		if field.Type == "currency" {
			fits = fits && len(before) <= 16 && len(after) <= 2
		} else {
			fits = fits && len(strings.Trim(before+after, "0")) <= doubleDigits
		}
	}
	switch {
	case fits:
	case whole+scale <= wideDigits:
		field.StoredType = fmt.Sprintf("DECIMAL(38,%d)", scale)
	default:
		field.StoredType = storedText
	}
	return field
}

// query gives each case's position, whether Matches holds of its expected value, and the computed value in hexadecimal.
func (cases oracleField) query(t *testing.T) string {
	t.Helper()
	first := cases[0]
	var records, parents []record
	for i, c := range cases {
		own := record{"Position": strconv.Itoa(i)}
		parent := record{"Id": strconv.Itoa(i)}
		for name, value := range c.Inputs {
			if ofParent, ok := strings.CutPrefix(name, "Parent__r."); ok && value != "" {
				parent[ofParent] = string(value)
				own["Parent__c"] = parent["Id"]
			} else if value != "" {
				own[name] = string(value)
			}
		}
		if c.Expected != "" {
			own["Result"] = string(c.Expected)
		}
		records = append(records, own)
		parents = append(parents, parent)
	}

	result := computed("Result", first.Type, first.Formula)
	result.Scale = Unrounded
	if first.Scale != nil {
		result.Scale = *first.Scale
	}
	fields := []Field{result}
	for _, described := range first.Fields {
		fields = append(fields, computed(strings.TrimPrefix(described.Name, "Parent__r."), described.Type, described.Formula))
	}
	fields = append(fields, input("Id", "id"), input("Parent__c", "reference"), input("Position", "int"))
	var distinct []Field
	for _, field := range fields {
		if !slices.ContainsFunc(distinct, func(other Field) bool { return other.Name == field.Name }) {
			field.BlanksAsZero = first.BlanksAsZero
			distinct = append(distinct, widened(field, records))
		}
	}

	schema := org{
		"Row":    {rowsOf(distinct, records), distinct, map[string]Relationship{"parent__r": {"Parent__c", []string{"Parent"}}}},
		"Parent": {table: rowsOf(distinct, parents), fields: distinct},
	}
	f, err := Compiler{Schema: schema, TimeZone: cmp.Or(first.TimeZone, "Pacific/Auckland")}.Compile("Row", "Result")
	require.NoError(t, err, first.Formula)
	columns, from := Render(f.Table.SQL, f.Matches, f.Value)
	return fmt.Sprintf("SELECT concat(t.position, ' ', %s, ' ', hex(%s)) AS line FROM %s", columns[0], asAPIText(columns[1], first.Type), from)
}

func (c oracleCase) accepts(got string) bool {
	if got == "" || c.Expected == "" || kindOf(c.Type) != numberKind {
		// The engine's cases have null for a checkbox that fails, where the API has false.
		return got == string(c.Expected) || c.Type == "boolean" && c.Expected == "" && got == "false"
	}
	a, _ := new(big.Rat).SetString(got)
	b, _ := new(big.Rat).SetString(string(c.Expected))
	if c.Scale != nil {
		return a.Cmp(b) == 0
	}
	x, _ := a.Float64()
	y, _ := b.Float64()
	return math.Abs(x-y) <= 1e-12*max(1, math.Abs(y))
}

// knownDifferences lists the cases that give another value, by test: how many there are, and why.
var knownDifferences = map[string]struct {
	cases  int
	reason string
}{
	"testModSwapTypes": {2, remainderOfLongNumber},
	"testAbsUsesMOD":   {2, remainderOfLongNumber},
	"testExpUsesMOD":   {2, remainderOfLongNumber},
	"testLogUsesMOD":   {1, remainderOfLongNumber},
	"testLNUsesMOD":    {1, remainderOfLongNumber},
}

const remainderOfLongNumber = "the divisor is a DOUBLE, so a dividend of 18 digits becomes one too, and the remainder is the digits that it lost"

// judge compares the lines of all the fields' queries, in order, with the expected values.
func judge(t *testing.T, fields []oracleField, lines []string) {
	t.Helper()
	total := len(lines)
	wrong := map[string][]string{}
	for _, cases := range fields {
		require.GreaterOrEqual(t, len(lines), len(cases))
		for _, line := range lines[:len(cases)] {
			parts := append(strings.Fields(line), "")
			position, err := strconv.Atoi(parts[0])
			require.NoError(t, err)
			got, err := hex.DecodeString(parts[2])
			require.NoError(t, err)
			c := cases[position]
			// A value that is compared within a tolerance need not be Salesforce's to the last digit, as Matches asks.
			mustMatch := c.Scale != nil || kindOf(c.Type) != numberKind
			if !c.accepts(string(got)) || mustMatch && parts[1] != "true" {
				wrong[c.Test] = append(wrong[c.Test], fmt.Sprintf("%s of %v (zero: %t) is %q and not %q (matches: %s)", c.Formula, c.Inputs, c.BlanksAsZero, got, c.Expected, parts[1]))
			}
		}
		lines = lines[len(cases):]
	}
	require.Empty(t, lines)
	differing := 0
	for test, cases := range wrong {
		differing += len(cases)
		if len(cases) != knownDifferences[test].cases {
			t.Errorf("%s: %d cases differ:\n%s", test, len(cases), strings.Join(cases[:min(len(cases), 4)], "\n"))
		}
		t.Logf("%s differs: %s", test, knownDifferences[test].reason)
	}
	for _, cases := range fields {
		if test := cases[0].Test; knownDifferences[test].cases > 0 {
			assert.NotEmpty(t, wrong[test], "%s no longer differs", test)
		}
	}
	t.Logf("%d of %d cases give the expected value", total-differing, total)
	assert.GreaterOrEqual(t, float64(total-differing), 0.97*float64(total))
}

func TestFormulasGiveSalesforcesValues(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	runAndJudge(t, oracleFields(t))
}

func TestEveryFifthFormulaGivesSalesforcesValues(t *testing.T) {
	t.Parallel()
	var sample []oracleField
	for five := range slices.Chunk(oracleFields(t), 5) {
		if knownDifferences[five[0][0].Test].cases == 0 {
			sample = append(sample, five[0])
		}
	}
	runAndJudge(t, sample)
}

func runAndJudge(t *testing.T, fields []oracleField) {
	t.Helper()
	db := openDuckDB(t, "")
	var lines []string
	for _, cases := range fields {
		lines = append(lines, ask(t, db, cases.query(t))...)
	}
	judge(t, fields, lines)
}

func TestStoredViewsGiveSalesforcesValuesInAnOlderClient(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	fields := oracleFields(t)
	var views, queries strings.Builder
	for i, cases := range fields {
		fmt.Fprintf(&views, "CREATE VIEW v%d AS %s;\n", i, cases.query(t))
		fmt.Fprintf(&queries, "FROM v%d;\n", i)
	}
	path := filepath.Join(t.TempDir(), "views.duckdb")
	db := openDuckDB(t, path)
	execute(t, db, "BEGIN; "+views.String()+"COMMIT")
	require.NoError(t, db.Close())
	judge(t, fields, askClient(t, path, queries.String()))
}
