package cli

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
)

// replicaFlags are those that sync, verify, plan, doctor and publish share.
type replicaFlags struct {
	config, db      string
	objects         []string
	allowMassDelete bool
	// dbOptional is set for a command that can do without a file.
	dbOptional bool
	// sealed keeps the environment's credentials, which may open a real org, out of the demo.
	sealed bool
}

func (a *app) addReplicaFlags(command *cobra.Command, flags *replicaFlags) {
	configFlag(command, &flags.config)
	objectsFlag(command, flags)
	a.jsonFlag(command)
}

func objectsFlag(command *cobra.Command, flags *replicaFlags) {
	command.Flags().StringSliceVar(&flags.objects, "objects", nil, "limit this run to these `names` and patterns, such as Account,*__c")
	// An empty shell variable must not turn into a run over every object.
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("objects") && strings.Trim(strings.Join(flags.objects, ""), " ") == "" {
			return errors.New("--objects is empty")
		}
		return nil
	}
}

func massDeleteFlag(command *cobra.Command, flags *replicaFlags) {
	command.Flags().BoolVar(&flags.allowMassDelete, "allow-mass-delete", false, "let a sweep mark over half of an object's rows as deleted")
}

// patterns returns the names and patterns of --objects.
func (flags *replicaFlags) patterns() ([]string, error) {
	var patterns []string
	for _, pattern := range strings.Fields(strings.Join(flags.objects, " ")) {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fault.Configf("--objects has the broken pattern %q", pattern).Fix("Use * for any text, as in Account*.")
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

func emptyDB() error {
	return fault.Configf("--db is empty").Fix("Give it the path of a DuckDB file.")
}

// withReplica opens the config and the file around a command's work.
func (a *app) withReplica(ctx context.Context, flags *replicaFlags, access local.Access, work func(*local.Replica, local.Options) error) error {
	patterns, err := flags.patterns()
	if err != nil {
		return err
	}
	options := local.Options{Objects: patterns, Options: engine.Options{AllowMassDelete: flags.allowMassDelete}}
	if flags.db == "" && !flags.dbOptional {
		return emptyDB()
	}
	use := config.ForLocal
	if flags.sealed {
		use = config.ForAirbyte
	}
	cfg, err := config.Load(flags.config, use, a.log())
	if err != nil {
		return err
	}
	replica, err := local.Open(ctx, cfg, flags.db, access, a.log())
	if err != nil {
		return err
	}
	replica.Features = a.features(cfg)
	err = work(replica, options)
	if closeErr := replica.Close(); err == nil {
		return closeErr
	}
	return err
}
