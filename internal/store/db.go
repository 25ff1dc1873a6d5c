package store

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

const defaultLockWait = 10 * time.Second

// Options say how a file is opened.
type Options struct {
	// Schema holds the tables. The default is main.
	Schema string
	// HardDelete removes deleted rows instead of marking them.
	HardDelete bool
	// ReadOnly never creates or changes the file.
	ReadOnly bool
	// Snapshot is ReadOnly for a caller that stays long. Its answers all come from
	// one moment of the file, and a writer goes on meanwhile: in a work copy or,
	// where the system allows none, because the caller reads a private copy.
	Snapshot bool
	// LockWait bounds the wait for another holder of the file. The default is 10 s.
	LockWait time.Duration
	// Share is for a follower. It lets go of the file whenever there is nothing to
	// write or answer, and takes no write lock for work that changes no table (see
	// idle.go). Once open, it waits without limit for a holder that is in its way.
	Share bool
	Log   logs.Logger
}

// DB is an open file, and a rows.Mirror. It is safe for concurrent use.
//
// Once a stream's rows could not be stored, every later write to that stream
// fails, so that no state can get ahead of its rows. For a stream of Load,
// Flush, Await and Close fail as well.
type DB struct {
	options Options
	file    *file
	lock    *writerLock
	spool   *spool
	queue   *queue

	// stopWaiting ends the loader's wait for a reader, and loaded is closed when the loader has ended.
	stopWaiting context.CancelFunc
	loaded      chan struct{}
	closing     sync.Once
	closeErr    error
}

// Open opens the file at path, and creates it unless o.ReadOnly is set.
func Open(ctx context.Context, path string, o Options) (_ *DB, err error) {
	o.Schema = cmp.Or(o.Schema, "main")
	o.LockWait = cmp.Or(o.LockWait, defaultLockWait)
	o.ReadOnly = o.ReadOnly || o.Snapshot
	o.Share = o.Share && !o.ReadOnly
	if path, err = resolve(path, o.ReadOnly); err != nil {
		return nil, err
	}
	db := &DB{options: o, queue: newQueue()}
	defer func() {
		if err != nil {
			_ = db.release() // the failure to open says more than one to clean up
		}
	}()
	if !o.ReadOnly {
		if db.lock, err = lockWriters(ctx, path, o); err != nil {
			return nil, err
		}
	}
	if db.spool, err = newSpool(path, o.ReadOnly); err != nil {
		return nil, explain(path, err)
	}
	db.file = newFile(path, db.spool.dir, o)
	if err := db.file.connect(ctx); err != nil {
		return nil, explain(path, err)
	}
	err = db.file.use(ctx, func(s *session) error {
		if o.Snapshot && !s.readLock.held {
			s.moveToSnapshot()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	db.file.removeScratchDir()
	waiting, stop := context.WithCancel(context.WithoutCancel(ctx))
	db.stopWaiting = stop
	db.loaded = make(chan struct{})
	go db.runLoader(waiting)
	return db, nil
}

// Probe reports whether Open would succeed, and creates no file.
func Probe(ctx context.Context, path string, o Options) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return probeExisting(ctx, path, o)
	}
	path, err := resolve(path, false)
	if err != nil {
		return err
	}
	o.LockWait = cmp.Or(o.LockWait, defaultLockWait)
	lock, err := lockWriters(ctx, path, o)
	if err != nil {
		return err
	}
	return lock.release()
}

// probeExisting opens the file as a follower does, so that a reader of it causes no copy.
func probeExisting(ctx context.Context, path string, o Options) error {
	o.Share = true
	db, err := Open(ctx, path, o)
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil || db.options.ReadOnly {
		return err
	}
	writable, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return explain(path, err)
	}
	return writable.Close()
}

// Flush returns once everything written so far is durable.
func (db *DB) Flush(ctx context.Context) error {
	return db.Await(ctx, db.queue.mark(true))
}

// Mark stands for everything that was written before it was made.
type Mark int64

// Mark asks for what has been written to become durable soon, without waiting.
func (db *DB) Mark() Mark { return db.queue.mark(false) }

// Await returns once all before the mark is durable.
func (db *DB) Await(ctx context.Context, mark Mark) error {
	if err := db.queue.await(ctx, mark); err != nil {
		return err
	}
	return db.queue.failures()
}

// Close commits what has been written, other than unfinished replacements, and
// removes the working files. It returns what Flush would, and the failure of
// any stream that no call has returned yet.
func (db *DB) Close() error {
	db.closing.Do(func() {
		db.queue.close()
		// Another process may hold a shared file for good, so the last commit waits only so long.
		giveUp := time.AfterFunc(db.options.LockWait, db.stopWaiting)
		<-db.loaded
		giveUp.Stop()
		db.stopWaiting()
		db.closeErr = errors.Join(db.queue.finalFailures(), db.release())
	})
	return db.closeErr
}

func (db *DB) release() error {
	var errs []error
	if db.file != nil {
		errs = append(errs, db.file.close())
	}
	if db.spool != nil {
		errs = append(errs, os.RemoveAll(db.spool.dir))
	}
	if db.lock != nil {
		errs = append(errs, db.lock.release())
	}
	return errors.Join(errs...)
}

// afterWrites runs action on the file once every earlier write has been committed or has failed.
func (db *DB) afterWrites(ctx context.Context, action func(*session) error) error {
	if err := db.queue.await(ctx, db.queue.mark(true)); err != nil {
		return err
	}
	return db.file.use(ctx, action)
}

func (db *DB) writable() error {
	if db.options.ReadOnly {
		return errWriteNeeded
	}
	return nil
}

// ReservedPrefix starts the names of the tables and schemas that the store keeps for itself.
const ReservedPrefix = "_sync"

func checkName(name string) error {
	if name == "" || strings.ContainsRune(name, 0) || strings.HasPrefix(fold(name), ReservedPrefix) {
		return fault.Configf("%q cannot be the name of a table or schema", name).Fix("Choose one that does not start with %s.", ReservedPrefix)
	}
	return nil
}
