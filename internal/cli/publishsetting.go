package cli

import (
	"context"
	"fmt"

	"source-salesforce/internal/config"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/targets"
)

// configuredTargets names a bad entry by its place, since its text may hold a password.
func configuredTargets(cfg *config.Source) ([]publish.Address, error) {
	for i, text := range cfg.Publish {
		if _, err := targets.Parse(text); err != nil {
			return nil, fmt.Errorf("config %s: publish[%d]: %w", cfg.File.Path, i, err)
		}
	}
	return targets.ParseAll(cfg.Publish)
}

// publishWhileFollowing logs only a publish that wrote something, and leaves a failure to the follower.
func (a *app) publishWhileFollowing(ctx context.Context, path string, address publish.Address) error {
	report, err := publish.Run(ctx, path, []publish.Address{address}, publish.Options{Log: a.log(), Watch: a.monitoring.watchPublish})
	if a.json {
		_ = a.printPublished(report, false, err) // the target is the result; this line only tells of it
		a.reported = false
	} else if target := &report.Targets[0]; target.Count(publish.Replaced, publish.Patched) > 0 {
		a.log().Infof("Published to %s", summary(target))
	}
	return err
}
