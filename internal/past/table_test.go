package past

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/local/localtest"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

type world struct {
	*localtest.World
	t *testing.T
}

// newWorld sets the org's clock far from the local one, as no answer may depend on that.
func newWorld(t *testing.T) *world {
	w := &world{World: localtest.New(t, func(*config.Source) local.Feature { return Feature() }), t: t}
	w.SetClock(time.Date(2021, time.March, 1, 9, 0, 0, 0, time.UTC))
	return w
}

func (w *world) keepHistory(object string, on bool) {
	w.Settings["objects"] = localtest.Settings{object: localtest.Settings{"history": on}}
}

// addAccounts returns the Ids of new rows with these names.
func (w *world) addAccounts(names ...string) []string {
	w.Define(simorg.Object{Name: "Account", Fields: []simorg.Field{{Name: "Name"}}})
	return w.InsertMany("Account", len(names), func(i int) simorg.Values { return simorg.Values{"Name": names[i]} })
}

func (w *world) rename(id, name string) { w.Update("Account", id, simorg.Values{"Name": name}) }

// syncAndWait returns a time after the sync, and before whatever comes next.
func (w *world) syncAndWait() time.Time {
	w.t.Helper()
	w.Sync()
	return w.Tick()
}

const namesAt = "SELECT name FROM history.account_at(?) ORDER BY 1"

func requireRefused(t *testing.T, c *localtest.Client, cause, query string, args ...any) {
	t.Helper()
	_, err := c.TryRows(query, args...)
	require.ErrorContains(t, err, cause, query)
}

func TestATableIsShownAsItWas(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"soft", "hard"} {
		t.Run(mode, func(t *testing.T) {
			if mode == "hard" {
				longtest.SkipUnlessAsked(t)
			}
			w := newWorld(t)
			w.Settings["delete_mode"] = mode
			w.keepHistory("Account", true)
			ids := w.addAccounts("edited", "deleted", "purged")
			tooEarly := w.Tick()
			first := w.syncAndWait()
			changedAt := w.Now()
			w.rename(ids[0], "renamed")
			w.Delete("Account", ids[1])
			w.Purge("Account", ids[2])
			w.Insert("Account", simorg.Values{"Name": "later"})
			w.Tick()
			second := w.syncAndWait()
			w.Undelete("Account", ids[1])
			third := w.syncAndWait()

			w.Use(func(c *localtest.Client) {
				assert.Equal(t, []string{"deleted", "edited", "purged"}, c.Rows(namesAt, first))
				assert.Equal(t, []string{"deleted", "edited", "purged"}, c.Rows(namesAt, changedAt.Add(-time.Microsecond)))
				assert.Equal(t, []string{"later", "renamed"}, c.Rows(namesAt, changedAt))
				assert.Equal(t, []string{"later", "renamed"}, c.Rows(namesAt, second))
				assert.Equal(t, []string{"deleted", "later", "renamed"}, c.Rows(namesAt, third))
				assert.Equal(t, c.Rows("FROM live.account ORDER BY id"), c.Rows("FROM history.account_at(now()) ORDER BY id"))
				requireRefused(t, c, "before the history begins, at 2021-03-01 10:00:00+00", namesAt, tooEarly)
			})
			w.RequireIdle()
		})
	}
}

func TestTheTimeMayBeGivenInAnyFormButNotAsNull(t *testing.T) {
	w := newWorld(t)
	w.keepHistory("Account", true)
	id := w.addAccounts("old")[0]
	w.Sync()
	// The reader's 2 March begins at 18:15 UTC.
	w.SetClock(time.Date(2021, time.March, 1, 20, 0, 0, 0, time.UTC))
	w.rename(id, "new")
	w.Sync()

	w.Use(func(c *localtest.Client) {
		for argument, name := range map[string]string{
			"DATE '2021-03-02'": "old", "'2021-03-02'": "old", "TIMESTAMP '2021-03-02 01:45:00'": "new",
			"'2021-03-01T20:00:00Z'": "new", "(SELECT min(createddate) FROM account)": "old",
		} {
			assert.Equal(t, []string{name}, c.Rows("SELECT name FROM history.account_at("+argument+")"), argument)
		}
		assert.Equal(t, []string{"2 old", "3 new"}, c.Rows(`SELECT day(days.createddate), name
			FROM (VALUES (DATE '2021-03-02'), (DATE '2021-03-03')) days(createddate), history.account_at(createddate) ORDER BY 1`))
		requireRefused(t, c, "the time is null", "FROM history.account_at(NULL)")
		requireRefused(t, c, "yesterday", "FROM history.account_at('yesterday')")
		requireRefused(t, c, "before the history", "SELECT count(*) FROM history.account_at('2021-03-01') WHERE name = 'nobody'")
		requireRefused(t, c, "before the history", "SELECT count(*) FROM (VALUES (DATE '2021-03-02'), (DATE '2020-03-03')) days(day), history.account_at(day)")
	})
}

