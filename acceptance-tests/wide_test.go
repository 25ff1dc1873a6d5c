package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// fillWide makes Wide__c, each of whose cells names its row and its version.
func (w *world) fillWide(fieldCount, rows, padding int) (ids []string, version func(row, version int) simorg.Values) {
	fields := []simorg.Field{{Name: "Site__c", Type: simorg.Address}}
	for i := range fieldCount {
		fields = append(fields, simorg.Field{Name: fmt.Sprintf("A_Rather_Long_Name_For_A_Custom_Field_%04d__c", i)})
	}
	w.fill("Wide__c", 0, fields...)
	version = func(row, version int) simorg.Values {
		values := simorg.Values{"Site__City__s": "Åre"}
		for i, field := range fields[1:] {
			values[field.Name] = fmt.Sprintf("%d.%d.%d%s", row, version, i, strings.Repeat("x", padding))
		}
		return values
	}
	return w.InsertMany("Wide__c", rows, func(i int) simorg.Values { return version(i, 0) }), version
}

func TestWideObjectsComeWholeByEitherAPI(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{4} })
		w.set(settings{"api": api})
		w.fillWide(950, 9, 0)
		w.requireRead(w.readAll(), "Wide__c")
		require.Equal(t, api == "bulk", w.Count(simorg.KindJobResults) > 0)
		w.sync()
		w.requireMirrored("Wide__c")
	})
}

func TestSplitColumnsAreJoinedThoughRowsChangeBetweenThem(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) {
			s.MaxFields, s.BulkMaxFields, s.PageSizes, s.RotatePageSizes = 30, 30, []int{3, 7, 5}, true
		})
		w.set(settings{"api": api})
		ids, version := w.fillWide(100, 25, 0)
		w.configure(airbyte.Incremental)
		trap := w.Inject(simorg.Fault{Kind: simorg.KindQuery, SOQL: "Id <= ", Skip: 1, Before: func(simorg.Request) {
			w.Advance(time.Second)
			w.Update("Wide__c", ids[3], version(3, 1))
			w.Purge("Wide__c", ids[4])
		}})
		read := w.read(nil, 0)
		require.Equal(t, 1, trap.Fired())
		w.requireRead(read, "Wide__c")
		read.says("splitting the columns")
	})
}

func TestSplitColumnsAreJoinedAStretchAtATime(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.MaxFields = 30 })
	w.fillWide(30, 30, 20_000)
	w.sync()
	w.requireMirrored("Wide__c")
	require.Contains(t, strings.Join(w.Queries("Wide__c"), " "), "Id > '", "18 MB must not be joined in one go")
}

func TestARowThatNeverHoldsStillFailsTheReadRatherThanComeTorn(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.MaxFields = 30 })
	ids, version := w.fillWide(30, 2, 0)
	w.configure(airbyte.FullRefresh)
	w.Inject(simorg.Fault{Kind: simorg.KindQuery, Times: simorg.Always, Before: func(simorg.Request) {
		w.Advance(time.Second)
		w.Update("Wide__c", ids[0], version(0, w.APICalls()))
	}})
	require.Empty(t, w.read(nil, exitTransient).records("Wide__c"))
}
