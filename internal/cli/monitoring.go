package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/metrics"
	"source-salesforce/internal/publish"
)

// monitoring is sync's flags --listen and --metrics-file, and what they start.
// Its zero value monitors nothing.
type monitoring struct {
	listen, file string
	monitor      *metrics.Monitor
	textfile     *metrics.Textfile
}

func (m *monitoring) addFlags(command *cobra.Command) {
	// An empty shell variable must not turn the monitoring off in silence.
	notEmpty := func(target *string) func(string) error {
		return func(text string) error {
			if *target = text; text == "" {
				return errors.New("it is empty")
			}
			return nil
		}
	}
	command.Flags().Func("listen", "serve Prometheus /metrics and /healthz at this `address`; a port alone is on loopback", notEmpty(&m.listen))
	command.Flags().Func("metrics-file", "write the metrics to this `file` when the run, or each poll, ends", notEmpty(&m.file))
}

// monitored runs a sync or a follower under the monitoring that the flags ask for.
func (a *app) monitored(ctx context.Context, flags *replicaFlags, following bool, run func(context.Context) error) (err error) {
	m := &a.monitoring
	if m.listen == "" && m.file == "" {
		return run(ctx)
	}
	m.monitor = metrics.New(Version, flags.db)
	if m.file != "" {
		if m.textfile, err = m.monitor.Textfile(m.file, flags.db, flags.config); err != nil {
			return err
		}
	}
	if m.listen != "" {
		server, err := m.monitor.Listen(ctx, m.listen)
		if err != nil {
			return err
		}
		defer server.Close()
		a.log().Infof("Serving http://%s/metrics and /healthz", server.Address)
	}
	began := time.Now()
	err = run(m.monitor.Observing(ctx))
	// A follower's polls are counted as they end, but for one that ends the follower.
	if !following || err != nil {
		m.monitor.Ended(time.Since(began), err)
	}
	return errors.Join(err, m.writeFile())
}

// attach lets the monitor see a replica's runs, beside whoever watches them already.
func (m *monitoring) attach(ctx context.Context, replica *local.Replica, options *local.Options, targets []publish.Address) {
	if m.monitor == nil {
		return
	}
	m.monitor.Attach(ctx, replica, targets)
	other := options.Watch
	options.Watch = func(stream *engine.Stream, event engine.Event) {
		m.monitor.Watch(stream, event)
		if other != nil {
			other(stream, event)
		}
	}
}

func (m *monitoring) synced(ctx context.Context, report *local.Report) {
	if m.monitor != nil {
		m.monitor.Synced(ctx, report)
	}
}

func (m *monitoring) watchPublish(publish.Progress) {
	if m.monitor != nil {
		m.monitor.Alive()
	}
}

func (m *monitoring) writeFile() error {
	if m.textfile == nil {
		return nil
	}
	return m.textfile.Write()
}

// refreshMetricsFile is for a follower, which outlives a failure to write.
func (a *app) refreshMetricsFile() {
	if err := a.monitoring.writeFile(); err != nil {
		a.log().Errorf("%v", err)
	}
}
