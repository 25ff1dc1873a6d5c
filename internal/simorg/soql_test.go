package simorg

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sampleOrg(t testing.TB) *client {
	t.Helper()
	c := newClient(t)
	c.Freeze()
	c.SetClock(time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC))
	first := c.Insert("Account", Values{"Id": "001000000000009", "Name": "apple", "Amount": 5, "Due": "2026-03-09", "Tags": "x;y"})
	c.Advance(time.Second)
	c.Insert("Account", Values{"Id": "00100000000000a", "Name": "Bob's 100%", "Amount": 2e7, "Due": "2026-03-10", "ParentId": first})
	c.Insert("Account", Values{"Id": "00100000000000Z", "Name": "cherry", "OwnerId": MakeID("005", 2)})
	c.Define(ContentDocumentLink(), EventStoreObject("ApiEvent"), Object{Name: "OpenActivity", NotQueryable: true})
	return c
}

func TestSOQLChoosesAndOrdersRows(t *testing.T) {
	c := sampleOrg(t)
	for clause, want := range map[string]string{
		"ORDER BY Id":                "acB",
		"ORDER BY Name DESC LIMIT 2": "cB",
		"ORDER BY Amount":            "caB",
		"ORDER BY Amount DESC NULLS LAST LIMIT 5 OFFSET 1":         "ac",
		"WHERE Id > '00100000000000Z'":                             "B",
		"WHERE Id IN ('001000000000009AAA', '00100000000000A')":    "a",
		"WHERE Name = 'APPLE'":                                     "a",
		`WHERE Name LIKE '%\'s _00\%'`:                             "B",
		"WHERE Amount != 5 ORDER BY Id":                            "cB",
		"WHERE Amount < 20000000":                                  "a",
		"WHERE Amount = null":                                      "c",
		"WHERE Amount NOT IN (5.0, 20000000)":                      "c",
		"WHERE (NOT Name = 'apple') AND (Amount > 1 OR Staff > 1)": "B",
		"WHERE Due = YESTERDAY":                                    "a",
		"WHERE Due > YESTERDAY AND CreatedDate = LAST_N_DAYS:1":    "B",
		"WHERE SystemModstamp <= 2026-03-10T13:00:00+01:00":        "a",
		"WHERE SystemModstamp < 2026-03-10T12:00:00.500Z":          "a",
		"WHERE Tags INCLUDES ('y;x')":                              "a",
		"WHERE Parent.Name = 'apple'":                              "B",
		"WHERE Id IN (SELECT ParentId FROM Account)":               "a",
		"USING SCOPE mine WHERE IsDeleted = FALSE ORDER BY Id":     "aB",
	} {
		var initials strings.Builder
		for _, name := range c.values("SELECT Name FROM Account "+clause, "Name") {
			initials.WriteByte(name[0])
		}
		assert.Equal(t, want, initials.String(), clause)
	}
	assert.Contains(t, c.get(queryPath("SELECT MIN(Name), MAX(Amount) top, COUNT(Amount) FROM Account")).body, `"expr0":"apple","top":2.0E7,"expr1":2`)
}

