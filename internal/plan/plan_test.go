package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
)

const lookback = 10 * time.Minute

var intact = Table{Exists: true}

func day(n int) time.Time { return time.Date(2026, time.March, n, 0, 0, 0, 0, time.UTC) }

func goalAt(now time.Time) Goal {
	return Goal{
		Now: now, LocalNow: now, Destination: KeyedTable, Selection: Selection{Cursor: "SystemModstamp"},
		Fields: map[string]string{"Id": "id", "Name": "string", "Score": "double:1"}, Derived: []string{"Score"},
		KeyPrefix: "001", HasDeleteLog: true, CanLookUp: true,
		Lookback: lookback, FormulaInterval: 30 * 24 * time.Hour, SweepInterval: config.Never,
	}
}

// saved returns a state as the next run would parse it.
func saved(t *testing.T, state State) State {
	t.Helper()
	parsed, err := Parse(state.JSON())
	require.NoError(t, err)
	return parsed
}

// finish takes every step with the outcome given for its kind, and returns the kinds and the final state.
func finish(t *testing.T, p Plan, outcomes map[Kind]Outcome) ([]Kind, State) {
	t.Helper()
	var kinds []Kind
	for step, due := p.Next(); due; step, due = p.Next() {
		kinds = append(kinds, step.Kind)
		require.Less(t, len(kinds), 20, "the plan does not end")
		p = p.Advance(step, outcomes[step.Kind])
	}
	return kinds, saved(t, p.Final())
}

func loaded(t *testing.T, goal Goal) State {
	t.Helper()
	_, state := finish(t, New(State{}, Table{}, goal), nil)
	return state
}

func stepOf(t *testing.T, p Plan, kind Kind) Expected {
	t.Helper()
	for _, step := range p.Steps() {
		if step.Kind == kind {
			return step
		}
	}
	require.FailNow(t, "no such step", kind)
	return Expected{}
}

func TestEachChangePlansTheStepsThatItNeeds(t *testing.T) {
	usual := []Kind{Changes, DeleteLog}
	reread := []Kind{Whole, DeleteLog, Sweep}
	where := func(condition string) func(*Goal) { return func(g *Goal) { g.Selection.Where = condition } }
	for name, c := range map[string]struct {
		before, after func(*Goal)
		table         *Table
		want          []Kind
	}{
		"nothing":            {want: usual},
		"an earlier start":   {before: func(g *Goal) { g.Selection.Start = day(1) }, want: []Kind{Gaps, Changes, DeleteLog}},
		"a later start":      {after: func(g *Goal) { g.Selection.Start = day(1) }, want: usual},
		"a first filter":     {after: where("B"), want: []Kind{Changes, FilterExits, DeleteLog, Sweep}},
		"the same filter":    {before: where("A"), after: where("A"), want: []Kind{Changes, FilterExits, DeleteLog}},
		"another filter":     {before: where("A"), after: where("B"), want: reread},
		"no more filter":     {before: where("A"), want: reread},
		"a scope":            {after: func(g *Goal) { g.Selection.Scope = "mine" }, want: reread},
		"deleted rows too":   {before: func(g *Goal) { g.Selection.SkipDeleted = true }, want: reread},
		"no deleted rows":    {after: func(g *Goal) { g.Selection.SkipDeleted = true }, want: []Kind{Changes, DeleteLog, Sweep}},
		"another cursor":     {after: func(g *Goal) { g.Selection.Cursor = "CreatedDate" }, want: reread},
		"a respelt cursor":   {after: func(g *Goal) { g.Selection.Cursor = "SYSTEMMODSTAMP" }, want: usual},
		"no cursor":          {after: func(g *Goal) { g.Selection.Cursor = "" }, want: reread},
		"a new field":        {after: func(g *Goal) { g.Fields["New"] = "string" }, want: []Kind{Backfill, Changes, DeleteLog}},
		"a retyped field":    {after: func(g *Goal) { g.Fields["Name"] = "textarea" }, want: []Kind{Backfill, Changes, DeleteLog}},
		"a removed field":    {before: func(g *Goal) { g.Fields["Old"] = "string" }, want: usual},
		"a respelt field":    {before: func(g *Goal) { g.Fields["new"] = "string" }, after: func(g *Goal) { g.Fields["NEW"] = "string" }, want: usual},
		"a new formula text": {after: func(g *Goal) { g.Fields["Score"] = "double:2" }, want: []Kind{Formulas, Changes, DeleteLog}},
		"formulas every run": {after: func(g *Goal) { g.FormulaInterval = 0 }, want: []Kind{Formulas, Changes, DeleteLog}},
		"the sweep interval": {after: func(g *Goal) { g.SweepInterval = 24 * time.Hour }, want: []Kind{Changes, DeleteLog, Sweep}},
		"a requested sweep":  {after: func(g *Goal) { g.Request.Sweep = true }, want: []Kind{Changes, DeleteLog, Sweep}},
		"a full read":        {after: func(g *Goal) { g.Request.Full = true }, want: reread},
		"a remade object":    {after: func(g *Goal) { g.KeyPrefix = "a01" }, want: reread},
		"a long pause":       {after: func(g *Goal) { g.Now, g.LocalNow = day(26), day(26) }, want: []Kind{Changes, DeleteLog, Sweep}},
		"a clock set back":   {after: func(g *Goal) { g.Now = day(9) }, want: reread},
		"a dropped table":    {table: &Table{}, want: []Kind{DeleteLogStart, Whole}},
		"a dropped column":   {table: &Table{Exists: true, AbsentFields: []string{"Name"}}, want: []Kind{Backfill, Changes, DeleteLog}},
		"a dropped formula":  {table: &Table{Exists: true, AbsentFields: []string{"Score"}}, want: []Kind{Backfill, Changes, DeleteLog}},
		"altered rows":       {table: &Table{Exists: true, RowsAltered: true}, want: reread},
		"no lookups by Id":   {after: func(g *Goal) { g.CanLookUp = false }, want: []Kind{DeleteLog, Changes}},
		"no key":             {after: func(g *Goal) { g.Destination = ReplacedTable }, want: []Kind{Whole}},
		"records":            {after: func(g *Goal) { g.Destination = Records }, want: []Kind{Changes}},
		"records, new field": {after: func(g *Goal) { g.Destination, g.Fields["New"] = Records, "string" }, want: []Kind{Whole}},
		"tombstones, filter": {after: func(g *Goal) { g.Destination, g.Selection.Where = RecordsAndTombstones, "B" }, want: usual},
	} {
		t.Run(name, func(t *testing.T) {
			before, after, table := goalAt(day(10)), goalAt(day(11)), intact
			if c.before != nil {
				c.before(&before)
			}
			if c.after != nil {
				c.after(&after)
			}
			if c.table != nil {
				table = *c.table
			}
			stored := loaded(t, before)
			untouched := string(stored.JSON())
			p := New(stored, table, after)
			expected := p.Steps()
			kinds, state := finish(t, p, nil)
			require.Equal(t, c.want, kinds)
			require.Len(t, expected, len(kinds))
			require.Equal(t, after.Fields, state.Fields)
			require.Equal(t, after.Selection, state.Selection)
			require.Equal(t, after.Now, state.Through)
			require.False(t, state.SweepDue)
			require.Equal(t, untouched, string(stored.JSON()), "planning changed its argument")
		})
	}
}

