package formula

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	acmeID   = "001000000000AcmEAA"
	parentID = "001000000000TopAAE"
	userID   = "005000000000AnnAAE"
	queueID  = "00G000000000QueEAE"
)

// smallOrg has two contacts. The first has an account, which has a parent, and the second is blank but for its owner, a queue.
func smallOrg(more ...Field) org {
	zeroed := computed("Zeroed__c", "double", "Count__c + 1")
	zeroed.BlanksAsZero = true
	contact := append([]Field{
		input("Id", "id"), input("Name", "string"), input("AccountId", "reference"), input("OwnerId", "reference"), input("ReportsToId", "reference"),
		input("Count__c", "double"), input("Price__c", "currency"), input("Rate__c", "percent"), input("Age__c", "int"),
		input("Born__c", "date"), input("Seen__c", "datetime"), input("Colours__c", "multipicklist"), input("Lead__c", "reference"),
		input("Home__c", "location"), input("Home__Latitude__s", "double"), input("Home__Longitude__s", "double"),
		computed("Third__c", "double", "Count__c / 3"), computed("Broken__c", "double", "1 / (Count__c - 1)"), zeroed,
	}, more...)
	account := []Field{
		input("Id", "id"), input("Name", "string"), input("ParentId", "reference"), input("Active__c", "boolean"), input("Revenue__c", "currency"),
		input("BillingAddress", "address"), input("BillingLatitude", "double"), input("BillingLongitude", "double"),
		computed("Label__c", "string", `"Account " & Name & "/" & Parent.Name`), computed("Household__pc", "string", "CASESAFEID(Account)"),
	}
	named := []Field{input("Id", "id"), input("Name", "string")}
	return org{
		"Contact": {
			table: rowsOf(contact, []record{{
				"Id": "1", "Name": "Ann", "AccountId": acmeID, "OwnerId": userID, "Count__c": "1", "Price__c": "1234567890123456.78", "Rate__c": "45",
				"Age__c": "7", "Born__c": "2020-04-30", "Seen__c": "2024-03-10T07:59:59Z", "Colours__c": "Red;Dark Blue",
				"Home__Latitude__s": "0", "Home__Longitude__s": "0",
			}, {"Id": "2", "OwnerId": queueID}}),
			fields: contact,
			relationships: map[string]Relationship{
				"account": {"AccountId", []string{"Account"}}, "owner": {"OwnerId", []string{"Group", "User"}},
				"reportsto": {"ReportsToId", []string{"Contact"}}, "lead__r": {"Lead__c", []string{"Lead"}},
			},
		},
		"Account": {
			table: rowsOf(account, []record{
				{"Id": acmeID, "Name": " Acme ", "ParentId": parentID, "Active__c": "true", "Revenue__c": "10.5", "BillingLatitude": "0", "BillingLongitude": "1"},
				{"Id": parentID, "Name": "Top"},
			}),
			fields:        account,
			relationships: map[string]Relationship{"parent": {"ParentId", []string{"Account"}}},
		},
		"User":  {table: rowsOf(named, []record{{"Id": userID, "Name": "Una"}}), fields: named},
		"Group": {table: rowsOf(named, []record{{"Id": queueID, "Name": "Support"}}), fields: named},
	}
}

func compileIn(schema org, name string) (*Formula, error) {
	return Compiler{Schema: schema, TimeZone: "America/Los_Angeles", Now: "t.seen__c"}.Compile("Contact", name)
}

// valuesQuery gives a formula's value in each row, with ~ for NULL.
func valuesQuery(f *Formula) string {
	return fmt.Sprintf("SELECT coalesce(%s, '~') FROM (%s) ORDER BY id", asAPIText(identifier(f.Field.Column), f.Field.Type), f.SQL())
}

