package proof

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheRowsThatMayHaveChangedAreCompared(t *testing.T) {
	level := revisions{Own: "own", Parents: "parents"}
	written := revisions{Own: "later", Parents: "parents"}
	tomorrow := time.Unix(86400, 0)
	for name, c := range map[string]struct {
		record record
		now    situation
		want   scope
	}{
		"nothing changed":                {record{Status: proved}, situation{tables: level, interval: tomorrow}, noRows},
		"its own rows":                   {record{Status: proved}, situation{tables: written}, newRows},
		"a parent":                       {record{Status: proved}, situation{tables: revisions{Own: "own"}}, allRows},
		"a mismatch":                     {record{Status: mismatch}, situation{}, noRows},
		"the date":                       {record{Status: proved}, situation{tables: level, dayChanged: true}, allRows},
		"the date, left to the plan":     {record{Status: proved, Volatile: true}, situation{tables: level, dayChanged: true}, noRows},
		"the plan's read":                {record{Status: proved, Volatile: true}, situation{tables: written, interval: tomorrow}, allRows},
		"the time":                       {record{Status: proved}, situation{tables: level, readsTimeOfDay: true}, allRows},
		"the time, left to the plan":     {record{Status: proved, Volatile: true}, situation{tables: written, readsTimeOfDay: true}, noRows},
		"waiting for its column":         {record{Status: proved, Behind: true}, situation{tables: level}, noRows},
		"its column may be read":         {record{Status: proved, Behind: true}, situation{tables: level, mayReadColumn: true}, allRows},
		"unsettled once":                 {record{Status: proved, Unsettled: 1}, situation{tables: level}, allRows},
		"unsettled again":                {record{Status: proved, Unsettled: 2}, situation{tables: level}, noRows},
		"unsettled in the last interval": {record{Status: proved, Unsettled: 2}, situation{tables: level, interval: tomorrow}, allRows},
	} {
		c.record.Level = level
		assert.Equal(t, c.want, c.record.scopeIn(c.now), name)
	}
}

func TestDifferencesThatStayUnsettledEndTheExcuse(t *testing.T) {
	unsettled := finding{scope: allRows, live: 10, outstanding: 1, unsettled: true}
	r := record{Status: unproved}.after(unsettled)
	assert.True(t, r.excusable())
	r = r.after(unsettled)
	assert.False(t, r.excusable())
	assert.False(t, r.after(finding{scope: newRows, live: 10}).excusable())
	assert.True(t, r.after(finding{scope: allRows, live: 10}).excusable())
	assert.Equal(t, unproved, record{Status: unproved}.after(finding{scope: allRows, live: 1, outstanding: 1, unsettled: true}).Status)
}

func TestWhenTheRowsThatDifferAreTooManyToAskFor(t *testing.T) {
	assert.False(t, tooMany(5, 5, false))
	assert.True(t, tooMany(5, 5, true))
	assert.False(t, tooMany(2000, 4000, true))
	assert.True(t, tooMany(2001, 4000, false))
	assert.True(t, tooMany(60_000, 1_000_000, false))
}

func TestOnlyCurrentInputsRefuteAFormula(t *testing.T) {
	own := link{object: "Contact", id: "c", stored: true}
	for name, c := range map[string]struct {
		stored   bool
		contacts map[string]bool
		accounts map[string]bool
		want     status
	}{
		"all current":              {true, map[string]bool{"c": true}, map[string]bool{"a": true}, mismatch},
		"the row has changed":      {true, map[string]bool{"c": false}, map[string]bool{"a": true}, ""},
		"the row is gone":          {true, nil, map[string]bool{"a": true}, ""},
		"the parent has changed":   {true, map[string]bool{"c": true}, map[string]bool{"a": false}, ""},
		"the parent is gone":       {true, map[string]bool{"c": true}, nil, ""},
		"the parent is new":        {false, map[string]bool{"c": true}, map[string]bool{"a": false}, ""},
		"the parent is never read": {false, map[string]bool{"c": true}, nil, unsupported},
	} {
		verdict, _ := judge([]witness{{own, {object: "Account", id: "a", stored: c.stored}}}, answers{"contact": c.contacts, "account": c.accounts})
		assert.Equal(t, c.want, verdict, name)
	}
}