func TestTheNextRunStartsALookbackBeforeTheLastOne(t *testing.T) {
	step := stepOf(t, New(loaded(t, goalAt(day(1))), intact, goalAt(day(2))), Changes)
	require.Equal(t, []Range{{From: day(1).Add(-lookback)}}, step.Read.Ranges)
	require.Equal(t, day(1), step.Progress().Through)
	require.Equal(t, day(2), step.After.Through)
}

func TestAResumedLoadKeepsItsFirstStart(t *testing.T) {
	load := stepOf(t, New(State{}, Table{}, goalAt(day(1))), Whole)
	load.Read.Ranges[0].AfterID = "001000000000001AAA"
	steps := New(saved(t, load.Progress()), intact, goalAt(day(3))).Steps()
	require.Equal(t, Read{Kind: Whole, Through: day(1), Ranges: []Range{{AfterID: "001000000000001AAA"}}}, steps[0].Read)
	require.Equal(t, []Range{{From: day(1).Add(-lookback)}}, steps[1].Read.Ranges)
}

func TestATableWithoutAStateIsSwept(t *testing.T) {
	kinds, _ := finish(t, New(State{}, intact, goalAt(day(1))), nil)
	require.Equal(t, []Kind{Whole, DeleteLog, Sweep}, kinds)
}

func TestOnlyAWholeReadFromItsStartServesAsTheSweepsListing(t *testing.T) {
	goal := goalAt(day(2))
	goal.Request.Full = true
	p := New(loaded(t, goalAt(day(1))), intact, goal)
	require.True(t, stepOf(t, p, Sweep).KeepsIDs)

	read := stepOf(t, p, Whole)
	read.Read.Ranges[0].AfterID = "001000000000001AAA"
	resumed := stepOf(t, New(saved(t, read.Progress()), intact, goalAt(day(3))), Sweep)
	require.False(t, resumed.KeepsIDs)
	require.Equal(t, []Range{{}}, resumed.Read.Ranges)
}

