package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"source-salesforce/internal/config"
	"source-salesforce/internal/doctor"
	"source-salesforce/internal/local"
)

func (a *app) doctor() *cobra.Command {
	var flags replicaFlags
	command := a.command("doctor --config F [--objects A,B*]", "Say what this user cannot see, and whether a sync would fail", func(ctx context.Context) error {
		patterns, err := flags.patterns()
		if err != nil {
			return err
		}
		cfg, err := config.Load(flags.config, config.ForLocal, a.log())
		if err != nil {
			return err
		}
		report, err := doctor.Examine(ctx, cfg, patterns, a.log())
		return cmp.Or(err, a.printExamination(report, err))
	})
	command.Long = `Examine the org as a first sync would meet it: the user's permissions, refused
objects, hidden fields and rows, the limits, the clock, and what this program
assumes of Salesforce. It only reads, makes about 50 API calls, and fails when a
sync would fail or miss rows. Its output holds no record data and no secret.`
	a.addReplicaFlags(command, &flags)
	return command
}

var topicHeadings = map[doctor.Topic]string{
	doctor.TopicPermissions:  "Permissions",
	doctor.TopicObjects:      "Objects",
	doctor.TopicHiddenFields: "Hidden fields",
	doctor.TopicHiddenRows:   "Hidden rows",
	doctor.TopicLimits:       "Limits and clock",
}

func (a *app) printExamination(report *doctor.Report, failure error) error {
	if a.json {
		return a.printJSON(struct {
			Version string `json:"version"`
			*doctor.Report
			local.Failure
		}{Version, report, local.FailureOf(failure)})
	}
	if len(report.Findings) == 0 {
		return nil
	}
	a.printf("source-salesforce %s, API version %s", Version, report.APIVersion)
	var topic doctor.Topic
	for _, finding := range report.Findings {
		if finding.Topic != topic {
			topic = finding.Topic
			a.printf("\n%s", topicHeadings[topic])
		}
		a.printf("  %-7s  %s", finding.Severity, printable(finding.Message))
	}
	a.printf("\nAssumptions about Salesforce")
	for _, result := range []doctor.Result{doctor.DoesNotHold, doctor.Holds, doctor.NotTested} {
		for _, assumption := range report.Assumptions {
			if assumption.Result == result {
				a.printf("  %s\n    %s: %s", assumption.Statement, result, printable(assumption.Detail))
			}
		}
	}
	a.printf("\nThis took %s API calls.", count(report.APICalls))
	if failure == nil {
		a.printf("Nothing was found that would make a sync fail or miss rows.")
	}
	return nil
}
