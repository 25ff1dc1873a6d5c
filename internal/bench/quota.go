package main

import (
	"fmt"
	"time"

	"source-salesforce/internal/simorg"
)

func objectName(i int) string { return fmt.Sprintf("Thing%d__c", i) }

func (b *bench) calls() error {
	org, err := simorg.Start()
	if err != nil {
		return err
	}
	defer org.Close()
	config, err := b.configure(org, nil)
	if err != nil {
		return err
	}
	grow := func(from, to int) {
		for i := from; i < to; i++ {
			org.DefineWorkload(simorg.Workload{Name: objectName(i), Rows: 20})
		}
		org.ResetLog()
	}
	grow(0, 200)
	first, err := b.firstLoad(objectName(0), 20, b.syncCommand(config))
	if err != nil {
		return err
	}
	org.ResetLog()
	s, err := b.pipeline(b.syncCommand(config))
	if err != nil {
		return err
	}
	b.report("calls for a sync of 200 unchanged objects", float64(org.APICalls()), target{50, 42, "%.0f"}, fmt.Sprintf("%v; their first sync %v", s, first))
	grow(200, 1000)
	if s, err = b.pipeline([]string{"discover", "--config", config}); err != nil {
		return err
	}
	b.report("calls to discover 1,000 objects", float64(org.APICalls()), target{45, 45, "%.0f"}, s.String())
	return nil
}

func (b *bench) network() error {
	const objects, rows = 20, 25_000
	for _, gzip := range []bool{false, true} {
		org, err := simorg.Start(func(s *simorg.Settings) { s.NoGzip = !gzip })
		if err != nil {
			return err
		}
		defer org.Close()
		for i := range objects {
			org.DefineWorkload(simorg.Workload{Name: objectName(i), Rows: rows})
		}
		config, _, read, err := b.warmRead(org, "auto", objects*rows)
		if err != nil {
			return err
		}
		b.report(fmt.Sprintf("gzip: %v; peak memory of a read of 20 objects", gzip), read.peakMB, readMemory, read.String())
		near, err := b.firstLoad(objectName(0), rows, b.syncCommand(config))
		if err != nil {
			return err
		}
		org.Configure(func(s *simorg.Settings) {
			s.Latency, s.JobDuration, s.Bandwidth = 100*time.Millisecond, 5*time.Second, 5e6
		})
		far, err := b.firstLoad(objectName(0), rows, b.syncCommand(config))
		if err != nil {
			return err
		}
		b.report("  their first sync: longer from a distant org by", far.seconds-near.seconds, target{12, 6, "%.1f s"}, fmt.Sprintf("%.2f s against %.2f s", far.seconds, near.seconds))
		b.report("  its peak memory", max(near.peakMB, far.peakMB), loadMemory, "")
	}
	return nil
}
