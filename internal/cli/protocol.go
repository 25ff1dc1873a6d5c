package cli

import (
	"context"

	"github.com/spf13/cobra"

	"source-salesforce/destination"
	"source-salesforce/source"
)

func (a *app) protocolCommands() []*cobra.Command {
	// The images put a connector's name before the command that the platform gives them.
	sources := a.connector("source", "The source's commands, by their full names", a.sourceCommands()...)
	sources.Hidden = true
	destinations := a.connector("destination", "The DuckDB destination: spec, check and write", a.destinationCommands()...)
	return append(a.sourceCommands(), sources, destinations, a.write())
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

func (a *app) sourceCommands() []*cobra.Command {
	var config, catalog, state string
	spec := a.protocol("spec", "Print the source's settings form", func(context.Context) error { return source.Spec(a.out) })
	check := a.protocol("check --config F", "Try the settings against the org", func(ctx context.Context) error {
		return source.Check(ctx, a.out, config)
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
