package main

import (
	"errors"
	"slices"
	"time"
)

// compare times the binary against another one, such as the last release. The
// two take turns, since the speed of a shared machine drifts within a minute.
func (b *bench) compare() error {
	if b.against == "" {
		return errors.New("name the other binary with -against")
	}
	org, err := b.serve(b.rows, true)
	if err != nil {
		return err
	}
	defer org.Close()
	config, read, _, err := b.warmRead(org, "auto", b.rows)
	if err != nil {
		return err
	}
	write, err := b.writeCommand()
	if err != nil {
		return err
	}
	sync := b.syncCommand(config)
	measures := []struct {
		name string
		run  func(*bench) (sample, error)
	}{
		{"read by Bulk", func(one *bench) (sample, error) { return one.pipeline(read) }},
		{"read | write", func(one *bench) (sample, error) { return one.firstLoad(workload, b.rows, read, write) }},
		{"first sync", func(one *bench) (sample, error) { return one.firstLoad(workload, b.rows, sync) }},
		{"sync of 1,000 changes", func(one *bench) (sample, error) {
			org.Advance(time.Hour)
			org.TouchWorkload(workload, changedRows)
			return one.pipeline(sync)
		}},
	}
	ours := &bench{runs: 1, binary: b.binary, dir: b.dir}
	theirs := &bench{runs: 1, binary: b.against, dir: b.dir}
	ratios := make([][]float64, len(measures))
	for range b.runs {
		// Each binary runs all measures in a row, so that it changes a file of its own making.
		seconds := map[*bench][]float64{}
		for _, one := range []*bench{ours, theirs} {
			for _, measure := range measures {
				s, err := measure.run(one)
				if err != nil {
					return err
				}
				seconds[one] = append(seconds[one], s.seconds)
			}
		}
		for i := range measures {
			ratios[i] = append(ratios[i], seconds[ours][i]/seconds[theirs][i])
		}
	}
	for i, measure := range measures {
		sorted := slices.Sorted(slices.Values(ratios[i]))
		say("%-24s %.2f times the other's time; the turns gave %.2f\n", measure.name, sorted[len(sorted)/2], ratios[i])
	}
	return nil
}
