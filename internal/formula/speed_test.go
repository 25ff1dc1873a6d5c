package formula

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// usualFormulas use the functions about as often as published formulas do.
var usualFormulas = [][2]string{
	{"string", `Account.Name`},
	{"string", `Account.Parent.Name & " / " & Account.Name`},
	{"currency", `Account.Revenue__c`},
	{"string", `CASESAFEID(Id)`},
	{"string", `HYPERLINK("/" & AccountId, Account.Name, "_self")`},
	{"string", `IF(ISBLANK(Name), "Unknown", UPPER(LEFT(Name, 1)) & MID(Name, 2, 40))`},
	{"string", `CASE(Colours__c, "Red", "Stop", "Green", "Go", "Wait")`},
	{"string", `TEXT(YEAR(Born__c)) & "-Q" & TEXT(CEILING(MONTH(Born__c) / 3))`},
	{"string", `TEXT(ROUND(Count__c, 1)) & " units"`},
	{"string", `IMAGE(IF(Price__c > 5000, "/img/green.png", "/img/red.png"), "flag")`},
	{"currency", `Price__c * Rate__c`},
	{"currency", `Price__c * Age__c - Account.Revenue__c`},
	{"currency", `ROUND(Price__c * 1.19, 2)`},
	{"percent", `IF(Price__c = 0, 0, (Price__c - Count__c) / Price__c)`},
	{"double", `FLOOR((TODAY() - Born__c) / 365.25)`},
	{"double", `MOD(Born__c - DATE(1900, 1, 7), 7)`},
	{"boolean", `AND(Account.Active__c, NOT(ISPICKVAL(Colours__c, "Red")), Count__c > 10)`},
	{"date", `ADDMONTHS(Born__c, 12) - 1`},
	{"date", `DATEVALUE(Seen__c)`},
	{"datetime", `Seen__c + Count__c / 24`},
}

// BenchmarkTwentyFormulas checks the stored values of 500,000 rows, as a sync does, on all cores.
func BenchmarkTwentyFormulas(b *testing.B) {
	var fields []Field
	for i, usual := range usualFormulas {
		fields = append(fields, computed(fmt.Sprintf("F%d", i), usual[0], usual[1]))
	}
	schema := smallOrg(fields...)
	schema["Contact"].table = "contact"
	schema["Account"].table = "account"
	var formulas []*Formula
	var matches []*Expr
	for _, field := range fields {
		f, err := Compiler{Schema: schema, TimeZone: "America/Los_Angeles"}.Compile("Contact", field.Name)
		require.NoError(b, err)
		formulas = append(formulas, f)
		matches = append(matches, f.Matches)
	}
	db := openDuckDB(b, "")
	execute(b, db, `RESET threads;
		CREATE TABLE account AS SELECT printf('001%012dAAA', i) AS id, 'Company number ' || i AS name, printf('001%012dAAA', i // 10) AS parentid,
			i % 2 = 0 AS active__c, (i * 1.37)::DECIMAL(18,2) AS revenue__c FROM range(50000) r(i);
		CREATE TABLE contact AS SELECT printf('003%012dAAA', i) AS id, 'person number ' || i AS name, printf('001%012dAAA', hash(i) % 55000) AS accountid,
			(i % 9973) / 100 AS count__c, (i * 0.37)::DECIMAL(18,2) AS price__c, (i % 1000) / 10 AS rate__c, i % 90 AS age__c,
			DATE '1950-01-01' + (i % 20000)::INTEGER AS born__c, to_timestamp(1.6e9 + i * 97) AS seen__c,
			['Red', 'Green', 'Blue'][i % 3 + 1] AS colours__c FROM range(500000) r(i);
		CREATE OR REPLACE TABLE contact AS FROM contact JOIN (`+Select(formulas[0].Table, formulas...)+`) USING (id)`)

	check := func(matches ...*Expr) func(*testing.B) {
		return func(b *testing.B) {
			columns, from := Render("contact", matches...)
			for b.Loop() {
				require.Empty(b, ask(b, db, "SELECT t.id FROM "+from+" WHERE NOT ("+strings.Join(columns, " AND ")+")"))
			}
		}
	}
	b.Run("together", check(matches...))
	for i, f := range formulas {
		b.Run(fmt.Sprintf("alone/%.30s", f.Field.Formula), check(matches[i]))
	}
}
