package destination

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
)

func TestKeysDeletedAndInsertedInTurnEndAsTheirLastRecordSays(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	const keys, turns = 20, 100
	stream := configured("people", "append_dedup", people+`,"_ab_cdc_deleted_at":{"type":"string"}`, byID)
	var lines, soft, hard []string
	for turn := range turns {
		for id := range keys {
			lines = append(lines, record("people", fmt.Sprintf(`{"id":%d,"version":%d,"name":"turn %d"}`, id, 2*turn, turn)))
			if turn < turns-1 || id%2 == 0 {
				lines = append(lines, record("people", fmt.Sprintf(`{"id":%d,"version":%d,"name":null,"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z"}`, id, 2*turn+1)))
			}
		}
	}
	for id := range keys {
		if id%2 == 0 {
			soft = append(soft, fmt.Sprint(id, "|turn 99|199|true|change_event"))
			continue
		}
		live := fmt.Sprint(id, "|turn 99|198|false|null")
		soft = append(soft, live)
		hard = append(hard, live)
	}
	for mode, want := range map[string][]string{"soft": soft, "hard": hard} {
		s := newFixture(t, fmt.Sprintf(`"delete_mode":%q`, mode))
		// The second write replays the same records onto stored rows.
		for range 2 {
			s.write(stream, lines...)
			assert.Equal(t, want, s.ask("SELECT id, name, version, isdeleted, _deleted_by FROM people ORDER BY id"), mode)
		}
	}
}

func TestLineOfExactlyTheLimitIsStoredWhole(t *testing.T) {
	s := newFixture(t)
	stream := configured("people", "append", people, "")
	named := func(length int) string { return record("people", `{"name":"`+strings.Repeat("x", length)+`"}`) }
	longest := MaxLineBytes - len(named(0))
	s.write(stream, named(longest)+"\r", named(8<<20))
	assert.Equal(t, []string{fmt.Sprint(8 << 20), fmt.Sprint(longest)}, s.ask("SELECT strlen(name) FROM people ORDER BY 1"))

	_, err := s.try(stream, named(longest+1))
	assert.ErrorContains(t, err, "line 1 of the input: it is longer than 16 MB")
}

// endlessLine counts what is read of it.
type endlessLine struct{ read int }

func (l *endlessLine) Read(p []byte) (int, error) {
	l.read += copy(p, bytes.Repeat([]byte("x"), len(p)))
	return len(p), nil
}

func TestLinePastTheLimitIsRefusedWithoutReadingToItsEnd(t *testing.T) {
	s := newFixture(t)
	line := &endlessLine{}
	in := io.MultiReader(strings.NewReader(record("people", `{"id":1}`)+"\n"+state("people", "1")+"\n"), line)
	var out bytes.Buffer
	err := Write(t.Context(), in, &out, s.config, s.catalog(configured("people", "append", people, "")))
	require.ErrorContains(t, err, "line 3 of the input: it is longer than 16 MB")
	assert.LessOrEqual(t, line.read, MaxLineBytes+2*readBufferBytes)
	assert.Len(t, parseOutput(t, out.Bytes()).states, 1)
	assert.Equal(t, []string{"1"}, s.ask("SELECT id FROM people"))
}

func TestLineWithTooManyMembersIsRefused(t *testing.T) {
	for want, line := range map[string]string{
		"its record has more than 100000 keys":         record("people", `{"id":1`+strings.Repeat(`,"a":1`, maxMembers)+"}"),
		"its state has more than 100000 stream states": `{"type":"STATE","state":{"global":{"stream_states":[{}` + strings.Repeat(",{}", maxMembers) + "]}}}",
	} {
		_, err := newFixture(t).try(configured("people", "append", people, ""), line)
		assert.ErrorContains(t, err, "line 1 of the input: "+want)
	}
}
