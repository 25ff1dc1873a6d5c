package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
)

// follower is a running sync --follow.
type follower struct {
	process *exec.Cmd
	// polls has a line for each poll.
	polls *bufio.Scanner
}

func (b *bench) follow(org *simorg.Org, settings map[string]any) (*follower, error) {
	config, err := b.configure(org, settings)
	if err := errors.Join(err, b.removeDB()); err != nil {
		return nil, err
	}
	process := exec.Command(b.binary, append(b.syncCommand(config), "--follow", "--json")...)
	out, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &follower{process, bufio.NewScanner(out)}, process.Start()
}

func (f *follower) stop() error {
	return errors.Join(f.process.Process.Signal(os.Interrupt), f.process.Wait())
}

// streaming inserts 100 rows a second into a table of 100,000, while a reader keeps opening the file.
func (b *bench) streaming() (err error) {
	const changes, every = 3000, 10 * time.Millisecond
	org, err := simorg.Start(func(s *simorg.Settings) { s.DailyAPIRequests = 100_000 })
	if err != nil {
		return err
	}
	defer org.Close()
	org.DefineWorkload(simorg.Workload{Name: workload, Rows: 100_000})
	bus, err := eventbus.Start(org, workload)
	if err != nil {
		return err
	}
	defer bus.Close()
	f, err := b.follow(org, map[string]any{"streaming": true, "pubsub_endpoint": bus.Addr()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.stop()) }()
	if !f.polls.Scan() {
		return errors.New("the follower ended before its first poll")
	}
	org.ResetLog()
	began, committed, seen := time.Now(), make([]time.Time, changes), make([]time.Time, changes)
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := range changes {
			time.Sleep(time.Until(began.Add(time.Duration(i) * every)))
			committed[i] = time.Now()
			org.Insert(workload, simorg.Values{"Name": "streamed", "NumberOfEmployees": i})
		}
	})
	for slices.Contains(seen, time.Time{}) && time.Since(began) < 2*changes*every {
		time.Sleep(100 * time.Millisecond)
		numbers, _ := integers(b.db(), "SELECT numberofemployees FROM live.account WHERE name = 'streamed'") // locked during a write
		for _, i := range numbers {
			if seen[i].IsZero() {
				seen[i] = time.Now()
			}
		}
	}
	writer.Wait()
	if slices.Contains(seen, time.Time{}) {
		return errors.New("some changes never arrived")
	}
	var latencies []float64
	for i := range seen {
		latencies = append(latencies, seen[i].Sub(committed[i]).Seconds())
	}
	slices.Sort(latencies)
	b.report("commit to queryable at 100 changes/s, p99", latencies[changes*99/100], target{5, 3, "%.1f s"},
		fmt.Sprintf("median %.1f s; %.0f API calls an hour", latencies[changes/2], float64(org.APICalls())/time.Since(began).Hours()))
	return nil
}

// soak prints a follower's memory and file size over 20,000 polls. Every tenth rewrites 1,000 rows.
func (b *bench) soak() (err error) {
	const polls, stretch, busyEvery = 20_000, 2000, 10
	org, err := simorg.Start()
	if err != nil {
		return err
	}
	defer org.Close()
	org.DefineWorkload(simorg.Workload{Name: workload, Rows: 10_000})
	// Every poll begins with the limits.
	var begun atomic.Int64
	org.Inject(simorg.Fault{Kind: simorg.KindLimits, Times: simorg.Always, Before: func(simorg.Request) {
		org.ResetLog()
		org.ExpireCursors()
		if begun.Add(1)%busyEvery == 0 {
			org.TouchWorkload(workload, changedRows)
		}
		org.Advance(time.Hour)
	}})
	f, err := b.follow(org, map[string]any{"poll_interval": "PT0.001S", "follow_api_percent": 100})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.stop()) }()
	var memory, size float64
	for poll := 1; poll <= polls; poll++ {
		if !f.polls.Scan() {
			return errors.New("the follower ended")
		}
		info, err := os.Stat(b.db())
		if err != nil {
			return err
		}
		memory, size = max(memory, memoryMB(f.process.Process.Pid, "VmRSS")), max(size, float64(info.Size())/(1<<20))
		if poll%stretch == 0 {
			say("polls %5d to %5d: at most %.0f MB of memory, and a file of %.0f MB\n", poll-stretch+1, poll, memory, size)
			memory, size = 0, 0
		}
	}
	return nil
}
