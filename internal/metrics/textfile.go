package metrics

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"

	"source-salesforce/internal/fault"
)

// Textfile is a file of metrics, as node_exporter's textfile collector reads them.
type Textfile struct {
	monitor *Monitor
	path    string
}

// Textfile checks, before any work is done, that path can be written and is none of the files to spare.
func (m *Monitor) Textfile(path string, spare ...string) (*Textfile, error) {
	f := &Textfile{monitor: m, path: resolved(path)}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, f.failure(errors.New("it is no regular file"))
	}
	for _, other := range spare {
		if resolved(other) == f.path {
			return nil, f.failure(errors.New("the command needs that file for something else"))
		}
	}
	trial, err := os.CreateTemp(filepath.Dir(f.path), filepath.Base(f.path))
	if err == nil {
		err = errors.Join(trial.Close(), os.Remove(trial.Name()))
	}
	if err != nil {
		return nil, f.failure(err)
	}
	return f, nil
}

// resolved gives one spelling to a file, which need not exist yet.
func resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// Write replaces the file in one step.
func (f *Textfile) Write() error {
	if err := prometheus.WriteToTextfile(f.path, f.monitor.registry); err != nil {
		return f.failure(err)
	}
	return nil
}

func (f *Textfile) failure(err error) error {
	return fault.Configf("cannot write the metrics to %s: %w", f.path, err).
		Fix("Give --metrics-file a file of its own, in a folder that you may write to.")
}
