// Package local keeps a DuckDB file equal to an org. It is what the commands
// sync, verify, plan and status have in common.
//
// A run reads the file's inventory, connects, refuses a file of another org,
// chooses its objects from the org's and the file's, and names their tables.
// Package engine does the work, and the result is a report for people and scripts.
//
// Invariants:
//
//   - An object is written into the inventory before it is first read. From
//     then on status and verify show it, and sync retries it, whether or not it
//     has a table. It leaves only when it has no table and is no longer wanted.
//   - An object that nobody asked for, and that Salesforce refuses for good,
//     fails no run. It is still shown and retried (leftout.go).
//   - A table and its columns keep the names that they were first given.
//   - The file is made only once there is something to put in it.
package local

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

// File is what a Replica needs of a *store.DB.
type File interface {
	rows.Mirror
	Streams(ctx context.Context) ([]store.Stream, error)
	Count(ctx context.Context, table string) (live, deleted int64, err error)
	Changes(stream string) store.Changes
	Setting(ctx context.Context, key string) (string, error)
	SetSetting(ctx context.Context, key, value string) error
	BindOrg(ctx context.Context, orgID, instanceURL string) error
	RecordRun(ctx context.Context, run store.Run) error
	Runs(ctx context.Context, limit int) ([]store.Run, error)
	Aside(ctx context.Context, work func()) error
	Work(ctx context.Context, action func(*store.Workbench) error) error
	Close() error
}

// Client is what a Replica needs of a *salesforce.Client, beside what the engine does.
type Client interface {
	Objects(ctx context.Context) ([]salesforce.Summary, error)
	Session(ctx context.Context) (auth.Session, error)
	OrgID(ctx context.Context) (string, error)
	Permissions(ctx context.Context) (salesforce.Permissions, error)
	Calls() int64
	Limits() salesforce.Limits
	Unguard()
	Close()
}

// Ends says how a Replica reaches its file and its org.
type Ends struct {
	// Path names the file in messages.
	Path string
	// File is nil while the file does not exist, and Create then makes it.
	File   File
	Create func(context.Context) (File, error)
	// Connect starts a run.
	Connect func(context.Context) (Client, engine.Org, error)
}

// Replica is a file with the org that it copies. Its methods run one at a time.
type Replica struct {
	Config *config.Source
	// Sessions is the login that Open made, which a follower shares with its subscriptions.
	Sessions *auth.Manager
	// Features are set before the first run.
	Features []Feature

	ends Ends
	log  logs.Logger
	// logOnce is for what a follower would repeat at every poll.
	logOnce logs.Logger
	// client and engine are those of the latest run.
	client Client
	engine *engine.Engine
	// otherOrg is set when the file was filled from another org, and so must be left as it is.
	otherOrg bool
	// resumed is set once the features have finished what an earlier process left.
	resumed bool
	// permissionsChecked holds the objects that an earlier run has checked, which a follower does once.
	permissionsChecked map[string]bool
}

// New returns a Replica that has not connected yet.
func New(cfg *config.Source, ends Ends, log logs.Logger) *Replica {
	return &Replica{Config: cfg, ends: ends, log: log, logOnce: log.Once(), permissionsChecked: map[string]bool{}}
}

// Access is how a Replica holds its DuckDB file.
type Access int

const (
	// Exclusive holds the file until Close.
	Exclusive Access = iota
	// Shared holds it only while writing.
	Shared
	// ReadOnly never writes it, and sees it as of one moment.
	ReadOnly
)

// Open takes hold of the DuckDB file at path, if it exists, before any API call is spent.
func Open(ctx context.Context, cfg *config.Source, path string, access Access, log logs.Logger) (*Replica, error) {
	sessions := auth.ForLocal(cfg, log)
	options := store.Options{HardDelete: cfg.HardDelete, Share: access == Shared, ReadOnly: access == ReadOnly, Snapshot: access == ReadOnly, Log: log}
	ends := Ends{Path: path}
	ends.Create = func(ctx context.Context) (File, error) {
		db, err := store.Open(ctx, path, options)
		switch {
		case err != nil:
			return nil, err
		case access == Shared:
			// A reader may hold a shared file for good, so after an interrupt the last
			// writes are left to Close, whose wait is bounded.
			return db, nil
		}
		return uninterrupted{db}, nil
	}
	ends.Connect = func(ctx context.Context) (Client, engine.Org, error) {
		client := salesforce.New(cfg, sessions, log)
		org, err := engine.Connect(ctx, client, cfg, log)
		if err != nil {
			client.Close()
		}
		return client, org, err
	}
	var err error
	if _, missing := os.Stat(path); !errors.Is(missing, fs.ErrNotExist) {
		ends.File, err = ends.Create(ctx)
	}
	replica := New(cfg, ends, log)
	replica.Sessions = sessions
	return replica, err
}

// uninterrupted is a file whose last writes of a run go through after an interrupt too.
type uninterrupted struct{ *store.DB }

func (u uninterrupted) Flush(ctx context.Context) error {
	return u.DB.Flush(context.WithoutCancel(ctx))
}

func (u uninterrupted) RecordRun(ctx context.Context, run store.Run) error {
	return u.DB.RecordRun(context.WithoutCancel(ctx), run)
}

// Close lets go of the file and the org.
func (r *Replica) Close() error {
	for _, feature := range r.Features {
		if feature.Close != nil {
			feature.Close()
		}
	}
	r.disconnect()
	if r.ends.File == nil {
		return nil
	}
	return r.ends.File.Close()
}

// Aside runs work, which may open the file for reading, while the Replica stays away from it.
func (r *Replica) Aside(ctx context.Context, work func()) error {
	return r.ends.File.Aside(ctx, work)
}

// connect starts a run: a failure that halted the last one is forgotten.
func (r *Replica) connect(ctx context.Context) error {
	client, org, err := r.ends.Connect(ctx)
	if err != nil {
		return err
	}
	r.disconnect()
	r.client = client
	r.engine = engine.New(org, r.Config, r.log)
	return nil
}

func (r *Replica) disconnect() {
	if r.client != nil {
		r.client.Close()
	}
}

// bind refuses a file that was filled from another org.
func (r *Replica) bind(ctx context.Context) error {
	session, err := r.client.Session(ctx)
	if err != nil {
		return err
	}
	id, err := r.client.OrgID(ctx)
	if err != nil {
		return err
	}
	err = r.ends.File.BindOrg(ctx, id, session.InstanceURL)
	r.otherOrg = err != nil
	return err
}

// Quota is the org's daily API usage at the latest call.
func (r *Replica) Quota() salesforce.Usage {
	if r.client == nil {
		return salesforce.Usage{}
	}
	return r.client.Limits().Calls
}
