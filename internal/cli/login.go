package cli

import (
	"context"

	"github.com/spf13/cobra"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
)

func (a *app) login() *cobra.Command {
	var path string
	var noBrowser bool
	command := a.command("login --config F [--no-browser]", "Log in through a browser, and save the refresh token", func(ctx context.Context) error {
		cfg, err := config.Load(path, config.ForLogin, a.log())
		if err != nil {
			return err
		}
		return auth.Login(ctx, cfg, auth.LoginOptions{In: a.in, Out: a.out, NoBrowser: noBrowser})
	})
	command.Long = `Log in through a browser, and save the refresh token to the config, which only
you can then read. The config needs client_id, and domain_url or is_sandbox
unless the org logs in at login.salesforce.com.`
	configFlag(command, &path)
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address to open elsewhere, and ask for the one that it leads to")
	return command
}
