package modeltest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/longtest"
)

var (
	firstSeed     = flag.Uint64("seed", 1, "the seed of the first history")
	histories     = flag.Uint64("histories", 300, "the number of histories on the file in memory")
	duckHistories = flag.Uint64("duckdb-histories", 4, "the number of histories on DuckDB")
)

// rounds is the number of times that a history changes things and then runs a command.
const rounds = 14

// history is one org, one file and their user.
type history struct {
	t      *testing.T
	random *rand.Rand
	now    time.Time
	// moments holds earlier values of now.
	moments []time.Time
	objects []*object
	config  *config.Source
	disk    disk

	tableBackups map[*object]func()
	fileBackup   func()
	// chosen holds the objects that a sync has taken.
	chosen      map[*object]bool
	readWholeAt map[*object]time.Time
	// refreshed holds the fields that the last good sync of an object read.
	refreshed map[*object][]string

	// story says what has happened, for the report of a failure.
	story []string
	// seen counts events over all histories, to show that each kind occurs.
	seen map[string]int
}

func newHistory(t *testing.T, seed uint64, file disk, seen map[string]int) *history {
	h := &history{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2026, time.March, 1, 9, 0, 0, 0, time.UTC), disk: file, seen: seen,
		tableBackups: map[*object]func(){}, chosen: map[*object]bool{}, readWholeAt: map[*object]time.Time{}, refreshed: map[*object][]string{},
	}
	h.config = &config.Source{
		ObjectFilter: config.FilterMinimal, Objects: map[string]config.Object{}, FieldNames: config.NamesLowercase, IncludeDeleted: true,
		Lookback: 10 * time.Minute, SweepInterval: oneOf(h, 0, 7*day, 7*day, config.Never), FormulaRefreshInterval: day, HardDelete: h.random.IntN(4) == 0,
	}
	for _, i := range h.random.Perm(len(kinds))[:2] {
		o := &object{kind: kinds[i], spelling: kinds[i].name, random: rand.New(rand.NewPCG(seed, uint64(i)+1)), extraType: "string", jobs: map[string][][]string{}}
		for range 6 + h.random.IntN(8) {
			age := oneOf(h, time.Hour, 3*day, 6*day, 555*day, 800*day)
			if o.life == 0 || age < o.life {
				h.moments = append(h.moments, o.insert(h.now.Add(-age)).created)
			}
		}
		h.objects = append(h.objects, o)
		h.config.Objects[lower(o.name)] = config.Object{History: h.random.IntN(2) == 0}
	}
	h.moments = append(h.moments, h.now)
	return h
}

func (h *history) tell(format string, args ...any) {
	h.story = append(h.story, h.now.Format(time.DateTime)+" "+fmt.Sprintf(format, args...))
}

func (h *history) requireNone(what string, problems ...string) {
	h.t.Helper()
	if len(problems) > 0 {
		require.FailNow(h.t, what, "%s\n\n%s", strings.Join(problems, "\n"), strings.Join(h.story, "\n"))
	}
}

func (h *history) pass(d time.Duration) {
	h.now = h.now.Add(d)
	h.moments = append(h.moments, h.now)
	for _, o := range h.objects {
		o.age(h.now)
	}
}

func (h *history) changeOrg(o *object, changes []change) *record {
	h.pass(time.Second)
	chosen := oneOf(h, changes...)
	r := chosen.apply(o, h.now)
	if r != nil {
		h.tell("org: %s: %s %s", o.name, chosen.name, r.id)
	} else {
		h.tell("org: %s: %s", o.name, chosen.name)
	}
	return r
}

func (h *history) act(acts []act) {
	h.pass(time.Second)
	chosen, o := oneOf(h, acts...), oneOf(h, h.objects...)
	chosen.apply(h, o)
	h.tell("user: %s: %s; now %+v, scope %q, from %v to %v", o.name, chosen.name, h.config.Objects[lower(o.name)], h.config.Scope, h.config.StartDate, h.config.EndDate)
}

func (h *history) play() {
	for range rounds {
		earlier := *h.config
		earlier.Objects = maps.Clone(earlier.Objects)
		crashes := h.seen[string(crash)]
		for range h.random.IntN(7) {
			switch roll := h.random.IntN(20); {
			case roll < 9:
				h.changeOrg(oneOf(h, h.objects...), everydayChanges)
			case roll < 14:
				h.changeOrg(oneOf(h, h.objects...), unusualChanges)
			case roll < 18:
				h.act(settingChanges)
			default:
				h.act(fileChanges)
			}
		}
		// At least a minute passes, after which the delete log has every delete.
		h.pass(oneOf(h, time.Minute, time.Minute, time.Hour, time.Hour, 2*day, 8*day, 20*day))
		repairs := h.random.IntN(8) == 0
		if repairs {
			h.repair()
		} else {
			h.sync()
		}
		// A user whose run was killed, or who needed a repair, may well blame the settings that they had just changed.
		if (repairs || h.seen[string(crash)] > crashes) && h.random.IntN(2) == 0 {
			*h.config = earlier
			h.changedFields()
			h.tell("user: takes back this round's settings")
		}
	}
}

func TestHistoriesInMemoryKeepThePromise(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for i := range *histories {
		t.Run(fmt.Sprint("seed ", *firstSeed+i), func(t *testing.T) { newHistory(t, *firstSeed+i, newMemoryFile(), seen).play() })
	}
	t.Log(seen)
	if *histories < 100 {
		return // So few histories may miss a kind of event.
	}
	for _, event := range []string{"good sync", "refused mass delete", "verify equal", "verify differs", "verify pending", "repair", "events", "wrong clock", "stale column"} {
		require.Positive(t, seen[event], event)
	}
	for _, kind := range allFaults {
		require.Positive(t, seen[string(kind)], kind)
	}
}

func TestHistoriesOnDuckDBKeepThePromise(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for i := range *duckHistories {
		t.Run(fmt.Sprint("seed ", *firstSeed+i), func(t *testing.T) {
			t.Parallel()
			newHistory(t, *firstSeed+i, newDuckFile(t), map[string]int{}).play()
		})
	}
}
