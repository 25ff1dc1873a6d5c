package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/simorg"
)

// recorder is a sink that notes each stream's calls.
type recorder struct {
	mu    sync.Mutex
	calls map[string][]string
	// lost names the stream whose commit fails.
	lost string
}

var errLost = errors.New("the commit failed")

type recordingWriter struct {
	*recorder
	stream string
}

func (r *recorder) Open(_ context.Context, table rows.Table) (rows.Writer, error) {
	return recordingWriter{r, table.Stream}, nil
}

func (w recordingWriter) note(format string, args ...any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls[w.stream] = append(w.calls[w.stream], fmt.Sprintf(format, args...))
	return nil
}

func (w recordingWriter) Upsert(_ context.Context, batch *rows.Batch) error {
	return w.note("%d rows", batch.Len())
}

func (w recordingWriter) Delete(_ context.Context, gone []rows.Tombstone) error {
	return w.note("%d deleted by %s", len(gone), gone[0].By)
}

func (w recordingWriter) Checkpoint(context.Context, json.RawMessage) error {
	return w.note("checkpoint")
}
func (w recordingWriter) Complete(context.Context, json.RawMessage) error { return w.note("complete") }

func (w recordingWriter) Wait(context.Context) error {
	if w.stream == w.lost {
		return errLost
	}
	return nil
}

// rig sends the objects of a simulated org to a recorder, run after run.
type rig struct {
	*simorg.Org
	t      *testing.T
	config *config.Source
	states map[string]plan.State
	ids    map[string][]string
}

// newRig gives each object three rows that are an hour old.
func newRig(t *testing.T, objects ...string) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{Org: simorg.New(t), t: t, states: map[string]plan.State{}, ids: map[string][]string{}}
	for _, name := range objects {
		r.Define(simorg.Object{Name: name, Fields: []simorg.Field{{Name: "Name"}}})
		r.ids[name] = r.InsertMany(name, 3, nil)
	}
	r.Advance(time.Hour)
	path := filepath.Join(t.TempDir(), "config.json")
	text := fmt.Appendf(nil, `{"domain_url":%[1]q,"instance_url":%[1]q,"access_token":%q,"retry_delay":"1ms"}`, r.URL(), r.NewAccessToken())
	require.NoError(t, os.WriteFile(path, text, 0o600))
	var err error
	r.config, err = config.Load(path, config.ForAirbyte, logs.Logger{})
	require.NoError(t, err)
	return r
}

func (r *rig) send(sink *recorder, options Options, objects ...string) []*Stream {
	r.t.Helper()
	client := salesforce.New(r.config, auth.ForLocal(r.config, logs.Logger{}), logs.Logger{})
	defer client.Close()
	org, err := Connect(r.t.Context(), client, r.config, logs.Logger{})
	require.NoError(r.t, err)
	var streams []*Stream
	for _, name := range objects {
		streams = append(streams, &Stream{Name: name, State: r.states[name], Shape: func(o *schema.Object) rows.Table { return o.Table(name, name) }})
	}
	e := New(org, r.config, logs.Logger{})
	e.Describe(r.t.Context(), streams, nil)
	r.ResetLog()
	sink.calls = map[string][]string{}
	require.NoError(r.t, e.Send(r.t.Context(), sink, streams, options))
	for _, stream := range streams {
		r.states[stream.Name] = stream.State
	}
	r.Advance(time.Hour)
	return streams
}

func TestAFailedCommitIsItsOwnStreamsFailureByTheTimeItEnds(t *testing.T) {
	r := newRig(t, "Account", "Contact")
	var mu sync.Mutex
	endedWith := map[string]error{}
	r.send(&recorder{lost: "Account"}, Options{Watch: func(stream *Stream, event Event) {
		mu.Lock()
		defer mu.Unlock()
		if event == Ended {
			endedWith[stream.Name] = stream.Err
		}
	}}, "Account", "Contact")
	require.Equal(t, map[string]error{"Account": errLost, "Contact": nil}, endedWith)
}

func TestRowsWhoseDeletesAreTrackedFollowAState(t *testing.T) {
	r := newRig(t, "Account")
	sink := &recorder{}
	r.send(sink, Options{}, "Account")
	require.Equal(t, []string{"3 rows", "complete"}, sink.calls["Account"])

	r.config.EmitPurged = true
	clear(r.states)
	r.send(sink, Options{}, "Account")
	require.Equal(t, []string{"checkpoint", "3 rows", "complete"}, sink.calls["Account"])
}

func TestAPurgedRowGoesAsATombstoneAndABinnedOneAsARecord(t *testing.T) {
	r := newRig(t, "Account")
	r.config.EmitPurged = true
	sink := &recorder{}
	r.send(sink, Options{}, "Account")
	r.Delete("Account", r.ids["Account"][0])
	r.Purge("Account", r.ids["Account"][1])
	r.Advance(time.Minute)
	r.send(sink, Options{}, "Account")
	sent := slices.DeleteFunc(sink.calls["Account"], func(call string) bool { return call == "checkpoint" })
	require.Equal(t, []string{"1 rows", "1 deleted by delete_log", "complete"}, sent)
}

func TestARunThatFailsAtItsFirstQueryWritesNothing(t *testing.T) {
	r := newRig(t, "Account")
	r.config.EmitPurged = true
	r.config.Objects = map[string]config.Object{"account": {Where: "Name = = 'x'"}}
	sink := &recorder{}
	require.ErrorContains(t, r.send(sink, Options{}, "Account")[0].Err, "MALFORMED_QUERY")
	require.Empty(t, sink.calls)
}

func TestFiveSmallObjectsShareOneCall(t *testing.T) {
	objects := []string{"A__c", "B__c", "C__c", "D__c", "E__c"}
	r := newRig(t, objects...)
	r.config.EmitPurged = true
	for range 2 {
		for _, stream := range r.send(&recorder{}, Options{}, objects...) {
			require.NoError(t, stream.Err)
			require.Zero(t, stream.Calls.Load())
		}
		require.Len(t, r.Requests(simorg.KindComposite), 1)
	}
}
