package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/follow"
	"source-salesforce/internal/local"
	"source-salesforce/internal/publish"
)

func (a *app) sync() *cobra.Command {
	var flags replicaFlags
	var full, following bool
	command := a.command("sync --config F --db FILE [--objects A,B*] [--full] [--follow]", "Bring a DuckDB file up to date with the org", func(ctx context.Context) error {
		a.stamped = following
		return a.monitored(ctx, &flags, following, func(ctx context.Context) error {
			if following {
				return a.follow(ctx, &flags, full)
			}
			return a.syncOnce(ctx, &flags, full)
		})
	})
	command.Long = `Bring a DuckDB file up to date with the org: new and changed rows, deletes,
new fields and formulas. An interrupted run carries on where it stopped.

Without --objects, sync takes the objects that the file holds. If the file was
first made without --objects, or include_objects is set, it also takes every
other object that passes the filters.

The targets of the publish setting are brought level with the file afterwards.`
	a.addReplicaFlags(command, &flags)
	dbFlag(command, &flags.db)
	massDeleteFlag(command, &flags)
	command.Flags().BoolVar(&full, "full", false, "read the objects again from the start; deleted rows and history are kept")
	command.Flags().BoolVar(&following, "follow", false, "keep running: poll every poll_interval, and stream changes if streaming is set")
	a.monitoring.addFlags(command)
	return command
}

// syncResult is a sync's report, with that of the publish after it. Its failure covers both.
type syncResult struct {
	*local.Report
	Targets []publish.TargetReport `json:"targets,omitempty"`
}

// syncOnce publishes once the file is closed, so that the two never need their memory together.
func (a *app) syncOnce(ctx context.Context, flags *replicaFlags, full bool) error {
	var result syncResult
	var addresses []publish.Address
	err := a.withReplica(ctx, flags, local.Exclusive, func(replica *local.Replica, options local.Options) (err error) {
		if addresses, err = configuredTargets(replica.Config); err != nil {
			return err
		}
		progress := a.showProgress()
		defer progress.close()
		options.Watch = progress.watch
		options.Described = func(streams []*engine.Stream) {
			for _, stream := range streams {
				stream.Request.Full = full
			}
		}
		a.monitoring.attach(ctx, replica, &options, addresses)
		result.Report, err = replica.Sync(ctx, options)
		a.monitoring.synced(ctx, result.Report)
		return err
	})
	if result.Report == nil {
		return err
	}
	var unprinted error
	if !a.json {
		unprinted = a.printReport(result.Report)
	}
	worthPublishing := err == nil || result.MadeProgress() && ctx.Err() == nil
	if worthPublishing {
		published, failure := a.publishWithProgress(ctx, flags.db, addresses, publish.Options{})
		result.Targets = published.Targets
		err = errors.Join(err, failure)
	}
	result.Failure = local.FailureOf(err)
	return cmp.Or(err, unprinted, a.printSyncResult(result))
}

// printSyncResult prints all of the JSON, or the text that follows the sync's table.
func (a *app) printSyncResult(result syncResult) error {
	if a.json {
		return a.printJSON(result)
	}
	for _, target := range result.Targets {
		a.printf("%s", printable(summary(&target)))
	}
	return nil
}

func (a *app) printReport(report *local.Report) error {
	if len(report.Objects) == 0 {
		return nil
	}
	t := a.table("OBJECT", "ROWS", "DELETES", "API CALLS", "TIME", "RESULT")
	row := func(name string, work local.Work, outcome string) {
		if work.Error != "" {
			outcome = "failed"
		}
		t.row(name, count(work.Rows), count(work.Deletes), count(work.APICalls), seconds(work.Seconds), outcome)
	}
	for _, object := range report.Objects {
		row(object.Object, object.Work, "ok, by "+string(object.API))
	}
	row("Total", report.Work, "ok")
	err := t.Flush()
	a.printSections(report.Sections)
	if err != nil || report.Quota.Max == 0 {
		return err
	}
	a.printf("The total counts the calls that objects share. The org has used %s of its %s daily calls.", count(report.Quota.Used), count(report.Quota.Max))
	return nil
}

func (a *app) follow(ctx context.Context, flags *replicaFlags, full bool) error {
	err := a.withReplica(ctx, flags, local.Shared, func(replica *local.Replica, options local.Options) error {
		addresses, err := configuredTargets(replica.Config)
		if err != nil {
			return err
		}
		a.monitoring.attach(ctx, replica, &options, addresses)
		following := follow.Options{Sync: options, Full: full, Log: a.log(), Targets: addresses}
		following.Polled = func(report *local.Report) {
			a.refreshMetricsFile()
			a.printPoll(report)
		}
		following.Publish = func(ctx context.Context, address publish.Address) error {
			defer a.refreshMetricsFile()
			return a.publishWhileFollowing(ctx, flags.db, address)
		}
		if a.monitoring.monitor != nil {
			following.Monitor = a.monitoring.monitor
		}
		return follow.Run(ctx, replica, following)
	})
	switch {
	case err == nil:
		a.log().Infof("Stopped; progress is saved")
	case ctx.Err() != nil && fault.KindOf(err) == fault.Transient:
		a.log().Errorf("Stopped before the last changes could be written; the next run reads them again: %v", err)
	default:
		return err
	}
	return nil
}

func (a *app) printPoll(report *local.Report) {
	if a.json {
		_ = a.printJSON(report) // the file is the result; this line only tells of it
		a.reported = false
	} else if len(report.Objects) > 0 {
		a.log().Infof("Polled %d objects: %s rows, %s deletes, %s API calls, %s",
			len(report.Objects), count(report.Rows), count(report.Deletes), count(report.APICalls), seconds(report.Seconds))
	}
}
