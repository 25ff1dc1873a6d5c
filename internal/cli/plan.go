package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"source-salesforce/internal/local"
)

func (a *app) plan() *cobra.Command {
	flags := replicaFlags{dbOptional: true}
	command := a.command("plan --config F [--db FILE] [--objects A,B*]", "Forecast the rows and API calls of a sync", func(ctx context.Context) error {
		return a.withReplica(ctx, &flags, local.ReadOnly, func(replica *local.Replica, options local.Options) error {
			forecast, err := replica.Plan(ctx, options.Objects)
			return cmp.Or(err, a.printForecast(forecast))
		})
	})
	command.Long = `Forecast the rows, the API and the calls of a sync for each object, against what
the org has left today, and the calls of a day of --follow.

It counts rows but reads none, other than the sizes of files where files_path is
set, and changes no DuckDB file.`
	a.addReplicaFlags(command, &flags)
	command.Flags().StringVar(&flags.db, "db", "", "the DuckDB `file` to carry on from; without it, a first load is forecast")
	return command
}

func (a *app) printForecast(forecast *local.Forecast) error {
	if a.json {
		return a.printJSON(forecast)
	}
	if len(forecast.Objects) == 0 {
		return nil
	}
	t := a.table("OBJECT", "ROWS", "API", "CALLS", "WORK")
	for _, object := range forecast.Objects {
		rows := "unknown"
		if object.Rows != nil {
			rows = count(*object.Rows)
		}
		t.row(object.Object, rows, cmp.Or(string(object.API), "-"), count(object.APICalls), cmp.Or(object.Error, describeSteps(object.Steps)))
	}
	t.row("Total", count(forecast.Rows), "", count(forecast.APICalls), "with the calls that objects share")
	err := t.Flush()
	a.printSections(forecast.Sections)
	if forecast.BulkJobs > 0 {
		a.printf("The calls depend on how long Bulk jobs take: from %s if they end at once, to %s if each takes ten minutes.",
			count(forecast.FewestCalls), count(forecast.MostCalls))
	}
	switch quota := forecast.Quota; {
	case quota.Max == 0:
		a.printf("The org does not tell its daily quota.")
	case forecast.Fits:
		a.printf("This fits: the org has %s of %s calls left today, and max_api_usage_percent allows %s of them.",
			count(max(quota.Max-quota.Used, 0)), count(quota.Max), count(forecast.Allowed))
	default:
		a.printf("This does not fit: the org has %s of %s calls left today, and max_api_usage_percent allows %s of them. A sync stops there, and the next carries on.",
			count(max(quota.Max-quota.Used, 0)), count(quota.Max), count(forecast.Allowed))
	}
	a.printFollowForecast(forecast.Follow)
	return err
}

func (a *app) printFollowForecast(follow *local.FollowForecast) {
	a.printf("With --follow, a poll that finds nothing takes %s calls, and a day of them %s.", count(follow.PollCalls), count(follow.DayCalls))
	if follow.DayCalls < follow.Unslowed {
		quiet := time.Duration(follow.QuietSeconds * float64(time.Second)).Round(time.Second)
		a.printf("That is with quiet objects slowed to a poll every %v: poll_interval would take %s calls a day, and follow_api_percent allows %s.",
			quiet, count(follow.Unslowed), count(follow.Allowed))
	}
}

func describeSteps(steps []local.PlannedStep) string {
	var kinds []string
	for _, step := range steps {
		kinds = append(kinds, string(step.Kind))
	}
	return strings.Join(kinds, ", ")
}
