package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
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
