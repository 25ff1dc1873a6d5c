package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"source-salesforce/internal/logs"
)

// Export reads a file as of one moment, so that its tables can be copied
// elsewhere. It never changes the file, and is safe for concurrent use.
//
// A process's own locks do not keep it out, so one that has the file open as a
// DB makes its Export within DB.Aside.
type Export struct {
	file *file
	// connect starts DuckDB once, which an Export that was recalled seldom needs.
	connect func() error
	// original is the attached file, whatever has its path by now. originalLog is nil if it has no log.
	original, originalLog *os.File
	lastName              atomic.Int64

	edition string
	// histories has what HistoryVersions has answered, by table.
	histories map[string]string
	// recalled takes the place of the file in an Export that RecallExport made.
	recalled *summary

	// turn admits one statement at a time, since each may hold a row group of long
	// cells for every thread. It also guards memoryMB.
	turn     turn
	memoryMB int
}

// OpenExport opens the file at path. Working files go to scratchDir, which the caller makes and removes.
func OpenExport(ctx context.Context, path, scratchDir string, log logs.Logger) (*Export, error) {
	path, err := ExistingPath(path)
	if err != nil {
		return nil, err
	}
	for {
		e := newExport(ctx, path, scratchDir, log)
		replaced, err := e.attach(ctx)
		if err == nil && !replaced {
			return e, nil
		}
		if err := errors.Join(err, e.Close()); err != nil {
			return nil, explain(path, err)
		}
	}
}

func newExport(ctx context.Context, path, scratchDir string, log logs.Logger) *Export {
	f := newFile(path, scratchDir, Options{Schema: "main", ReadOnly: true, Snapshot: true, LockWait: defaultLockWait, Log: log})
	e := &Export{file: f, turn: newTurn(), histories: map[string]string{}}
	e.connect = sync.OnceValue(func() error {
		err := f.connect(context.WithoutCancel(ctx))
		// Blocks are read once, so a cache as large as a writer's would only be filled.
		e.memoryMB = f.memoryMB * 3 / 4
		return err
	})
	return e
}

// use is file.use for an Export that may not have started DuckDB yet.
func (e *Export) use(ctx context.Context, action func(*session) error) error {
	if err := e.connect(); err != nil {
		return err
	}
	return e.file.use(ctx, action)
}

// ExistingPath returns the one name that every path to a DuckDB file shares.
func ExistingPath(path string) (string, error) { return resolve(path, true) }

// attach reports whether a writer put another file in this one's place meanwhile.
func (e *Export) attach(ctx context.Context) (replaced bool, err error) {
	if e.original, err = os.Open(e.file.path); err != nil {
		return false, err
	}
	err = e.use(ctx, func(s *session) error {
		s.execf("SET memory_limit = '%dMiB'", e.memoryMB)
		return nil
	})
	if err != nil {
		return false, err
	}
	if e.originalLog, err = os.Open(e.file.path + walSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	e.edition = editionOf(e.original).Edition
	opened, openedErr := e.original.Stat()
	named, namedErr := os.Stat(e.file.path)
	return !os.SameFile(opened, named), errors.Join(openedErr, namedErr)
}

// Close lets go of the file.
func (e *Export) Close() error {
	err := e.file.close()
	// Closing any descriptor of a file drops the process's locks on it, so these come last.
	_ = e.original.Close()
	_ = e.originalLog.Close()
	return err
}

// Org returns the Id of the org that filled the file, or "" if the file notes none.
func (e *Export) Org(ctx context.Context) (id string, err error) {
	if e.recalled != nil {
		return e.recalled.Org, nil
	}
	err = e.use(ctx, func(s *session) error {
		id = s.setting("org_id")
		return nil
	})
	return id[:min(len(id), shortIDLength)], err
}

// ScratchPath returns a new name for a working file.
func (e *Export) ScratchPath(extension string) string {
	return filepath.Join(e.file.scratchDir, strconv.FormatInt(e.lastName.Add(1), 10)+extension)
}

// scratchTable returns a new name for a table that every connection of the Export sees.
func (e *Export) scratchTable() string {
	return fmt.Sprintf("memory.main.export_%d", e.lastName.Add(1))
}

func (e *Export) dropScratchTable(name string) {
	// A table that stays takes only memory that DuckDB can spill, until Close.
	_, _ = e.file.pool.ExecContext(context.Background(), "DROP TABLE IF EXISTS "+name)
}

// run gives action a connection of its own. It repeats action with more memory
// for as long as that runs out, which tables of very many columns need.
func (e *Export) run(ctx context.Context, action func(*session)) error {
	if err := e.connect(); err != nil {
		return err
	}
	if err := e.turn.take(ctx); err != nil {
		return err
	}
	defer e.turn.give()
	conn, err := e.file.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for {
		s := &session{file: &file{path: e.file.path, options: e.file.options, conn: conn}, ctx: ctx}
		s.exec("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
		action(s)
		if s.err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !isType(s.err, duckdb.ErrorTypeOutOfMemory) || diskFull.MatchString(s.err.Error()) || e.memoryMB >= maxMemoryMB {
			return s.err
		}
		e.memoryMB += e.memoryMB / 2
		if _, err := conn.ExecContext(ctx, fmt.Sprintf("SET memory_limit = '%dMiB'", e.memoryMB)); err != nil {
			return err
		}
	}
}

// Aside commits what has been written, lets go of the file, and stays away from it while work runs.
func (db *DB) Aside(ctx context.Context, work func()) error {
	if err := db.queue.await(ctx, db.queue.mark(true)); err != nil {
		return err
	}
	if err := db.file.turn.take(ctx); err != nil {
		return err
	}
	defer db.file.turn.give()
	if err := db.file.detach(); err != nil {
		return err
	}
	work()
	return nil
}
