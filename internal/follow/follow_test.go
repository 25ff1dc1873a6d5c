package follow

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
)

func TestAPollAsksForWhatAnObjectIsOwed(t *testing.T) {
	reading := func(kind plan.Kind) plan.State { return plan.State{Unfinished: &plan.Read{Kind: kind}} }
	for name, c := range map[string]struct {
		progress        progress
		state           plan.State
		allowMassDelete bool
		want            plan.Request
	}{
		"first poll":                      {},
		"later poll":                      {progress: progress{polled: true}, want: plan.Request{HoldRefusedSweep: true}},
		"later poll that may mass delete": {progress: progress{polled: true}, allowMassDelete: true},
		"poll":                            {progress: progress{owed: poll}},
		"sweep":                           {progress: progress{owed: sweep}, want: plan.Request{Sweep: true}},
		"reread":                          {progress: progress{owed: reread}, want: plan.Request{Full: true}},
		"reread under way":                {progress: progress{owed: reread, rereadBegun: true}, state: reading(plan.Whole)},
		"reread that saved nothing":       {progress: progress{owed: reread, rereadBegun: true}, state: reading(plan.Changes), want: plan.Request{Full: true}},
		"reread after an older read":      {progress: progress{owed: reread}, state: reading(plan.Whole), want: plan.Request{Full: true}},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, c.progress.request(c.state, c.allowMassDelete)) })
	}
}

func TestFullHoldsUntilAnObjectHasBeenRead(t *testing.T) {
	f := &follower{Options: Options{Full: true}, objects: map[string]progress{}}
	f.prepare(t.Context(), streams("Failed", "Read"))
	f.objects["Read"] = progress{polled: true}
	next := streams("Failed", "Read")
	f.prepare(t.Context(), next)
	require.True(t, next[0].Request.Full)
	require.False(t, next[1].Request.Full)
}

func TestOnlyAFailureThatMayPassBringsThePollForward(t *testing.T) {
	const interval = 30 * time.Second
	for name, c := range map[string]struct {
		err    error
		pauses []time.Duration
	}{
		"outage": {fault.Transientf("no answer"), []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second, interval, interval}},
		"quota":  {fault.Transientf("%w", salesforce.ErrQuota), []time.Duration{interval, interval}},
		"config": {fault.Configf("a typo"), []time.Duration{interval, interval}},
		"system": {errors.New("a bug"), []time.Duration{interval, interval}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var warning string
				log := logs.To(func(_ slog.Level, message string) { warning = message })
				f := &follower{Options: Options{Log: log}, replica: local.New(&config.Source{RetryDelay: time.Second, PollInterval: interval}, local.Ends{}, log)}
				for _, pause := range c.pauses {
					f.nextPoll = time.Now().Add(interval)
					f.noteFailure(c.err)
					require.Equal(t, pause, time.Until(f.nextPoll))
					require.Equal(t, c.err.Error()+"\nStill following; the next poll is in "+pause.String(), warning)
				}
			})
		})
	}
}

func TestAFailureNeverPutsAPollOff(t *testing.T) {
	f := &follower{replica: local.New(&config.Source{RetryDelay: time.Second, PollInterval: time.Minute}, local.Ends{}, logs.Logger{}), nextPoll: noon.AddDate(-20, 0, 0)}
	due := f.nextPoll
	f.noteFailure(fault.Transientf("no answer"))
	require.Equal(t, due, f.nextPoll)
}
