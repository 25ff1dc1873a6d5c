package config

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var soundFilters = []string{
	`Type = 'Customer' OR (Amount > -1.5 AND NOT Name LIKE 'A\_%')`,
	`Name = ') OR (' AND Site = 'O\'Hare -- /* ; "é" LIMIT 1' AND Path__c = 'C:\\'`,
	`Id IN (SELECT AccountId FROM Contact WHERE CreatedDate = LAST_N_DAYS:30)`,
	`Order.Status = 'A' AND Limit__c > 1 AND Group.With = 2 AND Offset > 3 AND CloseDate < 2024-05-01T00:00:00+02:00`,
	`DISTANCE(Spot__c, GEOLOCATION(37.7,-122.4), 'mi') < 20 AND Tags__c INCLUDES ('a;b')`,
}

var escapingFilters = []string{
	`a = 1) OR (b = 2`, `(a = 1`, `a = 'x`, `a = 'x\'`, `a = 'x\\') OR (b = '`, `a = 1 ORDER  BY b`, "a = 1\nlimit 5", `(a = 1)LIMIT 5`,
	`a = 1 OFFSET 2`, `a = 1 GROUP BY a`, `a = 1 WITH USER_MODE`, `a = 'x'FOR UPDATE`, `a = 1 ALL ROWS`, `a = 1; b`, `a = 1 -- b`,
	`a = 1 /* b */`, `a = 1 // b`, `a = "x"`, `a = ‘x’`, `a = \'x`, "a = 'x\ny'", "a = 1\x00", `SELECT Id FROM Account`, `WHERE`,
	strings.Repeat("(", 101) + "a = 1" + strings.Repeat(")", 101),
}

func TestRowFilters(t *testing.T) {
	for _, filter := range soundFilters {
		checked, problem := checkWhere(filter)
		require.Nil(t, problem, filter)
		assert.Equal(t, filter, checked)
	}
	for _, filter := range append(escapingFilters, strings.Repeat("a", maxWhereBytes+1)) {
		_, problem := checkWhere(filter)
		assert.NotNil(t, problem, "%.80s", filter)
	}
	checked, _ := checkWhere("WHERE a = 1\r\n\tAND b = ' '")
	assert.Equal(t, "a = 1   AND b = ' '", checked)
}

// FuzzWhere checks accepted filters by another method: it removes literals,
// then innermost pairs, until only the enclosing pair could be left.
func FuzzWhere(f *testing.F) {
	for _, filter := range append(soundFilters, escapingFilters...) {
		f.Add(filter)
	}
	literal, pair := regexp.MustCompile(`'(?:[^'\\]|\\.)*'`), regexp.MustCompile(`\([^()]*\)`)
	f.Fuzz(func(t *testing.T, filter string) {
		checked, problem := checkWhere(filter)
		if problem != nil {
			return
		}
		code := literal.ReplaceAllString(checked, "s")
		require.NotRegexp(t, `['";\\\r\n]|--|/\*|//|(?i)\sorder\s+by\s|\slimit\s+\d+$`, code)
		for pair.MatchString(code) {
			code = pair.ReplaceAllString(code, "p")
		}
		require.False(t, strings.ContainsAny(code, "()"), checked)
	})
}
