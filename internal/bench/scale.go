package main

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"source-salesforce/internal/simorg"
)

// scale runs the Bulk measures, with gzip, at the usual rows and at ten times as many.
func (b *bench) scale() error {
	small, err := b.bulkSamples(b.rows)
	if err != nil {
		return err
	}
	large, err := b.bulkSamples(10 * b.rows)
	if err != nil {
		return err
	}
	for i, name := range []string{"read", "first sync", "read | write"} {
		limit := loadMemory
		if i == 0 {
			limit = readMemory
		}
		b.report(fmt.Sprintf("%s of %d rows: peak memory", name, 10*b.rows), large[i].peakMB, limit,
			fmt.Sprintf("%v; %.1f times the time of a tenth; %.0f MB spooled at most", large[i], large[i].seconds/small[i].seconds, large[i].spoolMB))
	}
	return nil
}

func (b *bench) bulkSamples(rows int) (samples [3]sample, err error) {
	org, err := b.serve(rows, true)
	if err != nil {
		return samples, err
	}
	defer org.Close()
	config, read, s, err := b.warmRead(org, "auto", rows)
	if samples[0] = s; err != nil {
		return samples, err
	}
	if samples[1], err = b.firstLoad(workload, rows, b.syncCommand(config)); err != nil {
		return samples, err
	}
	write, err := b.writeCommand()
	if err == nil {
		samples[2], err = b.firstLoad(workload, rows, read, write)
	}
	return samples, err
}

func (b *bench) spooledMB() (size float64) {
	_ = filepath.Walk(b.db()+".spool", func(_ string, info fs.FileInfo, err error) error { // files come and go meanwhile
		if err == nil {
			size += float64(info.Size()) / (1 << 20)
		}
		return nil
	})
	return size
}

// everyFeature times a first sync with rules on personal data, formulas and a target, at the usual rows and at ten times as many.
func (b *bench) everyFeature() error {
	var samples []sample
	for _, rows := range []int{b.rows, 10 * b.rows} {
		s, err := b.syncWithEveryFeature(rows)
		if err != nil {
			return err
		}
		b.report(fmt.Sprintf("first sync of %d rows: peak memory", rows), s.peakMB, loadMemory, s.String())
		samples = append(samples, s)
	}
	say("ten times the rows take %.1f times as long\n", samples[1].seconds/samples[0].seconds)
	return nil
}

func (b *bench) syncWithEveryFeature(rows int) (sample, error) {
	org, err := b.serve(rows, true)
	if err != nil {
		return sample{}, err
	}
	defer org.Close()
	org.AddField(workload, simorg.Field{Name: "Engaged__c", Type: simorg.Boolean, Formula: "Active__c && NOT(Do_Not_Call__c)", Computed: true})
	org.AddField(workload, simorg.Field{Name: "Parent_Number__c", Formula: "Parent.AccountNumber", Computed: true})
	config, err := b.configure(org, map[string]any{
		"block_fields": []string{workload + ".Fax"},
		"hash_fields":  []string{workload + ".Phone", "type:email"},
		"hash_key":     "a key for the benchmark",
		"publish":      []string{"parquet:" + b.db() + ".lake"},
	})
	if err != nil {
		return sample{}, err
	}
	// A read has the org render its pages.
	read, err := b.readCommand(config)
	if err == nil {
		err = b.countRecords(read, rows)
	}
	if err != nil {
		return sample{}, err
	}
	s, err := b.firstLoad(workload, rows, b.syncCommand(config))
	if err != nil {
		return s, err
	}
	return s, b.requireProved(2)
}
