package cli

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"source-salesforce/destination"
	"source-salesforce/internal/jsonfile"
	"source-salesforce/source"
)

// destinationLink is the name under which the binary is the destination. It serves
// callers that take a connector as one path with no arguments, as PyAirbyte does.
const destinationLink = "destination-duckdb"

// Arguments returns the arguments for Run, given the whole command line.
func Arguments(commandLine []string) []string {
	if len(commandLine) == 0 {
		return nil
	}
	program, args := strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe"), commandLine[1:]
	if program != destinationLink || len(args) > 0 && slices.Contains([]string{"destination", "--version", "-v"}, args[0]) {
		return args
	}
	return append([]string{"destination"}, args...)
}

// isDestinationConfig reports whether a config has destination_path and no login.
// One that has both serves a pipe of read into write, and is checked as the source's.
func isDestinationConfig(path string) bool {
	// A pipe can be read only once.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	var keys map[string]json.RawMessage
	has := func(key string) bool { return keys[key] != nil }
	return jsonfile.Read("config", path, &keys) == nil && has("destination_path") &&
		!slices.ContainsFunc([]string{"client_id", "refresh_token", "sfdx_auth_url", "access_token"}, has)
}

func (a *app) protocolCommands() []*cobra.Command {
	// The images put a connector's name before the command that the platform gives them.
	sources := a.connector("source", "The source's commands, by their full names", a.sourceCommands(source.Check)...)
	sources.Hidden = true
	destinations := a.connector("destination", "The DuckDB destination: spec, check and write", a.destinationCommands()...)
	return append(a.sourceCommands(checkEither), sources, destinations, a.write())
}

// checkEither checks the connector that the config is for.
func checkEither(ctx context.Context, out io.Writer, configPath string) error {
	if isDestinationConfig(configPath) {
		return destination.Check(ctx, out, configPath)
	}
	return source.Check(ctx, out, configPath)
}

func (a *app) connector(name, short string, commands ...*cobra.Command) *cobra.Command {
	connector := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	connector.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	connector.AddCommand(commands...)
	return connector
}

// protocol makes a command that prints protocol messages only, its failure included.
func (a *app) protocol(use, short string, run func(context.Context) error) *cobra.Command {
	command := a.command(use, short, func(ctx context.Context) error {
		a.printsOwnFailure = true
		return run(ctx)
	})
	command.Annotations = map[string]string{airbyteGroup: use}
	return command
}

func (a *app) sourceCommands(runCheck func(context.Context, io.Writer, string) error) []*cobra.Command {
	var config, catalog, state string
	spec := a.protocol("spec", "Print the source's settings form", func(context.Context) error { return source.Spec(a.out) })
	check := a.protocol("check --config F", "Try the settings against the org", func(ctx context.Context) error {
		return runCheck(ctx, a.out, config)
	})
	discover := a.protocol("discover --config F", "Print the catalog of objects", func(ctx context.Context) error {
		return source.Discover(ctx, a.out, config)
	})
	read := a.protocol("read --config F --catalog F [--state F]", "Print the records of a configured catalog", func(ctx context.Context) error {
		return source.Read(ctx, a.out, config, catalog, state)
	})
	for _, command := range []*cobra.Command{check, discover, read} {
		configFlag(command, &config)
	}
	catalogFlag(read, &catalog)
	read.Flags().StringVar(&state, "state", "", "the JSON `file` with the states of an earlier read")
	return []*cobra.Command{spec, check, discover, read}
}

func (a *app) destinationCommands() []*cobra.Command {
	var config string
	spec := a.protocol("spec", "Print the destination's settings form", func(context.Context) error { return destination.Spec(a.out) })
	check := a.protocol("check --config F", "Try the destination's settings", func(ctx context.Context) error {
		return destination.Check(ctx, a.out, config)
	})
	configFlag(check, &config)
	return []*cobra.Command{spec, check, a.write()}
}

func (a *app) write() *cobra.Command {
	var config, catalog string
	write := a.protocol("write --config F --catalog F", "Load the messages on standard input into DuckDB", func(ctx context.Context) error {
		return destination.Write(ctx, a.in, a.out, config, catalog)
	})
	configFlag(write, &config)
	catalogFlag(write, &catalog)
	return write
}

func catalogFlag(command *cobra.Command, target *string) {
	fileFlag(command, target, "catalog", "the JSON `file` with the configured catalog")
}
