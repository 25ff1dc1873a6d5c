package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
	"source-salesforce/internal/timetext"
)

var errTooOld = errors.New("the file is older than --max-age")

// age is a flag that takes 15m as well as PT15M.
type age struct {
	time.Duration
	given bool
}

func (*age) Type() string { return "duration" }

func (a *age) String() string {
	if !a.given {
		return ""
	}
	return a.Duration.String()
}

func (a *age) Set(text string) error {
	length, err := timetext.ParseDuration(strings.ToLower(text))
	if err != nil {
		return errors.New("write it like 15m, 24h or P2D")
	}
	if length < 0 {
		return errors.New("it is negative")
	}
	*a = age{Duration: length, given: true}
	return nil
}

func (a *app) status() *cobra.Command {
	var path string
	var maxAge age
	command := a.command("status --db FILE [--max-age 15m]", "Show what a DuckDB file holds, and how fresh it and its targets are", func(ctx context.Context) error {
		return a.reading(ctx, path, func(db *store.DB) error {
			status, err := local.ReadStatus(ctx, db, a.features(&config.Source{})...)
			if err != nil {
				return err
			}
			targets, err := readTargets(path)
			if err != nil {
				return err
			}
			err = checkAge(status, maxAge)
			status.Failure = local.FailureOf(err)
			return cmp.Or(err, a.printStatus(status, targets))
		})
	})
	dbFlag(command, &path)
	a.jsonFlag(command)
	command.Flags().Var(&maxAge, "max-age", "exit 3 if any object's last finished sync began longer ago, such as 15m or PT15M")
	return command
}

// reading opens a file for as long as work takes, and cannot change it.
func (a *app) reading(ctx context.Context, path string, work func(*store.DB) error) error {
	db, err := store.Open(ctx, path, store.Options{ReadOnly: true, Log: a.log()})
	if err != nil {
		return err
	}
	return errors.Join(work(db), db.Close())
}

func checkAge(status *local.Status, maxAge age) error {
	old := status.OlderThan(maxAge.Duration)
	if !maxAge.given || len(old) == 0 && len(status.Objects) > 0 {
		return nil
	}
	cause := fmt.Errorf("%w (%v): %s", errTooOld, maxAge.Duration, cmp.Or(strings.Join(old, ", "), "it holds no synced object"))
	return &fault.Error{Kind: fault.System, Cause: cause, Remedy: "Check that sync is running, and what its last run said."}
}

func (a *app) printStatus(status *local.Status, targets []targetStatus) error {
	if a.json {
		return a.printJSON(struct {
			*local.Status
			Targets []targetStatus `json:"targets,omitempty"`
		}{status, targets})
	}
	t := a.table("OBJECT", "TABLE", "LIVE", "DELETED", "AGE", "SYNCED THROUGH", "SWEPT", "FORMULAS REFRESHED")
	for _, o := range status.Objects {
		age := ageOf(o.SyncedAt)
		if o.Unfinished != "" {
			age += " (" + o.Unfinished + " read under way)"
		}
		t.row(o.Object, cmp.Or(o.Table, "-"), count(o.Live), count(o.Deleted), age, moment(o.Through), moment(o.SweptAt), moment(o.FormulasAt))
	}
	err := t.Flush()
	for _, object := range status.Objects {
		a.printDoubts(object.Object, object.Doubts)
	}
	a.printLeftOut(status.LeftOut)
	a.printSections(status.Sections)
	if err := cmp.Or(err, a.printTargets(targets)); err != nil || len(status.Runs) == 0 {
		return err
	}
	a.printf("")
	t = a.table("RUN", "STARTED", "ROWS", "DELETES", "API CALLS", "TIME", "RESULT")
	for _, run := range status.Runs {
		outcome, _, _ := strings.Cut(cmp.Or(run.Error, "ok"), "\n")
		t.row(run.Command, moment(run.Started), count(run.Rows), count(run.Deletes), count(run.APICalls), seconds(run.Ended.Sub(run.Started).Seconds()), outcome)
	}
	return t.Flush()
}

// ageOf takes the start of the last run that finished.
func ageOf(began time.Time) string {
	if began.IsZero() {
		return "never finished"
	}
	return time.Since(began).Round(time.Second).String()
}

func (a *app) printDoubts(object string, doubts []local.Doubt) {
	for _, doubt := range doubts {
		a.printf("%s", printable(object+": "+doubt.Message))
	}
}

func (a *app) printLeftOut(leftOut []local.LeftOut) {
	var names []string
	for _, object := range leftOut {
		names = append(names, object.Object)
	}
	if len(names) > 0 {
		a.printf("Left out, as this user cannot read them and nobody asked for them by name: %s", printable(strings.Join(names, ", ")))
	}
}
