package destination

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
)

func TestOverwriteSwapsOnTheStrongestSignal(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	stream := configured("t", "overwrite", people, "")
	row, plain := record("t", `{"name":"new"}`), state("t", `{}`)
	begun, ended := state("t", `{"read_complete":false}`), state("t", `{"read_complete":true}`)
	for name, c := range map[string]struct {
		lines    []string
		platform bool
		want     []string
		fails    bool
	}{
		"clean end":               {lines: []string{row}, want: []string{"new"}},
		"cut off":                 {lines: []string{row, plain, row[:30]}, want: []string{"old"}, fails: true},
		"COMPLETE":                {lines: []string{begun, row, status("t", "COMPLETE")}, platform: true, want: []string{"new"}},
		"INCOMPLETE":              {lines: []string{row, ended, status("t", "INCOMPLETE")}, want: []string{"old"}, fails: true},
		"only STARTED":            {lines: []string{status("t", "STARTED"), row, plain}, want: []string{"old"}, fails: true},
		"error trace":             {lines: []string{`{"type":"TRACE","trace":{"type":"ERROR","error":{"message":"login failed"}}}`}, want: []string{"old"}, fails: true},
		"read complete":           {lines: []string{begun, row, ended}, platform: true, want: []string{"new"}},
		"read not complete":       {lines: []string{begun, row, begun}, platform: true, want: []string{"old"}, fails: true},
		"platform, last a state":  {lines: []string{row, plain}, platform: true, want: []string{"new"}},
		"platform, last a record": {lines: []string{plain, row}, platform: true, want: []string{"old"}, fails: true},
		"empty input":             {want: []string{"old"}},
		"clear":                   {lines: []string{state("t", "null")}, platform: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.write(stream, record("t", `{"name":"old"}`))
			if c.platform {
				t.Setenv("WORKER_JOB_ID", "1")
			}
			p, err := s.try(stream, c.lines...)
			assert.Equal(t, c.fails, err != nil, "%v", err)
			assert.Equal(t, c.want, s.ask("SELECT name FROM live.t"))
			assert.Equal(t, []string{"t"}, s.ask("SHOW TABLES"))
			if c.fails {
				assert.Empty(t, p.states, "the rows before these states were thrown away")
			}
		})
	}
}

func TestOverwriteTakesTheNewSchemaAndSparesOtherTables(t *testing.T) {
	s := newFixture(t)
	s.write(configured("t", "overwrite", people, "")+","+configured("other", "overwrite", people, ""), record("t", `{"id":1}`), record("other", `{"id":1}`))
	p := s.write(configured("t", "overwrite", `"id":{"type":"date"},"n":{"type":"number"}`, ""), record("t", `{"n":1.5}`), state("t", "1"), state("t", "2"))
	assert.Len(t, p.states, 2)
	assert.Equal(t, []string{"1.5"}, s.ask("SELECT COLUMNS('^n') FROM live.t"))
	assert.Equal(t, []string{"1"}, s.ask("SELECT id FROM other"))
}

func TestRefreshSurvivesAFailedAttempt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	s := newFixture(t)
	stream := func(generation, minimum int) string {
		return configured("t", "append_dedup", people, byID+fmt.Sprintf(`,"generation_id":%d,"minimum_generation_id":%d`, generation, minimum))
	}
	row := func(id int) string { return record("t", fmt.Sprintf(`{"id":%d}`, id)) }
	ids := func() []string { return s.ask("SELECT id FROM live.t ORDER BY id") }
	s.write(stream(11, 0), row(1))

	_, err := s.try(stream(12, 12), row(2))
	require.ErrorContains(t, err, "without its COMPLETE status")
	p, err := s.try(stream(13, 13), row(3), state("t", "{}"))
	require.Error(t, err)
	assert.Len(t, p.states, 1)
	assert.Equal(t, []string{"1"}, ids())

	s.write(stream(13, 13), row(3), row(4), status("t", "COMPLETE"))
	assert.Equal(t, []string{"3", "4"}, ids())
	s.write(stream(13, 13), row(5), status("t", "COMPLETE"))
	s.write(stream(13, 0), row(6))
	assert.Equal(t, []string{"3", "4", "5", "6"}, ids())

	s.write(stream(14, 14), state("t", "null"), status("t", "COMPLETE"))
	assert.Empty(t, ids())
	assert.Equal(t, []string{"t"}, s.ask("SHOW TABLES"))
}