var refusedSOQL = map[string]string{
	"SELEKT Id FROM Account":                  "unexpected token: SELEKT",
	"SELECT Id, FROM Account":                 "unexpected token: FROM",
	"SELECT * FROM Account":                   "MALFORMED_QUERY",
	"SELECT Bacon__c FROM Account":            `Column:8\nNo such column 'Bacon__c' on entity 'Account'`,
	"SELECT Id FROM Accout":                   "INVALID_TYPE",
	"SELECT Id, id FROM Account":              "duplicate field selected",
	"SELECT COUNT(), Id FROM Account":         "MALFORMED_QUERY",
	"SELECT MAX(Id), Name FROM Account":       "must be grouped",
	"SELECT COUNT() FROM Account ORDER BY Id": "MALFORMED_QUERY",
	"SELECT COUNT() FROM ApiEvent":            "BIG_OBJECT_UNSUPPORTED_OPERATION",
	"SELECT Id FROM OpenActivity":             "does not support query",
	"SELECT Id FROM ContentDocumentLink":      "requires a filter",
	"SELECT Id FROM ContentDocumentLink WHERE LinkedEntityId = '001000000000009' OR ShareType = 'V'": "requires a filter",
	"SELECT Id FROM Account USING SCOPE team":                                                        "not supported",
	"SELECT Id FROM Account WHERE Name = 'a' USING SCOPE mine":                                       "unexpected token: USING",
	"SELECT Id FROM Account WHERE Staff = 1 AND Staff = 2 OR Staff = 3":                              "unexpected token: OR",
	"SELECT Id FROM Account WHERE Notes = 'a'":                                                       "can not be filtered",
	"SELECT Id FROM Account ORDER BY BillingAddress":                                                 "can not be sorted",
	"SELECT Id FROM Account WHERE Id = '001B000001lntWlIAJ'":                                         "invalid ID field",
	"SELECT Id FROM Account WHERE Id > '001'":                                                        "invalid ID field",
	"SELECT Id FROM Account WHERE Id IN ()":                                                          "unexpected token: )",
	"SELECT Id FROM Account WHERE Name = 5":                                                          "should be enclosed in quotes",
	"SELECT Id FROM Account WHERE CreatedDate > '2024-05-01T12:00:00Z'":                              "should not be enclosed in quotes",
	"SELECT Id FROM Account WHERE CreatedDate > 2024-05-01":                                          "must be of type",
	"SELECT Id FROM Account WHERE CreatedDate > 0001-01-01T00:00:00Z":                                "must be of type",
	"SELECT Id FROM Account WHERE Due > 2024-05-01T12:00:00Z":                                        "must be of type",
	"SELECT Id FROM Account WHERE Staff LIKE 5":                                                      "invalid operator",
	`SELECT Id FROM Account WHERE Name = 'a\x'`:                                                      "Illegal character sequence",
	"SELECT Id FROM Account WHERE Name = 'a":                                                         "MALFORMED_QUERY",
	"SELECT Id FROM Account OFFSET 2001":                                                             "NUMBER_OUTSIDE_VALID_RANGE",
	"SELECT Id FROM Account WHERE Name = '" + strings.Repeat("x", 4001) + "'":                        "4000 characters",
	"SELECT Id FROM Account WHERE " + strings.Repeat("(", 200):                                       "QUERY_TOO_COMPLICATED",
}

func TestSOQLThatSalesforceRefuses(t *testing.T) {
	c := sampleOrg(t)
	for soql, want := range refusedSOQL {
		r := c.get(queryPath(soql))
		assert.Equal(t, 400, r.status, soql)
		assert.Contains(t, r.body, want, soql)
	}
}

func FuzzSOQL(f *testing.F) {
	for soql := range refusedSOQL {
		f.Add(soql)
	}
	f.Add(`SELECT MIN(Due) d FROM Account WHERE (NOT Name LIKE 'a\_%') OR Id IN (SELECT ParentId FROM Account WHERE Due = LAST_N_DAYS:3)`)
	f.Add("SELECT Id, BillingAddress FROM Account USING SCOPE mine WHERE Tags EXCLUDES ('x') ORDER BY Name DESC NULLS LAST LIMIT 2 OFFSET 1")
	f.Add("SELECT Label FROM FieldDefinition WHERE EntityDefinitionId = 'Account'")
	org := sampleOrg(f).Org
	f.Fuzz(func(t *testing.T, soql string) {
		c := &call{Request: &Request{}, version: 66}
		c.parse(soql)
		r := org.firstPage(c)
		body := string(r.body())
		if r.status != 200 {
			require.Equal(t, 400, r.status)
			require.Contains(t, body, "errorCode")
			return
		}
		assert.LessOrEqual(t, len(decoded[queryPage](t, response{body: body}).Records), largestBatch)
	})
}
