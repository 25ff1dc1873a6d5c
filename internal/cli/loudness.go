package cli

import (
	"bytes"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"
)

// loudness is the flags --quiet and --verbose.
type loudness struct{ quiet, verbose bool }

// level is that of the least message that is printed.
func (l loudness) level() slog.Level {
	switch {
	case l.quiet:
		return slog.LevelError
	case l.verbose:
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func (c *console) loudnessFlags(command *cobra.Command) {
	command.Flags().BoolVarP(&c.quiet, "quiet", "q", false, "log errors only")
	command.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "also log every request to Salesforce, without secrets")
	command.PersistentPreRunE = func(*cobra.Command, []string) error {
		if c.quiet && c.verbose {
			return errors.New("give --quiet or --verbose, not both")
		}
		return nil
	}
}

// silentIfQuiet is for a command that a scheduler runs for its exit code. With
// --quiet it prints its report only as JSON, or where that lists differences.
func (c *console) silentIfQuiet(command *cobra.Command) *cobra.Command {
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if !c.quiet || c.json {
			return run(command, args)
		}
		var report bytes.Buffer
		out := c.out
		c.out = &report
		err := run(command, args)
		c.out = out
		if err != nil && exitCode(err) == exitDiffers {
			_, _ = report.WriteTo(out) // the error says that there are differences
		}
		return err
	}
	return command
}
