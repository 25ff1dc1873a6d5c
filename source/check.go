package source

import (
	"context"
	"io"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/preflight"
	"source-salesforce/internal/salesforce"
)

// Check tries the config against the org, and prints the outcome with every
// problem that it finds. A failed check is a result, not an error. An outage
// gives no result, and is returned as an error.
func Check(ctx context.Context, out io.Writer, configPath string) error {
	output := airbyte.NewOutput(out)
	return output.Checked(check(ctx, output, configPath))
}

func check(ctx context.Context, output *airbyte.Output, configPath string) error {
	cfg, err := config.Load(configPath, config.ForAirbyte, output.Log)
	if err != nil {
		return err
	}
	if cfg.Credentials.AccessToken != "" {
		output.Log.Infof("The config has an access_token, so its other credentials are tried only once that is refused")
	}
	client := salesforce.New(cfg, auth.ForAirbyte(cfg, output.ReplaceConfig, output.Log), output.Log)
	defer client.Close()
	// The platform gives up on a slow check, and then shows no reason.
	client.WaitBriefly()
	if _, err := client.Begin(ctx); err != nil {
		return err
	}
	return preflight.Problems(ctx, client, cfg, output.Log)
}
