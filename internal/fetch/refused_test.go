package fetch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/simorg"
)

const (
	orderClause  = "ORDER BY"
	filterClause = "SystemModstamp >="
)

// changes is the task of an incremental read that has every row in its range.
func (r *rig) changes() Task {
	task := r.task("Account")
	task.Read.Ranges[0].From = r.Now().Add(-time.Hour)
	return task
}

func TestAClauseThatTheObjectRefusesIsDropped(t *testing.T) {
	for _, api := range []string{config.APIAuto, config.APIRest} {
		for _, code := range []string{"MALFORMED_QUERY", "INVALID_FIELD"} {
			for _, clause := range []string{orderClause, filterClause} {
				t.Run(api+" "+code+" "+clause, func(t *testing.T) {
					r := newRig(t, api, pagesOf(10))
					r.add(25)
					trap := r.Inject(simorg.Fault{SOQL: clause, Code: code, Message: "実装の制限", Times: simorg.Always})
					r.requireRead(r.changes())
					assert.Positive(t, trap.Fired())
					queries := r.Queries("Account")
					if clause == orderClause {
						assert.Contains(t, queries[len(queries)-1], filterClause, "a filter that works is kept")
					}
				})
			}
		}
	}
}

func TestAFilterThatTheUserChoseIsNeverDropped(t *testing.T) {
	r := newRig(t, config.APIAuto)
	r.add(3)
	task := r.changes()
	task.Selection.Start = task.Read.Ranges[0].From
	r.Inject(simorg.Fault{SOQL: filterClause, Code: "MALFORMED_QUERY", Times: simorg.Always})
	require.True(t, salesforce.IsUnreadable(r.run(task)))
	assert.Empty(t, r.got)
}

func TestARefusalForWantOfViewAllDataNamesItInAnyLanguage(t *testing.T) {
	r := newRig(t, config.APIAuto, simorg.OrdinaryUser, inJapanese)
	r.Define(simorg.Object{Name: "FeedItem"})
	err := r.run(r.task("FeedItem"))
	require.ErrorContains(t, err, "View All Data")
	assert.True(t, salesforce.IsUnreadable(err))
}
