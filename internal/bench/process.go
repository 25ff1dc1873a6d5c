package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/simorg"
)

// sample is what one run took.
type sample struct {
	seconds, cpuSeconds float64
	// peakMB is the last process's.
	peakMB, spoolMB float64
}

func (s sample) String() string { return fmt.Sprintf("%.2f s, %.2f s CPU", s.seconds, s.cpuSeconds) }

// memoryMB reads a line of a process's status, on Linux. The peak that wait
// reports would include this process's memory, which the child had until exec.
func memoryMB(pid int, key string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // gone once the process ends
	_, rest, _ := bytes.Cut(status, []byte(key+":"))
	var kilobytes float64
	_, _ = fmt.Sscan(string(rest), &kilobytes)
	return kilobytes / 1024
}

// pipeline runs the commands, each feeding the next.
func (b *bench) pipeline(commands ...[]string) (sample, error) {
	return b.pipelineFrom(nil, commands...)
}

// pipelineFrom is pipeline with an input for the first command, which it closes.
func (b *bench) pipelineFrom(input *os.File, commands ...[]string) (sample, error) {
	return b.pipelineTo(nil, input, commands...)
}

// pipelineTo is pipelineFrom with a writer for what the last command prints.
func (b *bench) pipelineTo(printed io.Writer, input *os.File, commands ...[]string) (s sample, err error) {
	var processes []*exec.Cmd
	began := time.Now()
	for i, args := range commands {
		process := exec.Command(b.binary, args...)
		process.Stdout = printed
		process.Stderr = &bytes.Buffer{}
		var next, output *os.File
		if i < len(commands)-1 {
			if next, output, err = os.Pipe(); err != nil {
				return s, err
			}
			process.Stdout = output
		}
		if input != nil {
			process.Stdin = input
		}
		err := process.Start()
		_, _ = input.Close(), output.Close() // the child has its own; nil is refused harmlessly
		if err != nil {
			return s, err
		}
		processes, input = append(processes, process), next
	}
	ended := make(chan error)
	go func() {
		var err error
		for _, process := range processes {
			if failure := process.Wait(); failure != nil {
				err = errors.Join(err, fmt.Errorf("%v: %w: %s", process.Args[1:], failure, process.Stderr))
			}
			s.cpuSeconds += (process.ProcessState.UserTime() + process.ProcessState.SystemTime()).Seconds()
		}
		ended <- err
	}()
	for peak, spool, tick := 0.0, 0.0, 0; ; tick++ {
		select {
		case err := <-ended:
			s.seconds, s.peakMB, s.spoolMB = time.Since(began).Seconds(), peak, spool
			return s, err
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, memoryMB(processes[len(processes)-1].Process.Pid, "VmHWM"))
			if tick%20 == 0 {
				spool = max(spool, b.spooledMB())
			}
		}
	}
}

// median returns the run of median time, with the highest peak of them all.
func (b *bench) median(run func() (sample, error)) (sample, error) {
	var samples []sample
	peak := 0.0
	for range b.runs {
		s, err := run()
		if err != nil {
			return s, err
		}
		samples, peak = append(samples, s), max(peak, s.peakMB)
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	middle := samples[len(samples)/2]
	middle.peakMB = peak
	return middle, nil
}

// configure writes the source's config, and returns its path.
func (b *bench) configure(org *simorg.Org, settings map[string]any) (string, error) {
	path := b.path("config.json")
	return path, os.WriteFile(path, org.Config(settings), 0o600)
}

// readCommand discovers the org, and returns the arguments of a read of every stream.
func (b *bench) readCommand(config string) ([]string, error) {
	printed, err := exec.Command(b.binary, "discover", "--config", config).Output()
	if err != nil {
		return nil, fmt.Errorf("discover: %w: %s", err, printed)
	}
	lines := slices.Collect(bytes.Lines(printed))
	var last airbyte.Message
	if err := json.Unmarshal(lines[len(lines)-1], &last); err != nil {
		return nil, err
	}
	var catalog airbyte.ConfiguredCatalog
	for _, stream := range last.Catalog.Streams {
		catalog.Streams = append(catalog.Streams, stream.Deduplicated())
	}
	text, err := json.Marshal(catalog)
	if err != nil {
		return nil, err
	}
	return []string{"read", "--config", config, "--catalog", b.path("catalog.json")}, os.WriteFile(b.path("catalog.json"), text, 0o600)
}

func (b *bench) db() string { return b.path("bench.duckdb") }

func (b *bench) syncCommand(config string) []string {
	return []string{"sync", "--config", config, "--db", b.db()}
}

func (b *bench) writeCommand() ([]string, error) {
	config := b.path("destination.json")
	return []string{"write", "--config", config, "--catalog", b.path("catalog.json")},
		os.WriteFile(config, fmt.Appendf(nil, `{"destination_path":%q}`, b.db()), 0o600)
}

func (b *bench) removeDB() error {
	files, err := filepath.Glob(b.db() + "*")
	for _, file := range files {
		if failure := os.RemoveAll(file); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// firstLoad times the commands on an empty file, and checks that a table got its rows.
func (b *bench) firstLoad(table string, rows int, commands ...[]string) (sample, error) {
	return b.median(func() (sample, error) {
		if err := b.removeDB(); err != nil {
			return sample{}, err
		}
		s, err := b.pipeline(commands...)
		if err != nil {
			return s, err
		}
		if counts, err := integers(b.db(), "SELECT count(*) FROM "+table); err != nil || counts[0] != rows {
			return s, fmt.Errorf("%s holds %v rows instead of %d: %w", table, counts, rows, err)
		}
		return s, nil
	})
}