func TestProgressStopsAtTheEarlierOfNowAndTheEndDate(t *testing.T) {
	goal := goalAt(day(5))
	goal.Selection.End = day(6)
	state := loaded(t, goal)
	require.Equal(t, day(5), state.Through)
	goal.Selection.End = day(4)
	require.Equal(t, day(4), loaded(t, goal).Through)
	require.Equal(t, day(4), New(state, intact, goal).State.Through)
}

func TestProgressWaitsForTheFilterExits(t *testing.T) {
	before, after := goalAt(day(1)), goalAt(day(2))
	before.Selection.Where = "A"
	after.Selection.Where = "A"
	interrupted := stepOf(t, New(loaded(t, before), intact, after), Changes).After
	require.Equal(t, day(1), interrupted.Through)
	next, _ := New(saved(t, interrupted), intact, after).Next()
	require.Equal(t, FilterExits, next.Kind)
	require.Equal(t, []Range{{From: day(1).Add(-lookback)}}, next.Read.Ranges)
}

func TestAChangeThatIsTakenBackAfterACrashIsStillMended(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Goal)
		want   Kind
	}{
		"a filter":        {func(g *Goal) { g.Selection.Where = "A" }, Whole},
		"no cursor":       {func(g *Goal) { g.Selection.Cursor = "" }, Whole},
		"a hidden field":  {func(g *Goal) { delete(g.Fields, "Name") }, Backfill},
		"a retyped field": {func(g *Goal) { g.Fields["Name"] = "int" }, Backfill},
		"a formula":       {func(g *Goal) { g.Fields["Score"] = "double:2" }, Formulas},
	} {
		t.Run(name, func(t *testing.T) {
			changed := goalAt(day(2))
			c.change(&changed)
			stored := loaded(t, goalAt(day(1)))
			crashed := New(stored, intact, changed)
			require.True(t, crashed.SaveFirst)
			for _, state := range []State{crashed.State, NewRepair(stored, intact, changed).Before} {
				next, _ := New(saved(t, state), intact, goalAt(day(3))).Next()
				require.Equal(t, c.want, next.Kind)
			}
		})
	}
}

func TestARepairClaimsALostColumnOnlyOnceItHasFilledIt(t *testing.T) {
	goal := goalAt(day(2))
	goal.Fields["New"] = "string"
	repair := NewRepair(loaded(t, goalAt(day(1))), Table{Exists: true, AbsentFields: []string{"Name", "New"}}, goal)
	require.Equal(t, []string{"Name"}, repair.Lost)
	require.NotContains(t, repair.Before.Fields, "Name")
	require.Equal(t, goalAt(day(1)).Fields, repair.After.Fields)
}

func TestAnOrdinaryRunSavesNothingAheadOfItsRows(t *testing.T) {
	require.False(t, New(loaded(t, goalAt(day(1))), intact, goalAt(day(2))).SaveFirst)
}

func TestAFieldThatIsNoLongerReadStaysNamedUntilItIsBackOrDropped(t *testing.T) {
	hidden := goalAt(day(2))
	delete(hidden.Fields, "Name")
	_, state := finish(t, New(loaded(t, goalAt(day(1))), intact, hidden), nil)
	require.Equal(t, map[string]string{"Name": "name"}, state.StaleColumns)

	hidden.Request.Full = true
	require.Equal(t, state.StaleColumns, New(state, intact, hidden).State.StaleColumns)
	require.Empty(t, New(state, Table{Exists: true, AbsentFields: []string{"Name"}}, hidden).State.StaleColumns)
	require.Empty(t, New(state, intact, goalAt(day(3))).State.StaleColumns)
}

func TestAClockThatWasAheadMovesTheProgressBack(t *testing.T) {
	fast := goalAt(day(2))
	fast.LocalNow = day(1)
	step := stepOf(t, New(loaded(t, fast), intact, goalAt(day(5))), Changes)
	require.Equal(t, day(1).Add(-lookback-time.Minute), step.Read.Ranges[0].From)
}

func TestOnlyAStateThatWasSetFarAheadByHandSendsNothing(t *testing.T) {
	goal := goalAt(day(2))
	goal.Destination = Records
	years := goal
	years.Now = day(1).AddDate(3, 0, 0)
	byTheClock := loaded(t, years)
	require.Equal(t, Whole, New(byTheClock, Table{}, goal).Steps()[0].Kind)

	byHand := loaded(t, goal)
	byHand.Through = years.Now
	p := New(byHand, Table{}, goal)
	require.True(t, p.SkipsToNow)
	require.Equal(t, []Range{{From: years.Now.Add(-lookback)}}, p.Steps()[0].Read.Ranges)
	require.Equal(t, day(2), p.Steps()[0].After.Through)
}

