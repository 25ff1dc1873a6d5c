package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"time"

	"source-salesforce/internal/simorg"
)

const (
	workload    = "Account"
	changedRows = 1000
	pageRows    = 50_000
	pageDelay   = 10 * time.Millisecond
)

var (
	restSpeed  = target{4.5, 6, "%.1fx"}
	readMemory = target{64, 48, "%.0f MB"}
	loadMemory = target{512, 256, "%.0f MB"}
)

// baselines is the seconds that the plain ways take.
type baselines struct{ read, load float64 }

func (b *bench) speed() error {
	plain, err := b.baselines()
	if err != nil {
		return err
	}
	for _, gzip := range []bool{false, true} {
		say("-- gzip: %v\n", gzip)
		if err := errors.Join(b.restSpeed(plain, gzip), b.bulkSpeed(plain, gzip)); err != nil {
			return err
		}
	}
	return nil
}

// serve starts an org with the workload. Each org's pages are freed before the next renders its own.
func (b *bench) serve(rows int, gzip bool) (*simorg.Org, error) {
	debug.FreeOSMemory()
	org, err := simorg.Start(func(s *simorg.Settings) { s.NoGzip = !gzip })
	if err == nil {
		org.DefineWorkload(simorg.Workload{Name: workload, Rows: rows})
	}
	return org, err
}

func (b *bench) baselines() (baselines, error) {
	org, err := b.serve(b.rows, false)
	if err != nil {
		return baselines{}, err
	}
	defer org.Close()
	dir, err := os.MkdirTemp(b.dir, "pages")
	if err != nil {
		return baselines{}, err
	}
	pages, err := org.WriteBulkPages(dir, workload, pageRows)
	if err != nil {
		return baselines{}, err
	}
	var size int64
	for _, page := range pages {
		if info, err := os.Stat(page); err == nil {
			size += info.Size()
		}
	}
	read, readErr := b.median(func() (sample, error) { return plainRead(pages, org.Fields(workload)) })
	load, loadErr := b.plainLoad(tableFromPages(workload, pages, org.Fields(workload)))
	say("%d rows, %d MB of CSV. Baselines: encoding/csv + map + encoding/json %.2f s; read_csv %.2f s\n", b.rows, size/1e6, read.seconds, load.seconds)
	return baselines{read.seconds, load.seconds}, errors.Join(readErr, loadErr, os.RemoveAll(dir))
}

// warmRead has the org render its pages, checks that a read gives every row, and times further reads.
func (b *bench) warmRead(org *simorg.Org, api string, rows int) (config string, read []string, s sample, err error) {
	if config, err = b.configure(org, map[string]any{"api": api}); err == nil {
		read, err = b.readCommand(config)
	}
	if err == nil {
		err = b.countRecords(read, rows)
	}
	if err == nil {
		s, err = b.median(func() (sample, error) { return b.pipeline(read) })
	}
	return config, read, s, err
}

func (b *bench) countRecords(read []string, want int) error {
	process := exec.Command(b.binary, read...)
	out, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return err
	}
	lines, records := bufio.NewScanner(out), 0
	lines.Buffer(make([]byte, 1<<20), 1<<30)
	for lines.Scan() {
		if bytes.HasPrefix(lines.Bytes(), []byte(`{"type":"RECORD"`)) {
			records++
		}
	}
	if err := process.Wait(); err != nil || records != want {
		return fmt.Errorf("read gave %d records of %d: %w", records, want, err)
	}
	return nil
}

func (b *bench) restSpeed(plain baselines, gzip bool) error {
	org, err := b.serve(b.rows, gzip)
	if err != nil {
		return err
	}
	defer org.Close()
	_, read, s, err := b.warmRead(org, "rest", b.rows)
	if err != nil {
		return err
	}
	b.report("read by REST, times faster than plain", plain.read/s.seconds, restSpeed, s.String())
	b.report("  its peak memory", s.peakMB, readMemory, "")
	org.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Times: simorg.Always, Before: func(simorg.Request) { time.Sleep(pageDelay) }})
	if s, err = b.median(func() (sample, error) { return b.pipeline(read) }); err != nil {
		return err
	}
	b.report("  when the org takes 10 ms for a page", plain.read/s.seconds, restSpeed, s.String())
	return nil
}

func (b *bench) bulkSpeed(plain baselines, gzip bool) error {
	org, err := b.serve(b.rows, gzip)
	if err != nil {
		return err
	}
	defer org.Close()
	config, read, s, err := b.warmRead(org, "auto", b.rows)
	if err != nil {
		return err
	}
	bulkSpeed := target{13, 24, "%.1fx"}
	if gzip {
		bulkSpeed = target{10, 14, "%.1fx"}
	}
	b.report("read by Bulk, times faster than plain", plain.read/s.seconds, bulkSpeed, s.String())
	b.report("  its peak memory", s.peakMB, readMemory, "")

	write, err := b.writeCommand()
	if err == nil {
		s, err = b.firstLoad(workload, b.rows, read, write)
	}
	if err != nil {
		return err
	}
	b.report("read | write, times the time of read_csv", s.seconds/plain.load, target{1.5, 1, "%.2fx"}, s.String())
	b.report("  peak memory of write", s.peakMB, loadMemory, "")

	first, err := b.firstLoad(workload, b.rows, b.syncCommand(config))
	if err != nil {
		return err
	}
	b.report("first sync, times the time of read_csv", first.seconds/plain.load, target{1.1, 0.8, "%.2fx"}, first.String())
	b.report("  its peak memory", first.peakMB, loadMemory, "")

	s, err = b.median(func() (sample, error) {
		org.Advance(time.Hour)
		org.TouchWorkload(workload, changedRows)
		return b.pipeline(b.syncCommand(config))
	})
	if err != nil {
		return err
	}
	if touched, err := integers(b.db(), "SELECT count(*) FROM account WHERE site LIKE 'Revision %'"); err != nil || touched[0] != min(changedRows, b.rows) {
		return fmt.Errorf("the syncs changed %v rows: %w", touched, err)
	}
	b.report("sync of 1,000 changes, share of the first", 100*s.seconds/first.seconds, target{8, 3, "%.1f%%"}, s.String())
	return nil
}

// largeText measures memory on rows of 4 MB.
func (b *bench) largeText() error {
	const rows = 250
	org, err := simorg.Start()
	if err != nil {
		return err
	}
	defer org.Close()
	org.DefineWorkload(simorg.Workload{Name: workload, Rows: rows, TextBytes: 4 << 20})
	for _, api := range []string{"rest", "bulk"} {
		config, read, s, err := b.warmRead(org, api, rows)
		if err != nil {
			return err
		}
		b.report("rows of 4 MB by "+api+": read", s.peakMB, readMemory, s.String())
		if s, err = b.firstLoad(workload, rows, b.syncCommand(config)); err != nil {
			return err
		}
		b.report("  sync", s.peakMB, loadMemory, s.String())
		write, err := b.writeCommand()
		if err == nil {
			s, err = b.firstLoad(workload, rows, read, write)
		}
		if err != nil {
			return err
		}
		b.report("  write", s.peakMB, loadMemory, s.String())
	}
	return nil
}
