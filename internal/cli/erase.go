package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"source-salesforce/internal/config"
	"source-salesforce/internal/erase"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/publish"
)

type eraseFlags struct {
	config, db, object string
	ids                []string
}

func (a *app) erase() *cobra.Command {
	var flags eraseFlags
	command := a.command("erase --db FILE --object NAME --ids ID,ID [--config F]", "Remove records from a DuckDB file and its targets for good", func(ctx context.Context) error {
		return a.runErase(ctx, &flags)
	})
	command.Long = `Remove records from their table, its history, their field history and their
attachments, and from the file's bytes. They stay out of every later sync; only
their Ids are kept.
The org is not changed, and no Salesforce call is made.

With --config, the targets of the publish setting are cleaned at once. Any
other target is cleaned by its next publish.

--ids - reads the Ids from standard input: a list, or a sheet saved as CSV.`
	dbFlag(command, &flags.db)
	fileFlag(command, &flags.object, "object", "the API `name` of the records' object")
	command.Flags().StringArrayVar(&flags.ids, "ids", nil, "the records' `Ids`, of 15 or 18 characters, or - for standard input")
	_ = command.MarkFlagRequired("ids") // fails only for a flag that does not exist
	command.Flags().StringVar(&flags.config, "config", "", "the JSON `file` with the settings")
	a.jsonFlag(command)
	// An empty shell variable must not leave the targets as they are.
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("config") && flags.config == "" {
			return errors.New("--config is empty")
		}
		return nil
	}
	return command
}

// eraseResult is an erase's report, with that of the publish after it. Its failure covers both.
type eraseResult struct {
	*erase.Report
	Targets []publish.TargetReport `json:"targets,omitempty"`
	// Uncleaned names the other targets that the file was published to.
	Uncleaned []string `json:"targets_not_cleaned,omitempty"`
	local.Failure
}

func (a *app) runErase(ctx context.Context, flags *eraseFlags) error {
	if flags.db == "" {
		return emptyDB()
	}
	ids, err := a.eraseIDs(flags)
	if err != nil {
		return err
	}
	var addresses []publish.Address
	if flags.config != "" {
		cfg, err := config.Load(flags.config, config.ForLocal, a.log())
		if err != nil {
			return err
		}
		if addresses, err = configuredTargets(cfg); err != nil {
			return err
		}
	}
	var result eraseResult
	if result.Report, err = erase.Run(ctx, flags.db, flags.object, ids, a.log()); result.Report == nil {
		return err
	}
	if ctx.Err() == nil {
		published, failure := a.publishWithProgress(ctx, flags.db, addresses, publish.Options{})
		result.Targets = published.Targets
		err = errors.Join(err, failure)
	}
	known, unread := publish.ReadStatus(flags.db)
	for _, target := range known {
		if !slices.ContainsFunc(result.Targets, func(report publish.TargetReport) bool { return report.Target == target.Target && report.Error == "" }) {
			result.Uncleaned = append(result.Uncleaned, target.Target)
		}
	}
	err = cmp.Or(err, unread)
	result.Failure = local.FailureOf(err)
	return cmp.Or(err, a.printErased(&result))
}

func (a *app) eraseIDs(flags *eraseFlags) ([]string, error) {
	switch {
	case !slices.Contains(flags.ids, "-"):
		return erase.ParseIDs(flags.ids)
	case len(flags.ids) > 1:
		return nil, fault.Configf("--ids is given both as - and with Ids").Fix("Give the Ids in one way.")
	}
	return erase.ReadIDs(a.in, flags.object)
}

func (a *app) printErased(result *eraseResult) (err error) {
	if a.json {
		return a.printJSON(result)
	}
	a.printf("%s: found %s of %s records", printable(result.Object), count(int64(result.IDs-len(result.NotFound))), count(int64(result.IDs)))
	if len(result.Removed) > 0 {
		t := a.table("TABLE", "ROWS REMOVED")
		for _, removed := range result.Removed {
			t.row(removed.Table, count(removed.Rows))
		}
		err = t.Flush()
	}
	if result.Files > 0 {
		a.printf("Downloaded files removed: %s", count(result.Files))
	}
	if len(result.NotFound) > 0 {
		a.printf("Not found, and kept out all the same: %s", strings.Join(result.NotFound, ", "))
	}
	if len(result.Documents) > 0 {
		a.printf("These linked files stay, as other records may share them; erase them with --object ContentDocument: %s", printable(strings.Join(result.Documents, ",")))
	}
	if result.Rewritten {
		a.printf("The file was rewritten without the old bytes.")
	}
	for _, target := range result.Targets {
		a.printf("%s", printable(summary(&target)))
	}
	for _, target := range result.Uncleaned {
		a.printf("%s was not cleaned now; its next publish does that.", printable(target))
	}
	return err
}
