package main

import (
	"errors"
	"os"
	"slices"
)

// hashing times a read that hashes two fields against one with no rule. The two
// take turns. Pages come uncompressed, where the hashes are the largest share.
func (b *bench) hashing() error {
	org, err := b.serve(b.rows, false)
	if err != nil {
		return err
	}
	defer org.Close()
	_, plain, _, err := b.warmRead(org, "auto", b.rows)
	if err != nil {
		return err
	}
	config := b.path("hashing.json")
	rules := map[string]any{"hash_fields": []string{workload + ".Phone", workload + ".Billing_Email__c"}, "hash_key": "a key for the benchmark"}
	if err := os.WriteFile(config, org.Config(rules), 0o600); err != nil {
		return err
	}
	hashed := []string{"read", "--config", config, "--catalog", b.path("catalog.json")}
	if err := b.countRecords(hashed, b.rows); err != nil {
		return err
	}
	var times, cpuTimes []float64
	for range b.runs {
		without, plainErr := b.pipeline(plain)
		with, hashedErr := b.pipeline(hashed)
		if err := errors.Join(plainErr, hashedErr); err != nil {
			return err
		}
		say("no rule: %v; hashing: %v\n", without, with)
		times = append(times, with.seconds/without.seconds)
		cpuTimes = append(cpuTimes, with.cpuSeconds/without.cpuSeconds)
	}
	slices.Sort(times)
	slices.Sort(cpuTimes)
	limit := target{1.5, 1.25, "%.2fx"}
	b.report("read that hashes 2 fields, times its time", times[b.runs/2], limit, "")
	b.report("  times its CPU time", cpuTimes[b.runs/2], limit, "")
	return nil
}