func TestFormulasGiveTheseValuesForAFullAndABlankRow(t *testing.T) {
	t.Parallel()
	db := openDuckDB(t, "")
	for _, c := range []struct{ text, resultType, full, blank string }{
		{`account.PARENT.name`, "string", "Top", "~"},
		{`Account.Label__c`, "string", "Account  Acme /Top", "~"},
		{`Account.Household__pc`, "string", acmeID, "~"},
		{`NOT(Account.Active__c)`, "boolean", "false", "true"},
		{`Owner:User.Name & "|" & Owner:Queue.Name`, "string", "Una|", "|Support"},
		{`AccountId & " " & CASESAFEID(Account.Id)`, "string", acmeID[:15] + " " + acmeID, "~"},
		{`CASESAFEID("00D3h000002sxWV" & "")`, "string", "00D3h000002sxWVEAY", "00D3h000002sxWVEAY"},
		{`Third__c * 3`, "double", "1.0", "~"},
		{`Zeroed__c + Age__c`, "double", "9.0", "~"},
		{`Zeroed__c`, "double", "2.0", "1.0"},
		{`BLANKVALUE(Broken__c, 5)`, "double", "~", "5.0"},
		{`IF(Count__c = 1, 0, Broken__c)`, "double", "0.0", "~"},
		{`Count__c = 1 || Broken__c > 0`, "boolean", "true", "false"},
		{`Broken__c > 0 || TRUE`, "boolean", "false", "true"},
		{`CASE(Age__c, 7, "seven", 1/0, "never", "other")`, "string", "seven", "~"},
		{`"a" & TEXT(SQRT(-Count__c))`, "string", "~", "a"},
		{`2*3^2 + -2^2 - 1 - 1`, "double", "38.0", "38.0"},
		{`Price__c * 3 + 0.01`, "currency", "3703703670370370.35", "~"},
		{`Price__c / 4`, "currency", "308641972530864.20", "~"},
		{`Account.Revenue__c * Rate__c`, "currency", "4.73", "~"},
		{`Count__c * 2.01 * 0.5`, "double", "1.01", "~"},
		{`TEXT(Count__c * 1000000.1 - 1000000)`, "string", ".1", "~"},
		{`Count__c * 0.1 + 0.2 = 0.3`, "boolean", "true", "false"},
		{`1 / (Count__c * 0.1 + 0.2 - 0.3)`, "double", "~", "~"},
		{`TEXT(Count__c / 100000) & " " & TEXT(Count__c * 100000000000000000) & " " & TEXT(-Count__c * 10.05)`, "string", ".00001 100000000000000000 -10.05", "~"},
		{`ROUND(-Count__c / 1000, 0)`, "double", "0.0", "~"},
		{`Rate__c / 2`, "percent", "22.5", "~"},
		{`TODAY()`, "date", "2024-03-09", "~"},
		{`DATEVALUE(Seen__c + 1/86400)`, "date", "2024-03-10", "~"},
		{`NOW() + 0.5`, "datetime", "2024-03-10T19:59:59.000Z", "~"},
		{`TIMENOW() - 8 * 3600000`, "time", "23:59:59.000Z", "~"},
		{`DATETIMEVALUE(TEXT(Seen__c)) = Seen__c`, "boolean", "true", "false"},
		{`ADDMONTHS(Born__c, 1)`, "date", "2020-05-31", "~"},
		{`Born__c + Price__c`, "date", "~", "~"},
		{`TEXT(PICKLISTCOUNT(Colours__c)) & IF(INCLUDES(Colours__c, "Blue"), "!", "")`, "string", "2", "0"},
		{`Name & BR() & TEXT(LEN(BR()))`, "string", "Ann<br>12", "<br>12"},
		{`RPAD(Name, 2000, "x")`, "string", "Ann" + strings.Repeat("x", 1297), "~"},
		{`DISTANCE(Home__c, Account.BillingAddress, "km")`, "double", "111.2", "~"},
	} {
		f, err := compileIn(smallOrg(computed("F__c", c.resultType, c.text)), "f__c")
		require.NoError(t, err, c.text)
		assert.Equal(t, []string{c.full, c.blank}, ask(t, db, valuesQuery(f)), c.text)
	}
}

