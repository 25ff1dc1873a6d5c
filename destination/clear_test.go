package destination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEmptyInputIsAClearOnlyWhereAModeHasChanged(t *testing.T) {
	was := func(mode string) modes { return modes{now: "overwrite", last: mode} }
	for name, c := range map[string]struct {
		streams []modes
		want    []emptyInput
	}{
		"all were added to":       {[]modes{was("append"), was("append_dedup")}, []emptyInput{clearTable, clearTable}},
		"one was added to":        {[]modes{was("overwrite"), was("append")}, []emptyInput{clearTable, clearTable}},
		"all were overwritten":    {[]modes{was("overwrite"), was("overwrite")}, []emptyInput{deferClear, deferClear}},
		"nothing is known":        {[]modes{was(""), was("overwrite")}, []emptyInput{deferClear, deferClear}},
		"one of two is known":     {[]modes{was(""), was("append")}, []emptyInput{deferClear, clearTable}},
		"a stream still appends":  {[]modes{was("append"), {now: "append", last: "append"}}, []emptyInput{keepTable, keepTable}},
		"a COMPLETE would follow": {[]modes{{now: "overwrite", last: "append", hasGeneration: true}}, []emptyInput{keepTable}},
	} {
		assert.Equal(t, c.want, readEmptyInput(c.streams), name)
	}
}

func TestEmptyInputOutsideThePlatformClearsNothingNowOrLater(t *testing.T) {
	s := newFixture(t)
	appended := configured("t", "append", people, "")
	s.write(appended, record("t", `{"id":1}`))
	s.write(configured("t", "overwrite", people, ""))
	t.Setenv("WORKER_JOB_ID", "1")
	s.write(appended, record("t", `{"id":2}`))
	assert.Equal(t, []string{"1", "2"}, s.ask("SELECT id FROM t ORDER BY id"))
}

func TestAnOverwriteThatWasCutShortMakesItsRetryNoClear(t *testing.T) {
	t.Setenv("WORKER_JOB_ID", "1")
	s := newFixture(t)
	overwritten := configured("t", "overwrite", people, "")
	s.write(configured("t", "append", people, ""), record("t", `{"id":1}`))
	_, err := s.try(overwritten, record("t", `{"id":2}`))
	require.Error(t, err)
	s.write(overwritten)
	assert.Equal(t, []string{"1"}, s.ask("SELECT id FROM t"))
}

func TestADeferredClearTakesOnlyTheOldRowsOfTheStreamsThatWereReached(t *testing.T) {
	t.Setenv("WORKER_JOB_ID", "1")
	s := newFixture(t)
	both := func(mode string) string {
		return configured("a", mode, people, "") + "," + configured("b", mode, people, "")
	}
	const ids = "SELECT id FROM (FROM a UNION ALL FROM b) ORDER BY id"
	s.write(both("overwrite"), record("a", `{"id":1}`), state("a", "1"), record("b", `{"id":2}`), state("b", "1"))
	s.write(both("overwrite"))

	p, err := s.try(both("append"), record("a", `{"id":3}`), state("a", "2"), `{"type":"REC`)
	require.Error(t, err)
	require.Len(t, p.states, 1)
	assert.Equal(t, []string{"2", "3"}, s.ask(ids))

	s.write(both("append"), record("b", `{"id":4}`), record("a", `{"id":5}`))
	assert.Equal(t, []string{"3", "4", "5"}, s.ask(ids))
}
