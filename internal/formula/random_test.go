package formula

import (
	"flag"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
)

var seed = flag.Uint64("seed", 1, "the seed of the random formulas and rows")

func seeded() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// hardColumns have the values at the edges of each stored type, and of each function's domain.
var hardColumns = []struct {
	describeType, storedType string
	values                   []string
}{
	{"double", storedDouble, []string{"0", "-1", "0.5", "2", "13", "31", "55296", "1e18", "-1e19", "1.7e308", "-1.7e308", "5e-324", "nan", "inf", "-inf"}},
	{"percent", storedDouble, []string{"0", "-50", "100", "1e300"}},
	{"int", storedInteger, []string{"0", "-1", "1", "12", "2147483648", "9223372036854775807", "-9223372036854775808"}},
	{"currency", "DECIMAL(18,2)", []string{"0", "-0.01", "3", "9999999999999999.99", "-9999999999999999.99"}},
	{"currency", "DECIMAL(18,0)", []string{"0", "-1", "999999999999999999", "-999999999999999999"}},
	{"double", "DECIMAL(18,18)", []string{"0", "0.999999999999999999", "-0.999999999999999999"}},
	{"double", "DECIMAL(38,2)", []string{"0", "99999999999999999999.99", "999999999999999999999999999999999999.99"}},
	{"percent", "DECIMAL(38,30)", []string{"0", "1e-30", "-99999999.999999999999999999999999999999"}},
	{"double", storedText, []string{"1", "n/a", "1e999", "nan"}},
	{"string", storedText, []string{"", " ", "a", "%", `\`, "é😀\u0301", "1e999", "-.5", "0000-00-00", "9999-12-31 23:59:59", "2023-02-29", "23:59:59.999", "km", strings.Repeat("a", 2000)}},
	{"reference", storedText, []string{"", acmeID, "😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀"}},
	{"boolean", "BOOLEAN", []string{"true", "false"}},
	{"date", "DATE", []string{"0000-01-01", "0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"}},
	{"date", storedText, []string{"2024-02-29", "infinity", "290000-01-01", "soon"}},
	{"datetime", storedDatetime, []string{"0001-01-01T00:00:00Z", "1969-12-31T23:59:59.999Z", "2024-03-10T10:00:00Z", "9999-12-31T23:59:59.999Z"}},
	{"time", "TIME", []string{"00:00:00", "23:59:59.999", "24:00:00"}},
	{"time", storedText, []string{"12:00:00.000Z", "noon"}},
}

// formulaMaker writes formulas of the right types from the table of functions.
type formulaMaker struct {
	random *rand.Rand
	// terms has the texts made so far, by kind. Later ones are built from earlier ones.
	terms map[kind][]string
	org   org
}

func newFormulaMaker(random *rand.Rand) *formulaMaker {
	m := &formulaMaker{random: random, terms: map[kind][]string{
		numberKind: {"0", "-1", "2", ".5", "18", "-20", "100", "999999999999999999", "0.00000000000000000001", strings.Repeat("9", 37), strings.Repeat("9", 45), "NULL"},
		textKind:   {`""`, `"a"`}, locationKind: {"GEOLOCATION(90, 180)"},
	}}
	fields := []Field{input("Id", "id")}
	records := make([]record, 150)
	for i := range records {
		records[i] = record{}
	}
	for i, hard := range hardColumns {
		field := input(fmt.Sprintf("C%d", i), hard.describeType)
		field.StoredType = hard.storedType
		fields = append(fields, field)
		m.terms[kindOf(field.Type)] = append(m.terms[kindOf(field.Type)], field.Name, field.Name)
		for _, r := range records {
			if n := random.IntN(len(hard.values) + 1); n < len(hard.values) {
				r[field.Name] = hard.values[n]
			}
		}
	}
	m.org = org{"Contact": {table: rowsOf(fields, records), fields: fields}}
	return m
}

// call writes a call in one form, and gives the kind of its result.
func (m *formulaMaker) call(t *testing.T, name string, f form) (string, kind) {
	free := map[byte]kind{}
	var args []string
	for _, letter := range []byte(stretch(f.signature, 2+m.random.IntN(5))) {
		wanted := kind(letter)
		if isFree(letter) {
			if free[letter] == 0 {
				free[letter] = pick(m.random, []kind("nnnbsdmt"))
			}
			wanted = free[letter]
		}
		args = append(args, pick(m.random, m.terms[wanted]))
	}
	text := name + "(" + strings.Join(args, ", ") + ")"
	if precedence[name] > 0 && len(args) == 2 {
		text = "(" + args[0] + " " + name + " " + args[1] + ")"
	}
	tree, refusal := parse(text)
	require.Nil(t, refusal, text)
	c := compilation{Compiler: Compiler{Schema: m.org, TimeZone: "GMT"}}
	v, refusal := c.evaluate(tree, scope{row: row{object: "Contact"}})
	require.Nil(t, refusal, text)
	return text, v.kind
}

// round makes a formula field of every form of every function.
func (m *formulaMaker) round(t *testing.T) []Field {
	var fields []Field
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		for _, f := range functions[name] {
			text, k := m.call(t, name, f)
			if len(text) < 150 {
				m.terms[k] = append(m.terms[k], text)
			}
			// The result is compared with a column of hard values.
			candidates := slices.DeleteFunc(slices.Clone(m.org["Contact"].fields), func(field Field) bool { return kindOf(field.Type) != k })
			if len(candidates) > 0 {
				field := pick(m.random, candidates)
				field.Name = "F"
				field.Formula = text
				field.Scale = pick(m.random, []int{Unrounded, 0, 2, 18})
				field.BlanksAsZero = m.random.IntN(2) == 0
				fields = append(fields, field)
			}
		}
	}
	return fields
}

func TestNoValueMakesAQueryFail(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	m := newFormulaMaker(seeded())
	contact := m.org["Contact"]
	path := filepath.Join(t.TempDir(), "views.duckdb")
	db := openDuckDB(t, path)
	execute(t, db, "CREATE TABLE contact AS "+contact.table)
	var queries []string
	for range 2 {
		for _, field := range m.round(t) {
			f, err := compileIn(org{"Contact": {table: "contact", fields: append([]Field{field, input("Seen__c", "datetime")}, contact.fields...)}}, "F")
			require.NoError(t, err, field.Formula)
			columns, from := Render("(SELECT *, now() AS seen__c FROM contact)", f.Value, f.Matches)
			view := fmt.Sprintf("v%d", len(queries))
			_, err = db.ExecContext(t.Context(), fmt.Sprintf("CREATE VIEW %s AS SELECT count(%s) || sign(count(%s) + 1) AS line FROM %s", view, columns[1], columns[0], from))
			require.NoError(t, err, field.Formula)
			var line string
			assert.NoError(t, db.QueryRowContext(t.Context(), "FROM "+view).Scan(&line), "%+v", field)
			assert.Equal(t, "1501", line, "Matches is never NULL: %+v", field)
			queries = append(queries, "FROM "+view+";\n")
		}
	}
	require.NoError(t, db.Close())
	assert.Equal(t, slices.Repeat([]string{"1501"}, len(queries)), askClient(t, path, strings.Join(queries, "")))
}

// TestDoublesRoundAsDecimalsDo uses inputs of few digits, so that many results fall exactly on a half or a whole.
func TestDoublesRoundAsDecimalsDo(t *testing.T) {
	t.Parallel()
	random := seeded()
	sum := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Add(a, b) }
	less := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
	times := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
	over := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Quo(a, b) }
	whole := func(a *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(a.Num(), a.Denom())) }
	hundred := big.NewRat(100, 1)
	formulas := map[string]func(a, b, c *big.Rat) *big.Rat{
		"A * C":                   func(a, _, c *big.Rat) *big.Rat { return times(a, c) },
		"(A - B) * C":             func(a, b, c *big.Rat) *big.Rat { return times(less(a, b), c) },
		"(A - B) / C":             func(a, b, c *big.Rat) *big.Rat { return over(less(a, b), c) },
		"A / C - B / C":           func(a, b, c *big.Rat) *big.Rat { return over(less(a, b), c) },
		"(A - B) * (C + A - B)":   func(a, b, c *big.Rat) *big.Rat { return times(less(a, b), sum(c, less(a, b))) },
		"FLOOR((A - B) * 100)":    func(a, b, _ *big.Rat) *big.Rat { return whole(times(less(a, b), hundred)) },
		"CEILING((A - B) * 100)":  func(a, b, _ *big.Rat) *big.Rat { return times(less(a, b), hundred) },
		"VALUE(TEXT(A - B)) * C":  func(a, b, c *big.Rat) *big.Rat { return times(less(a, b), c) },
		"MOD(A, C)":               func(a, _, c *big.Rat) *big.Rat { return less(a, times(c, whole(over(a, c)))) },
		"IF(A + C - A = C, C, 0)": func(_, _, c *big.Rat) *big.Rat { return c },
	}
	fields := []Field{input("Id", "id"), input("A", "double"), input("B", "double"), input("C", "double")}
	var texts []string
	for text := range formulas {
		fields = append(fields, computed(fmt.Sprintf("F%d", len(texts)), "double", text))
		texts = append(texts, text)
	}
	records := make([]record, 500)
	for i := range records {
		cents := random.Int64N(2e9) - 1e9
		a, b := big.NewRat(cents, 100), big.NewRat(cents+random.Int64N(2000)-1000, 100)
		c := big.NewRat(1+random.Int64N(40), 10)
		records[i] = record{"A": a.FloatString(2), "B": b.FloatString(2), "C": c.FloatString(1)}
		for n, text := range texts {
			records[i][fmt.Sprintf("F%d", n)] = formulas[text](a, b, c).FloatString(2)
		}
	}
	db := openDuckDB(t, "")
	execute(t, db, "CREATE TABLE contact AS "+rowsOf(fields, records))
	for n, text := range texts {
		f, err := compileIn(org{"Contact": {table: "contact", fields: fields}}, fmt.Sprintf("F%d", n))
		require.NoError(t, err)
		columns, from := Render("contact", f.Value, f.Matches)
		assert.Empty(t, ask(t, db, fmt.Sprintf("SELECT concat_ws(' ', a, b, c, f%d, %s) FROM %s WHERE f%[1]d IS DISTINCT FROM %[2]s OR NOT %[4]s", n, columns[0], from, columns[1])), text)
	}
}
