package engine

import (
	"context"
	"encoding/json"
	"time"

	"source-salesforce/internal/cancellable"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fetch"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

// Org is one run's connection to an org.
type Org struct {
	Client  Client
	Fetcher Fetcher
	// Start is the run's start on the server's clock, and LocalStart on the local one.
	Start, LocalStart time.Time
	// Sleep lets time pass on the server's clock, unless ctx ends first.
	Sleep func(ctx context.Context, d time.Duration) error
}

// Client is what the engine needs of a *salesforce.Client.
type Client interface {
	Objects(ctx context.Context) ([]salesforce.Summary, error)
	Describes(ctx context.Context, names []string, raw func(name string, reply json.RawMessage)) []salesforce.Described
	Deleted(ctx context.Context, window salesforce.DeleteWindow, prefetched json.RawMessage, each func(*salesforce.DeleteLog) error) error
	Counts(ctx context.Context, queries []salesforce.Query) ([]salesforce.Counted, error)
	Clock() time.Time
	Halted() error

	// These two only save calls.
	DeletedPath(window salesforce.DeleteWindow) string
	Prefetch(ctx context.Context, paths []string) []json.RawMessage
}

// Fetcher is what the engine needs of a *fetch.Fetcher.
type Fetcher interface {
	Run(ctx context.Context, task fetch.Task) error
	RunIDs(ctx context.Context, task fetch.Task, ids []string) error
	Probe(task fetch.Task) string

	Own(jobs ...string)
	RemoveJobs(ctx context.Context, keep []string)

	// These three serve a forecast.
	Queries(task fetch.Task) []salesforce.Query
	Measure(ctx context.Context, task fetch.Task, query int) (int64, error)
	Cost(task fetch.Task, count int64, probed bool) (fetch.API, int64)
}

// Fetcher returns the one through which every row is read.
func (e *Engine) Fetcher() Fetcher { return e.org.Fetcher }

// UseFetcher puts another in its place, before any row is read.
func (e *Engine) UseFetcher(fetcher Fetcher) { e.org.Fetcher = fetcher }

// Connect logs in and reads the org's clock and limits.
func Connect(ctx context.Context, client *salesforce.Client, cfg *config.Source, log logs.Logger) (Org, error) {
	start, err := client.Begin(ctx)
	if err != nil {
		return Org{}, err
	}
	return Org{Client: client, Fetcher: fetch.New(client, cfg, log), Start: start, LocalStart: time.Now().UTC(), Sleep: cancellable.Sleep}, nil
}
