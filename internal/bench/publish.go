package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/simorg"
)

var (
	publishMemory    = target{512, 256, "%.0f MB"}
	publishTime      = target{1.5, 1.1, "%.2fx"}
	publishChanges   = target{15, 5, "%.1f%%"}
	publishUnchanged = target{10, 5, "%.1f%%"}
)

// publish measures the workload, long cells, and many tables.
func (b *bench) publish() error {
	return b.withTargets(func(p *publisher) error {
		if err := p.workload(b.rows); err != nil {
			return err
		}
		for _, length := range []int{30_000, 130_000} {
			if err := p.longCells(length); err != nil {
				return err
			}
		}
		return p.unchangedTables()
	})
}

// publishScale measures the workload at ten times the rows.
func (b *bench) publishScale() error {
	return b.withTargets(func(p *publisher) error { return p.workload(10 * b.rows) })
}

func (p *publisher) workload(rows int) error {
	say("-- %d rows of the workload\n", rows)
	org, err := p.serve(rows, true)
	if err != nil {
		return err
	}
	defer org.Close()
	resync, err := p.firstSync(org)
	if err != nil {
		return err
	}
	change := func() error {
		org.TouchWorkload(workload, changedRows)
		return resync()
	}
	if err := p.postgresSpeed(rows, change); err != nil {
		return err
	}
	return p.memory(rows, change)
}

// firstSync fills a new file from the org, and returns what brings it later changes.
func (p *publisher) firstSync(org *simorg.Org) (resync func() error, err error) {
	// These pages are not rendered ahead. One of the largest size would outlast the
	// reader's patience, and the org would then render it again for each attempt.
	config, err := p.configure(org, map[string]any{"bulk_page_rows": pageRows})
	if err = errors.Join(err, p.removeDB()); err != nil {
		return nil, err
	}
	resync = func() error {
		org.Advance(time.Hour)
		_, err := p.pipeline(p.syncCommand(config))
		org.Advance(time.Hour)
		return err
	}
	return resync, resync()
}

func (p *publisher) postgresSpeed(rows int, change func() error) error {
	to := p.postgres.url
	first, err := p.median(func() (sample, error) {
		if err := p.postgres.empty(); err != nil {
			return sample{}, err
		}
		return p.timePublish(to, publish.Replaced, rows)
	})
	if err != nil {
		return err
	}
	plain, err := p.plainCopy()
	if err != nil {
		return err
	}
	p.report(`first publish, times the time of psql \copy`, first.seconds/plain.seconds, publishTime, fmt.Sprintf("%v against %.2f s", first, plain.seconds))
	patch, err := p.median(func() (sample, error) {
		if err := change(); err != nil {
			return sample{}, err
		}
		return p.timePublish(to, publish.Patched, min(changedRows, rows))
	})
	if err != nil {
		return err
	}
	p.report("publish of 1,000 changes, share of the first", 100*patch.seconds/first.seconds, publishChanges, patch.String())
	return nil
}

// memory reports each kind's highest peak over a first publish, one after a change, and a check.
func (p *publisher) memory(rows int, change func() error) error {
	targets, err := p.emptyTargets()
	if err != nil {
		return err
	}
	firsts, err := p.publishFirst(targets, rows)
	if err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	for i, to := range targets {
		later, _, err := p.runPublish(to.address)
		if err != nil {
			return err
		}
		check, _, err := p.runPublish(to.address, "--check")
		if err != nil {
			return err
		}
		first := firsts[i]
		p.report("peak memory of publish to "+to.kind, max(first.peakMB, later.peakMB, check.peakMB), publishMemory,
			fmt.Sprintf("first %s; after a change %s; check %s", withPeak(first), withPeak(later), withPeak(check)))
	}
	return nil
}

func withPeak(s sample) string { return fmt.Sprintf("%.0f MB, %.1f s", s.peakMB, s.seconds) }

// longCells fills a table about as large as the workload with random text, and edits a seventh of it.
func (p *publisher) longCells(length int) error {
	const (
		object           = "Document__c"
		field            = "Text__c"
		workloadRowBytes = 780
	)
	rows := max(p.rows*workloadRowBytes/length, 1)
	say("-- %d rows with a cell of %d characters\n", rows, length)
	debug.FreeOSMemory()
	org, err := simorg.Start(func(s *simorg.Settings) { s.NoGzip = true })
	if err != nil {
		return err
	}
	defer org.Close()
	org.Define(simorg.Object{Name: object, Fields: []simorg.Field{{Name: field, Type: simorg.TextArea, Length: 131_072}}})
	random := rand.New(rand.NewPCG(1, 2))
	values := func(int) simorg.Values { return simorg.Values{field: randomText(random, length)} }
	ids := org.InsertMany(object, rows, values)
	resync, err := p.firstSync(org)
	if err != nil {
		return err
	}
	return p.memory(rows, func() error {
		for i := 0; i < rows; i += 7 {
			org.Update(object, ids[i], values(i))
		}
		return resync()
	})
}

// unchangedTables syncs before it publishes again, as a follower does.
func (p *publisher) unchangedTables() error {
	const tables, rows = 400, 50
	say("-- %d tables of %d rows\n", tables, rows)
	org, err := simorg.Start()
	if err != nil {
		return err
	}
	defer org.Close()
	for i := range tables {
		org.DefineWorkload(simorg.Workload{Name: objectName(i), Rows: rows})
	}
	resync, err := p.firstSync(org)
	if err != nil {
		return err
	}
	targets, err := p.emptyTargets()
	if err != nil {
		return err
	}
	firsts, err := p.publishFirst(targets, tables*rows)
	if err != nil {
		return err
	}
	before, err := p.revision()
	if err = errors.Join(err, resync()); err != nil {
		return err
	}
	for i, to := range targets {
		again, err := p.median(func() (sample, error) { return p.timePublish(to.address, publish.Unchanged, 0) })
		if err != nil {
			return err
		}
		first := firsts[i]
		p.report("no change to "+to.kind+", share of the first", 100*again.seconds/first.seconds, publishUnchanged, fmt.Sprintf("%v against %v", again, first))
		p.report("  peak memory of either", max(first.peakMB, again.peakMB), publishMemory, "")
	}
	after, err := p.revision()
	if err == nil && after != before {
		return errors.New("a publish of unchanged tables wrote to PostgreSQL or to a folder")
	}
	return err
}
