package source

import (
	"context"
	"errors"
	"fmt"
	"io"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Discover prints the catalog of the objects that the filters offer.
func Discover(ctx context.Context, out io.Writer, configPath string) error {
	return traced(out, func(output *airbyte.Output) error {
		cfg, err := config.Load(configPath, config.ForAirbyte, output.Log)
		if err != nil {
			return err
		}
		client := salesforce.New(cfg, auth.ForAirbyte(cfg, output.ReplaceConfig, output.Log), output.Log)
		defer client.Close()
		client.Unguard()
		catalog, err := discover(ctx, client, cfg, output.Log)
		if err != nil {
			return err
		}
		return output.Send(airbyte.Message{Type: "CATALOG", Catalog: catalog})
	})
}

func discover(ctx context.Context, client *salesforce.Client, cfg *config.Source, log logs.Logger) (*airbyte.Catalog, error) {
	objects, err := offered(ctx, client, cfg, log)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	indexed, err := client.Indexes(ctx, names)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		log.Infof("Some indexed hints are missing, as FieldDefinition cannot be read: %v", err)
	}
	catalog, columns, indexes := &airbyte.Catalog{}, 0, 0
	for _, object := range objects {
		stream, err := object.Stream(cfg, indexed)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Name, err)
		}
		catalog.Streams, columns = append(catalog.Streams, stream), columns+len(object.Columns)
		for _, column := range object.Columns {
			if indexed[object.Name+"."+column.Field.Name] {
				indexes++
			}
		}
	}
	log.Infof("Discovered %d objects, %d columns and %d indexes in %d API calls", len(objects), columns, indexes, client.Calls())
	// These two settings ask for the streams of Airbyte's own connector.
	if cfg.FieldNames == config.NamesAPI && cfg.ObjectFilter == config.FilterMinimal {
		describes, err := schema.Describes()
		catalog.Streams = append(catalog.Streams, describes)
		return catalog, err
	}
	return catalog, nil
}

// offered describes the objects that pass the filters, and logs why the others do not.
func offered(ctx context.Context, client *salesforce.Client, cfg *config.Source, log logs.Logger) ([]*schema.Object, error) {
	summaries, err := client.Objects(ctx)
	if err != nil {
		return nil, err
	}
	guard := privacy.NewGuard(cfg, client)
	if err := guard.CheckObjects(summaries); err != nil {
		return nil, err
	}
	for _, problem := range schema.Misspelt(summaries, cfg) {
		log.Warnf("%s", problem)
	}
	var names []string
	var omissions schema.Omissions
	defer omissions.Log(log)
	for _, summary := range summaries {
		if reason := schema.LeftOut(summary, cfg); reason != "" {
			omissions.Add(summary.Name, reason)
		} else {
			names = append(names, summary.Name)
		}
	}
	var describes []*salesforce.Describe
	for i, described := range client.Describes(ctx, names, nil) {
		switch err := described.Err; {
		case described.Refused && client.Halted() == nil:
			omissions.Add(names[i], "Salesforce refuses to describe it")
		case err != nil:
			return nil, fmt.Errorf("cannot describe %s: %w", names[i], err)
		case len(described.Describe.Fields) == 0:
			omissions.Add(names[i], "it has no field that the user may read")
		default:
			describes = append(describes, described.Describe)
		}
	}
	outcomes, err := guard.Protect(ctx, describes)
	if err != nil {
		return nil, err
	}
	var objects []*schema.Object
	for _, outcome := range outcomes {
		object, err := outcome.Build(log)
		switch {
		case errors.Is(err, schema.ErrNoFields) && !outcome.Protection.Policy().Empty():
			omissions.Add(outcome.Protection.Describe.Name, "the settings leave it no field")
		case err != nil:
			return nil, err
		default:
			outcome.Protection.Log(log)
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		return nil, schema.NothingOffered(len(summaries))
	}
	return objects, nil
}
