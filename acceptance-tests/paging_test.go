package acceptance

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/simorg"
)

// paged makes 50 accounts that come in small pages. A second object makes the first page part of a shared call.
func paged(t *testing.T, test func(w *world, t *testing.T)) {
	t.Helper()
	t.Parallel()
	for name, objects := range map[string][]string{"alone": {"Account"}, "shared": {"Account", "Contact"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{10} })
			w.fill("Account", 50)
			w.fill("Contact", 0)
			w.configure(airbyte.FullRefresh, objects...)
			test(w, t)
		})
	}
}

func TestALostCursorCarriesOnFromTheLastID(t *testing.T) {
	paged(t, func(w *world, t *testing.T) {
		trap := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Skip: 1, Before: func(simorg.Request) { w.ExpireCursors() }})
		w.requireRead(w.read(nil, 0), "Account")
		require.Equal(t, 1, trap.Fired())
		require.Equal(t, 50, w.served())
	})
}

func TestPurgesAndInsertsBetweenPagesRepeatNoRow(t *testing.T) {
	paged(t, func(w *world, t *testing.T) {
		kept := slices.Delete(w.LiveIDs("Account"), 30, 31)
		trap := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Before: func(simorg.Request) {
			w.Purge("Account", w.LiveIDs("Account")[30])
			w.InsertMany("Account", 3, nil)
		}})
		ids := w.read(nil, 0).ids("Account")
		require.Equal(t, 1, trap.Fired())
		require.Subset(t, ids, kept)
		require.Equal(t, slices.Compact(slices.Clone(ids)), ids)
	})
}

func TestARowThatAPageLosesIsAskedForAgainOrFailsTheRun(t *testing.T) {
	paged(t, func(w *world, t *testing.T) {
		victim := []byte(w.LiveIDs("Account")[15])
		lose := simorg.Fault{Kind: simorg.KindQueryMore, Rewrite: func(body []byte) []byte {
			page := decode[map[string]json.RawMessage](t, string(body))
			records := slices.DeleteFunc(decode[[]json.RawMessage](t, string(page["records"])), func(r json.RawMessage) bool { return bytes.Contains(r, victim) })
			page["records"], _ = json.Marshal(records)
			body, _ = json.Marshal(page)
			return body
		}}
		trap := w.Inject(lose)
		w.requireRead(w.read(nil, 0), "Account")
		require.Equal(t, 1, trap.Fired())

		lose.Times = simorg.Always
		w.Inject(lose)
		w.read(nil, exitTransient).says("fewer rows than it announced")
	})
}

func TestARetriedPageThatEndsSoonerRepeatsNoRow(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{40} })
	w.fill("Account", 100)
	w.configure(airbyte.FullRefresh)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Break: simorg.Short, After: func(simorg.Request) {
		w.Configure(func(s *simorg.Settings) { s.PageSizes = []int{5} })
	}})
	w.requireRead(w.read(nil, 0), "Account")
	require.Equal(t, 1, trap.Fired())
}

func TestAnUnknownTotalIsNotTakenForNoRows(t *testing.T) {
	paged(t, func(w *world, t *testing.T) {
		total := regexp.MustCompile(`"totalSize":\s*50`)
		trap := w.Inject(simorg.Fault{Times: simorg.Always, Rewrite: func(body []byte) []byte { return total.ReplaceAll(body, []byte(`"totalSize":-1`)) }})
		w.requireRead(w.read(nil, 0), "Account")
		require.Positive(t, trap.Fired())
	})
}
