package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/store"
)

const (
	demoSeed = 1
	// madeByKey marks the demo's own file, the only kind that it replaces.
	madeByKey = "made_by"
	madeByIt  = "demo"
)

// demoSettings is what the demo's config holds besides the login.
func demoSettings() map[string]any {
	history := map[string]bool{"history": true}
	return map[string]any{"objects": map[string]any{"Account": history, "Opportunity": history}}
}

func (a *app) demo() *cobra.Command {
	var db, dir string
	var serve bool
	command := a.command("demo [--db FILE] [--serve]", "Try it all on a simulated org", func(ctx context.Context) error {
		org, err := simorg.Start(func(s *simorg.Settings) { s.DailyAPIRequests = 100_000 })
		if err != nil {
			return err
		}
		defer org.Close()
		if serve {
			return a.serveDemo(ctx, org, dir)
		}
		return a.playDemo(ctx, org, db)
	})
	command.Long = `Start a simulated org on this machine, sync it, change it, sync again, verify,
and print reports from SQL, ending with today's pipeline beside last month's.
Nothing leaves the machine.`
	command.Flags().StringVar(&db, "db", "demo.duckdb", "the DuckDB `file` to make")
	command.Flags().BoolVar(&serve, "serve", false, "leave the org running, and write a config and a catalog to try the other commands with")
	command.Flags().StringVar(&dir, "dir", ".", "the `folder` that --serve writes to")
	return command
}

func (a *app) playDemo(ctx context.Context, org *simorg.Org, db string) error {
	if err := a.claimDemoFile(ctx, db); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "source-salesforce-demo")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	flags := &replicaFlags{config: filepath.Join(dir, "config.json"), db: db, sealed: true}
	if err := os.WriteFile(flags.config, org.Config(demoSettings()), 0o600); err != nil {
		return err
	}
	org.Advance(-simorg.WorkDay)
	org.DefineCRM(demoSeed)

	a.printf("1. A simulated org is running at %s. The first sync loads it.\n", org.URL())
	if err := a.syncOnce(ctx, flags, false); err != nil {
		return err
	}
	day := org.PlayDay(demoSeed)
	a.printf("\n2. A day passes: %d rows are added, %d changed, %d deleted and %d purged.\n   One account becomes %s.\n   The second sync reads only those rows, their stage history and that account's contacts.\n",
		day.Inserted, day.Updated, day.Deleted, day.Purged, day.Renamed)
	if err := a.syncOnce(ctx, flags, false); err != nil {
		return err
	}
	a.printf("\n3. verify --deep compares every value with the org.\n")
	if err := a.runVerify(ctx, flags, engine.Check{Deep: true}); err != nil {
		return err
	}
	for i, report := range demoReports {
		a.printf("\n%d. %s\n", 4+i, report.title)
		if err := a.runSQL(ctx, db, report.query, false); err != nil {
			return err
		}
	}
	a.printf("\nThe file is yours to query, and docs/cookbook.md has questions to ask it:\n  %s sql --db %s \"FROM live.account LIMIT 1\"", program(), db)
	return nil
}

// claimDemoFile leaves an empty database at path.
func (a *app) claimDemoFile(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		err := a.reading(ctx, path, func(db *store.DB) error {
			maker, err := db.Setting(ctx, madeByKey)
			if err == nil && maker != madeByIt {
				return fault.Configf("%s exists, and no demo made it", path).Fix("Give --db another path.")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, file := range []string{path + ".wal", path} {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	db, err := store.Open(ctx, path, store.Options{Log: a.log()})
	if err != nil {
		return err
	}
	return errors.Join(db.SetSetting(ctx, madeByKey, madeByIt), db.Close())
}

// program is how the user would run this binary again.
func program() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ."
	}
	return os.Args[0]
}