func TestAHistoryCoversOnlyTheTimesWhenItWasOn(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	id := w.addAccounts("before", "untouched")[0]
	step := func(on bool, name string) time.Time {
		w.keepHistory("Account", on)
		w.rename(id, name)
		w.Tick()
		return w.syncAndWait()
	}
	neverOn := step(false, "never on")
	on := step(true, "on")
	step(true, "still on")
	off := step(false, "off")
	w.Use(func(c *localtest.Client) { requireRefused(t, c, "turned off", namesAt, off) })
	onAgain := step(true, "on again")

	w.Use(func(c *localtest.Client) {
		requireRefused(t, c, "before the history", namesAt, neverOn)
		assert.Equal(t, []string{"on", "untouched"}, c.Rows(namesAt, on))
		requireRefused(t, c, "turned off", namesAt, off)
		assert.Equal(t, []string{"on again", "untouched"}, c.Rows(namesAt, onAgain))
	})

	w.Rows("DROP TABLE account")
	w.Sync()
	assert.Equal(t, []string{"on", "untouched"}, w.Rows(namesAt, on), "a table that is loaded again keeps its past")
	w.Rows("DROP TABLE history.account")
	w.Sync()
	w.Use(func(c *localtest.Client) { requireRefused(t, c, "before the history", namesAt, onAgain) })
}

func TestAHistoryBeginsOnlyOnceItsFirstLoadHasFinished(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.Configure(func(s *simorg.Settings) { s.PageSizes = []int{2} })
	w.keepHistory("Account", true)
	w.addAccounts("a", "b", "c", "d", "e")
	w.Tick()
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Times: simorg.Always, Code: "INVALID_FIELD_FOR_INSERT_UPDATE"})
	require.Error(t, w.TrySync())
	require.Positive(t, outage.Fired())
	outage.Remove()
	unfinished := w.Tick()
	w.Use(func(c *localtest.Client) {
		require.NotEmpty(t, c.Rows("FROM history.account"))
		requireRefused(t, c, "has not begun", namesAt, unfinished)
	})
	finished := w.syncAndWait()

	w.Use(func(c *localtest.Client) {
		requireRefused(t, c, "before the history", namesAt, unfinished)
		assert.Len(t, c.Rows(namesAt, finished), 5)
	})
}

func TestARowEditedDuringTheFirstLoadPutsOffTheBeginning(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.keepHistory("Account", true)
	id := w.addAccounts("old")[0]
	var during time.Time
	edit := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Account", Before: func(simorg.Request) {
		during = w.Tick()
		w.rename(id, "new")
	}})
	after := w.syncAndWait()
	require.Equal(t, 1, edit.Fired())

	w.Use(func(c *localtest.Client) {
		requireRefused(t, c, "before the history", namesAt, during)
		assert.Equal(t, []string{"new"}, c.Rows(namesAt, after))
	})
}

func TestAHistoryOfAnEarlierReleaseBeginsWhereNoRowIsMissing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	withMacros := w.Features
	w.Features = func(*config.Source) []local.Feature { return nil }
	id := w.addAccounts("lost", "untouched")[0]
	w.Tick()
	whileOff := w.syncAndWait()
	w.rename(id, "first kept")
	w.syncAndWait()
	w.keepHistory("Account", true)
	whileOn := w.syncAndWait()
	w.rename(id, "second kept")
	w.syncAndWait()
	w.Features = withMacros
	w.Sync()

	w.Use(func(c *localtest.Client) {
		requireRefused(t, c, "before the history", namesAt, whileOff)
		assert.Equal(t, []string{"first kept", "untouched"}, c.Rows(namesAt, whileOn))
	})
}

func TestAUsersMacroIsLeftAloneWithAWarning(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.keepHistory("Account", true)
	w.addAccounts("a")
	w.Rows("CREATE SCHEMA history; CREATE MACRO history.account_at(t) AS TABLE SELECT 'mine' AS name")
	w.Sync()

	assert.Equal(t, []string{"mine"}, w.Rows(namesAt, w.Now()))
	assert.Contains(t, w.Log(), "the macro history.account_at was not made by this program")
}