func TestTextInAFormulaStaysData(t *testing.T) {
	t.Parallel()
	db := openDuckDB(t, "")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, data := range []string{`'); DROP TABLE x; --`, `$1 $$ ? %s \' \`, `t."#1" /* */`, "a\x00b\x1b[2J\r\n\u00a0\u2003c", "concat("} {
		field := computed(`F"$1`, "string", `"<" & "`+escape.Replace(data)+`" & ">"`)
		f, err := compileIn(smallOrg(field), field.Name)
		require.NoError(t, err)
		assert.Equal(t, "<"+data+">", ask(t, db, valuesQuery(f))[0])
		assert.NotContains(t, f.SQL(), "\x1b")
	}
}

func TestAMirrorCopiesTheFirstParentThatTheRowNames(t *testing.T) {
	t.Parallel()
	name := input("Shown", "string")
	name.Mirrors = []Mirror{{"AccountId", "Account", "Name"}, {"OwnerId", "Group", "Name"}}
	id := input("TopId", "reference")
	id.Mirrors = []Mirror{{"AccountId", "Account", "ParentId"}}
	schema := smallOrg(name, id, computed("Short__c", "string", "TopId"))
	db := openDuckDB(t, "")
	for field, want := range map[string][]string{"Shown": {" Acme ", "Support"}, "TopId": {parentID, "~"}, "Short__c": {parentID[:15], "~"}} {
		f, err := compileIn(schema, field)
		require.NoError(t, err)
		assert.Equal(t, want, ask(t, db, valuesQuery(f)), field)
	}
}

func TestWidenedColumnsAreReadAsTheirFieldsType(t *testing.T) {
	t.Parallel()
	db := openDuckDB(t, "")
	for _, c := range []struct{ describeType, storedType, stored, text, want string }{
		{"double", "DECIMAL(38,9)", "123456789.123456789", "TEXT(X * 2)", "246913578.246913578"},
		{"percent", "DECIMAL(38,3)", "12.5", "TEXT(X)", ".125"},
		{"int", storedDouble, "2.5", "TEXT(X + 1)", "3.5"},
		{"currency", storedText, "1.25", "TEXT(X * 2)", "2.5"},
		{"currency", storedText, "n/a", "TEXT(X * 2)", "~"},
		{"date", storedDatetime, "2024-01-31T23:30:00Z", "TEXT(X + 1)", "2024-02-01"},
		{"date", storedText, "2024-01-31", "TEXT(X + 1)", "2024-02-01"},
		{"datetime", storedText, "2024-01-31T23:30:00.000Z", "TEXT(X)", "2024-01-31 23:30:00Z"},
		{"time", storedText, "23:30:00.120Z", "TEXT(X)", "23:30:00.120"},
		{"boolean", storedText, "true", `IF(X, "yes", "no")`, "yes"},
	} {
		x := input("X", c.describeType)
		x.StoredType = c.storedType
		fields := []Field{input("Id", "id"), x, computed("F", "string", c.text)}
		f, err := compileIn(org{"Contact": {table: rowsOf(fields, []record{{"X": c.stored}}), fields: fields}}, "F")
		require.NoError(t, err)
		assert.Equal(t, []string{c.want}, ask(t, db, valuesQuery(f)), c)
	}
}