func TestAStateThatNotesNoClockIsTakenAsItIs(t *testing.T) {
	state := loaded(t, goalAt(day(1)))
	state.ClockLead = nil
	goal := goalAt(day(2))
	goal.LocalNow = day(20)
	require.Equal(t, day(1), New(state, intact, goal).State.Through)
}

func TestTheDeleteLogsReplyDecidesWhereTheNextLookStarts(t *testing.T) {
	covered := day(2).Add(-time.Minute)
	for name, c := range map[string]struct {
		reply *LogReply
		next  time.Time
		sweep bool
	}{
		"covered in part":  {&LogReply{Covered: covered}, covered, false},
		"covered past now": {&LogReply{Covered: day(3)}, day(2), false},
		"no word of cover": {&LogReply{}, day(1), false},
		"no log after all": {nil, day(2), false},
		"trimmed":          {&LogReply{Earliest: day(1).Add(time.Hour), Covered: covered}, day(2), true},
		"refused":          {&LogReply{Refusal: "no"}, day(2), true},
	} {
		t.Run(name, func(t *testing.T) {
			kinds, state := finish(t, New(loaded(t, goalAt(day(1))), intact, goalAt(day(2))), map[Kind]Outcome{DeleteLog: {Log: c.reply}})
			require.Equal(t, c.next, state.DeletesThrough)
			require.Equal(t, c.sweep, kinds[len(kinds)-1] == Sweep)
		})
	}
}

func TestAFirstLoadLooksBackOnlyAsFarAsTheLogReaches(t *testing.T) {
	for earliest, want := range map[time.Time]time.Time{day(1): day(2).Add(-lookback), day(2): day(2)} {
		_, state := finish(t, New(State{}, Table{}, goalAt(day(2))), map[Kind]Outcome{DeleteLogStart: {Log: &LogReply{Earliest: earliest}}})
		require.Equal(t, want, state.DeletesThrough)
	}
}

func TestRowsInTheBinWithoutANewStampAreWatchedUntilTheyLeaveIt(t *testing.T) {
	found := map[Kind]Outcome{DeleteLog: {Unstamped: []string{"a", "b", "a"}}}
	_, state := finish(t, New(loaded(t, goalAt(day(1))), intact, goalAt(day(2))), found)
	p := New(state, intact, goalAt(day(3)))
	require.Equal(t, []string{"a", "b"}, stepOf(t, p, Undeletes).IDs)
	_, state = finish(t, p, map[Kind]Outcome{Undeletes: {Unstamped: []string{"b"}}})
	require.Equal(t, []string{"b"}, state.Unstamped)
}

func TestAFollowerPutsOffASweepThatWasRefused(t *testing.T) {
	goal := goalAt(day(2))
	goal.Request.Sweep = true
	refusal := map[Kind]Outcome{Sweep: {Refused: &MassDelete{At: day(2), Gone: 6, Live: 10}}}
	_, refused := finish(t, New(loaded(t, goalAt(day(1))), intact, goal), refusal)
	require.Equal(t, day(2), refused.Through)
	require.Equal(t, day(1), refused.CurrentAt, "the object is not current while rows are in doubt")

	for name, c := range map[string]struct {
		now    time.Time
		hold   bool
		sweeps bool
	}{
		"the next poll": {day(3), true, false},
		"a week later":  {day(9), true, true},
		"a plain sync":  {day(3), false, true},
	} {
		goal := goalAt(c.now)
		goal.Request.HoldRefusedSweep = c.hold
		kinds, state := finish(t, New(refused, intact, goal), nil)
		require.Equal(t, c.sweeps, kinds[len(kinds)-1] == Sweep, name)
		require.Equal(t, c.sweeps, state.Refused == nil, name)
	}
}

func TestAFieldThatAppearsDuringARunIsFilledInByATableAndLeftToTheNextRunOfRecords(t *testing.T) {
	for destination, want := range map[Destination][]Kind{KeyedTable: {Changes, Backfill, Changes, DeleteLog}, Records: {Changes}} {
		goal := goalAt(day(2))
		goal.Destination = destination
		p := New(loaded(t, goalAt(day(1))), intact, goal)
		interrupted, _ := p.Next()
		goal.Fields = map[string]string{"Id": "id", "New": "string"}
		kinds, state := finish(t, p.Revise(interrupted.Progress(), goal), nil)
		require.Equal(t, want, kinds)
		require.NotContains(t, state.Fields, "Name")
		require.Equal(t, destination == KeyedTable, state.Fields["New"] != "")
	}
}
