package local

import (
	"context"
	"errors"
	"slices"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

// Feature is what a package above this one adds to the commands. Every field but
// Name may be empty. One Feature serves all the polls of a follower, one at a time.
type Feature struct {
	// Name is the key of the feature's Section in a report's JSON.
	Name string
	// Objects are taken too by a run without --objects, whatever object_filter says,
	// where the org has them and the user has not excluded them.
	Objects []string

	// Resume runs before the first sync or repair of a file that exists, ahead of any API call. Its failure stops the run.
	Resume func(context.Context, File) error
	// Fetcher may put its own between the engine and the org. It runs in each sync, verify and plan of a file that exists.
	Fetcher func(context.Context, File, engine.Fetcher) (engine.Fetcher, error)
	// BeforeRows runs in a sync and a repair, once the objects are described. Its failure stops the run.
	BeforeRows func(context.Context, *Run) error
	// BeforeSteps runs in a sync and a plan, just before the objects' steps are
	// planned. It may set the streams' Proof, and writes nothing. Its failure stops the run.
	BeforeSteps func(context.Context, *Run) error
	// AfterRows runs once a sync has stored its rows, also if some objects failed, but
	// not after a failure of the whole run. Its failure fails the run and stops no other feature.
	AfterRows func(context.Context, *Run) (Section, error)
	// Verify runs once the rows are compared. For a difference, its error has ErrDiffers in its chain.
	Verify func(context.Context, *Run, engine.Check) (Section, error)
	// Plan runs once the rows are forecast. It adds its own calls to the forecast with AddCalls.
	Plan func(context.Context, *Run, *Forecast) (Section, error)
	// Status has no config, and makes no API call.
	Status func(context.Context, File) (Section, error)
	// Close ends the feature's work in the background, while the file is still open.
	Close func()
}

// Run is what a Feature may use of the run under way.
type Run struct {
	Config *config.Source
	// File is nil for the plan of a first load.
	File   File
	Client *salesforce.Client
	Engine *engine.Engine
	// Streams are the run's objects, which may be fewer than the file's.
	Streams []*engine.Stream
	Options Options
	// LogOnce is for what a follower would repeat at every poll.
	Log, LogOnce logs.Logger
}

// Section is a feature's part of a report. Scripts get the value as JSON.
type Section interface {
	// Lines is the section for people.
	Lines() []string
}

// Sections holds a report's sections by the names of their features.
type Sections map[string]Section

// gather asks each feature for its section, and joins their failures.
func gather(features []Feature, ask func(*Feature) (Section, error)) (Sections, error) {
	sections := Sections{}
	var failures []error
	for i := range features {
		section, err := ask(&features[i])
		if section != nil {
			sections[features[i].Name] = section
		}
		failures = append(failures, err)
	}
	return sections, errors.Join(failures...)
}

func (r *Replica) newRun(streams []*engine.Stream, options Options) *Run {
	// Only a Replica that Open did not make has another client.
	client, _ := r.client.(*salesforce.Client)
	return &Run{Config: r.Config, File: r.ends.File, Client: client, Engine: r.engine, Streams: streams, Options: options, Log: r.log, LogOnce: r.logOnce}
}

func (r *Replica) featureObjects() (names []string) {
	for _, feature := range r.Features {
		names = slices.Concat(names, feature.Objects)
	}
	return names
}

func (r *Replica) resume(ctx context.Context) error {
	for _, feature := range r.Features {
		if feature.Resume == nil || r.resumed || r.ends.File == nil {
			continue
		}
		if err := feature.Resume(ctx, r.ends.File); err != nil {
			return err
		}
	}
	r.resumed = true
	return nil
}

func (r *Replica) wrapFetcher(ctx context.Context) error {
	for _, feature := range r.Features {
		if feature.Fetcher == nil || r.ends.File == nil {
			continue
		}
		fetcher, err := feature.Fetcher(ctx, r.ends.File, r.engine.Fetcher())
		if err != nil {
			return err
		}
		r.engine.UseFetcher(fetcher)
	}
	return nil
}

func (r *Replica) beforeRows(ctx context.Context, run *Run) error {
	for _, feature := range r.Features {
		if feature.BeforeRows == nil {
			continue
		}
		if err := feature.BeforeRows(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) beforeSteps(ctx context.Context, run *Run) error {
	for _, feature := range r.Features {
		if feature.BeforeSteps == nil {
			continue
		}
		if err := feature.BeforeSteps(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) afterRows(ctx context.Context, run *Run) (Sections, error) {
	return gather(r.Features, func(feature *Feature) (Section, error) {
		if feature.AfterRows == nil {
			return nil, nil
		}
		return feature.AfterRows(ctx, run)
	})
}

func (r *Replica) verifyFeatures(ctx context.Context, run *Run, check engine.Check) (Sections, error) {
	return gather(r.Features, func(feature *Feature) (Section, error) {
		if feature.Verify == nil {
			return nil, nil
		}
		return feature.Verify(ctx, run, check)
	})
}

func (r *Replica) planFeatures(ctx context.Context, run *Run, forecast *Forecast) (Sections, error) {
	return gather(r.Features, func(feature *Feature) (Section, error) {
		if feature.Plan == nil {
			return nil, nil
		}
		return feature.Plan(ctx, run, forecast)
	})
}

func statusOfFeatures(ctx context.Context, file File, features []Feature) (Sections, error) {
	return gather(features, func(feature *Feature) (Section, error) {
		if feature.Status == nil {
			return nil, nil
		}
		return feature.Status(ctx, file)
	})
}