func TestMatchesAllowsMoreDigitsThanTheScaleAndNothingElse(t *testing.T) {
	t.Parallel()
	db := openDuckDB(t, "")
	for _, c := range []struct {
		text, resultType, storedType string
		same, different              []string
	}{
		{"2 / 3", "double", storedDouble, []string{"0.67", "0.6667", "0.666666666666667", "0.6666666666666666"}, []string{"", "0.66", "0.7", "0.668", "1", "nan"}},
		{"2 / 3", "currency", "DECIMAL(38,20)", []string{"0.67", "0.66666666666666666667"}, []string{"", "0.6667001"}},
		{"2 / 3", "percent", storedText, []string{"66.67", "66.66667"}, []string{"0.67", "text"}},
		{"1.005", "currency", "DECIMAL(18,3)", []string{"1.01", "1.005"}, []string{"1.00", "1.006"}},
		{"1234567890123456.78", "currency", "DECIMAL(18,2)", []string{"1234567890123456.78"}, []string{"1234567890123456.79"}},
		{"1 / 0", "double", storedDouble, []string{""}, []string{"0"}},
		{`"a"`, "string", storedText, []string{"a"}, []string{"", "A", "a "}},
		{`" "`, "string", storedText, []string{""}, []string{"a"}},
		{"1 / 0 > 1", "boolean", "BOOLEAN", []string{"false"}, []string{"true"}},
		{"DATE(2024, 2, 29)", "date", "DATE", []string{"2024-02-29"}, []string{"", "2024-03-01"}},
	} {
		field := computed("F", c.resultType, c.text)
		field.StoredType = c.storedType
		fields := []Field{input("Id", "int"), field}
		var records []record
		for i, stored := range slices.Concat(c.same, c.different) {
			records = append(records, record{"Id": fmt.Sprint(i)})
			if stored != "" {
				records[i]["F"] = stored
			}
		}
		f, err := compileIn(org{"Contact": {table: rowsOf(fields, records), fields: fields}}, "F")
		require.NoError(t, err)
		columns, from := Render(f.Table.SQL, f.Matches)
		want := slices.Concat(slices.Repeat([]string{"true"}, len(c.same)), slices.Repeat([]string{"false"}, len(c.different)))
		assert.Equal(t, want, ask(t, db, fmt.Sprintf("SELECT %s::VARCHAR FROM %s ORDER BY t.id", columns[0], from)), c)
	}
}

func TestAFormulaListsWhatItReads(t *testing.T) {
	t.Parallel()
	f, err := compileIn(smallOrg(computed("F__c", "string", `Account.Label__c & TEXT(Third__c) & account.name & TEXT(TODAY())`)), "F__c")
	require.NoError(t, err)
	var inputs []string
	for _, input := range f.Inputs {
		alias := RowAlias
		if input.Join != nil {
			alias = input.Join.Alias
		}
		inputs = append(inputs, alias+" "+input.Object+"."+input.Field.Name)
	}
	assert.ElementsMatch(t, []string{
		"t Contact.AccountId", "t Contact.Count__c", `"AccountId:Account" Account.Name`, `"AccountId:Account" Account.ParentId`,
		`"AccountId:Account.ParentId:Account" Account.Name`,
	}, inputs)
	require.Len(t, f.Joins, 2)
	assert.Same(t, f.Joins[0], f.Joins[1].From)
	assert.True(t, f.ReadsClock)
	assert.False(t, f.ReadsTimeOfDay)

	f, err = compileIn(smallOrg(computed("F__c", "date", `DATEVALUE(Seen__c)`)), "F__c")
	require.NoError(t, err)
	assert.False(t, f.ReadsClock)
}

func TestFormulasOfOneTableShareTheirJoins(t *testing.T) {
	t.Parallel()
	schema := smallOrg(computed("A__c", "string", "Account.Name"), computed("B__c", "string", "Account.Parent.Name"))
	a, err := compileIn(schema, "A__c")
	require.NoError(t, err)
	b, err := compileIn(schema, "B__c")
	require.NoError(t, err)
	query := Select(a.Table, a, b)
	assert.Equal(t, 2, strings.Count(query, "LEFT JOIN"))
	assert.Equal(t, []string{"1 Acme Top", "2"}, ask(t, openDuckDB(t, ""), "SELECT concat_ws(' ', id, a__c, b__c) FROM ("+query+") ORDER BY id"))
}

func TestARefusalNamesItsCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text   string
		cause  Cause
		reason string
	}{
		{`Lead__r.Name`, CauseInput, "it needs Lead: it is not synced; add it to include_objects"},
		{`Account.Secret__c`, CauseInput, "it needs Account.Secret__c: the user cannot see it"},
		{`Owner.Name`, CauseInput, "it needs Contact.Owner: it can lead to several objects, and the formula names none"},
		{`Owner:Robot.Name`, CauseInput, `it needs Contact.Owner: it leads to no object "Robot" that the user can see`},
		{`$User.Email`, CauseGlobal, "it reads $User.Email, and no table holds the values of $User"},
		{`Session__c`, CauseFunction, "it calls GETSESSIONID, whose value only Salesforce knows (in the formula Contact.Session__c)"},
		{`soundex(Name)`, CauseFunction, "it calls SOUNDEX, which has no translation to SQL"},
		{`Name & 1`, CauseType, "& cannot be applied to text, a number"},
		{`IF(TRUE, Name)`, CauseType, "IF cannot be applied to a checkbox, text"},
		{`CASE(Name, "a", "b", "c", "d")`, CauseType, "CASE cannot be applied to text, text, text, text, text"},
		{`Age__c`, CauseType, "it gives a number, and the field's type is string"},
		{`F__c`, CauseCycle, "Contact.F__c reads itself"},
		{`Loop__c`, CauseCycle, "Contact.F__c reads itself (in the formula Contact.Loop__c)"},
		{`LEFT(Name 1)`, CauseSyntax, `its text has "1" in place of "," or ")" at character 11`},
		{`Name &`, CauseSyntax, "its text has its end in place of a value at character 7"},
		{strings.Repeat("(", maxNesting) + "Name", CauseLimit, "it has more than 2000 levels of nesting"},
		{strings.Repeat("Name&", maxTextBytes), CauseLimit, "it has more than 32000 bytes of text"},
		{strings.Repeat("1+", maxTerms/2) + "1", CauseLimit, "it has more than 20000 values, operators and calls, with the formulas that it reads"},
		{strings.Repeat("ReportsTo.", maxJoins+1) + "Name", CauseLimit, "it has more than 50 parents"},
	} {
		schema := smallOrg(computed("F__c", "string", c.text), computed("Session__c", "string", "GETSESSIONID()"), computed("Loop__c", "string", "ReportsTo.F__c"))
		_, err := compileIn(schema, "F__c")
		refusal, ok := errors.AsType[*Unsupported](err)
		require.True(t, ok, c.reason)
		assert.Equal(t, c.cause, refusal.Cause, c.reason)
		assert.EqualError(t, err, c.reason)
	}

	_, err := compileIn(smallOrg(computed("F__c", "string", "Lead__r.Name")), "F__c")
	assert.ErrorIs(t, err, errNotSynced)
	_, err = Compiler{Schema: smallOrg(computed("F__c", "date", "TODAY()"))}.Compile("Contact", "F__c")
	assert.ErrorContains(t, err, "time zone")
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		`IF(ISBLANK(Account.Name), "a\"b", Owner:User.Name & TEXT(Price__c * -.5 ^ 2))`,
		`/* c */ TEXT(CASE(NULL, NULL, Born__c + 1, {!Born__c})) + $System.OriginDateTime`,
		`TEXT(ROUND(Count__c / 3., Age__c) >= 1 && !TRUE || NOT FALSE)`,
	} {
		f.Add(seed)
	}
	schema := smallOrg(Field{})
	fields := schema["Contact"].fields
	f.Fuzz(func(t *testing.T, text string) {
		references, _ := References(text)
		fields[len(fields)-1] = computed("F__c", "string", text)
		compiled, err := compileIn(schema, "F__c")
		if err != nil {
			require.ErrorAs(t, err, new(*Unsupported))
			return
		}
		require.NotContains(t, compiled.SQL(), "\x00")
		if len(compiled.Inputs) > 0 {
			require.NotEmpty(t, references)
		}
	})
}
