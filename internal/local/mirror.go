// Package local keeps a DuckDB file equal to an org: it chooses the objects,
// names their tables, and reports on the engine's work.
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
	"source-salesforce/internal/store"
)

// Mirror is a DuckDB file with the org that it copies. Its methods run one at a time.
type Mirror struct {
	Config   *config.Source
	Sessions *auth.Manager

	path    string
	options store.Options
	log     logs.Logger
	// db is nil while the file does not exist. It is made only once there is something to put in it.
	db  *store.DB
	org *engine.Engine
	// foreign is set when the file was filled from another org, and so must be left as it is.
	foreign bool
	// once logs what a follower would repeat at every poll.
	once logs.Logger
}

// Access is how a Mirror holds its file.
type Access int

const (
	// Exclusive holds the file until Close.
	Exclusive Access = iota
	// Shared holds it only while writing.
	Shared
	// ReadOnly never writes it.
	ReadOnly
)

// Open takes hold of the file, if it exists, before any API call is spent.
func Open(ctx context.Context, cfg *config.Source, path string, access Access, log logs.Logger) (*Mirror, error) {
	m := &Mirror{
		Config: cfg, Sessions: auth.ForLocal(cfg, log), path: path, log: log, once: log.Once(),
		options: store.Options{HardDelete: cfg.HardDelete, Share: access == Shared, ReadOnly: access == ReadOnly, Log: log},
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	return m, m.openFile(ctx)
}

func (m *Mirror) openFile(ctx context.Context) (err error) {
	m.db, err = store.Open(ctx, m.path, m.options)
	return err
}

// Close lets go of the file and the org.
func (m *Mirror) Close() error {
	m.disconnect()
	if m.db == nil {
		return nil
	}
	return m.db.Close()
}

// connect starts a run: a failure that halted the last one is forgotten.
func (m *Mirror) connect(ctx context.Context) error {
	org, err := engine.Connect(ctx, m.Config, m.Sessions, m.log)
	if err != nil {
		return err
	}
	m.disconnect()
	m.org = org
	return nil
}

func (m *Mirror) disconnect() {
	if m.org != nil {
		m.org.Client.Close()
	}
}

// bind refuses a file that was filled from another org.
func (m *Mirror) bind(ctx context.Context) error {
	session, err := m.org.Client.Session(ctx)
	if err != nil {
		return err
	}
	id, err := m.org.Client.OrgID(ctx)
	if err != nil {
		return err
	}
	err = m.db.BindOrg(ctx, id, session.InstanceURL)
	m.foreign = err != nil
	return err
}

func (m *Mirror) target(options *Options) *engine.Target {
	flush := func(ctx context.Context) error { return m.finishing(ctx, m.db.Flush) }
	return &engine.Target{Sink: copySink{m.db}, Mirror: true, AllowMassDelete: options.AllowMassDelete, Flush: flush, Watch: options.Watch}
}

// finishing runs a write that an interrupt must not stop. A reader may hold a
// shared file for good, so there the write is left to Close, whose wait is bounded.
func (m *Mirror) finishing(ctx context.Context, write func(context.Context) error) error {
	if m.options.Share {
		return write(ctx)
	}
	return write(context.WithoutCancel(ctx))
}

// copySink gives the engine the file's copies as its writers.
type copySink struct{ mirror rows.Mirror }

func (s copySink) Open(ctx context.Context, table rows.Table) (rows.Writer, error) {
	return s.mirror.OpenCopy(ctx, table)
}
