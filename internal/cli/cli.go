// Package cli is the command line: its commands, flags, reports and exit codes.
//
// Run parses the arguments, runs one command, reports its error and turns the
// error into an exit code. The work itself is done by other packages.
//
// Invariants:
//   - A protocol command prints only protocol messages, on standard output.
//     That includes its failures, even a mistyped flag.
//   - Any other command prints results on standard output, and logs and errors
//     on standard error. With --json a failure is on standard output too.
//   - Text from the org is escaped before it reaches a terminal.
//   - Nothing here exits the process or listens for signals; main does.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/publish"
)

// Version is the release that this binary is.
var Version = "0.2.0"

// The exit codes. exitTransient is EX_TEMPFAIL, which schedulers know.
const (
	exitFailed    = 1
	exitConfig    = 2
	exitDiffers   = 3
	exitTransient = 75
)

// ExitStopped is the exit code of a command that a signal cut short.
const ExitStopped = exitTransient

const (
	localGroup   = "local"
	airbyteGroup = "airbyte"
)

// app is one invocation.
type app struct {
	in io.Reader
	*console
	monitoring monitoring
	// argsAccepted is set once the command starts. An earlier error is a usage error.
	argsAccepted bool
	// printsOwnFailure is set by a protocol command, whose error is already a trace on standard output.
	printsOwnFailure bool
}

// Run runs one command and returns its exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{in: in, console: &console{out: out, errOut: errOut}}
	ctx, release := a.withCleanInterrupt(ctx)
	defer release()
	root := a.root()
	// The copy is never nil, which would make cobra read os.Args.
	root.SetArgs(withCommentsAsQueries(append([]string{}, args...)))
	root.SetOut(out)
	root.SetErr(errOut)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.argsAccepted {
		err = fault.Configf("%w", err).Fix("See %s --help.", command.CommandPath())
	}
	if ctx.Err() != nil && (errors.Is(err, context.Cause(ctx)) || errors.Is(err, context.Canceled)) {
		err = fault.Transientf("stopped: %w", err).Fix("Progress is saved; run again to carry on.")
	}
	switch {
	case a.printsOwnFailure:
	case command.Annotations[airbyteGroup] != "":
		airbyte.NewOutput(out).Fail(nil, err)
	default:
		a.fail(err)
	}
	return exitCode(err)
}

func exitCode(err error) int {
	kind := fault.KindOf(err)
	switch {
	case errors.Is(err, local.ErrDiffers), errors.Is(err, publish.ErrDiffers), errors.Is(err, errTooOld):
		return exitDiffers
	case kind == fault.Config:
		return exitConfig
	case kind == fault.Transient:
		return exitTransient
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "source-salesforce",
		Short: "Replicate Salesforce into DuckDB, or through Airbyte",
		Long: `Replicate Salesforce into DuckDB, or through Airbyte. A run that exits 0 left nothing out.

Start with "source-salesforce demo", which needs no org.

Exit codes: 0 done; 1 failed; 2 a setting, flag or permission needs changing;
3 verify or publish --check found differences, or status found old data;
75 try again later.`,
		Version: Version, DisableSuggestions: true, SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.AddGroup(&cobra.Group{ID: localGroup, Title: "Local commands:"}, &cobra.Group{ID: airbyteGroup, Title: "Airbyte protocol commands:"})
	for _, command := range []*cobra.Command{
		a.demo(), a.login(), a.doctor(), a.describe(), a.plan(),
		a.silentIfQuiet(a.sync()), a.silentIfQuiet(a.verify()), a.silentIfQuiet(a.publish()),
		a.erase(), a.status(), a.sql(),
	} {
		a.loudnessFlags(command)
		command.GroupID = localGroup
		root.AddCommand(command)
	}
	for _, command := range a.protocolCommands() {
		command.GroupID = airbyteGroup
		root.AddCommand(command)
	}
	return root
}

// command makes a command that takes no arguments other than flags.
func (a *app) command(use, short string, run func(context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, DisableFlagsInUseLine: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			a.argsAccepted = true
			return run(command.Context())
		},
	}
}

// fileFlag adds a flag that has to be given.
func fileFlag(command *cobra.Command, target *string, name, usage string) {
	command.Flags().StringVar(target, name, "", usage)
	_ = command.MarkFlagRequired(name) // fails only for a flag that does not exist
}

func configFlag(command *cobra.Command, target *string) {
	fileFlag(command, target, "config", "the JSON `file` with the settings")
}

func dbFlag(command *cobra.Command, target *string) {
	fileFlag(command, target, "db", "the DuckDB `file`")
}
