package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2"
)

const (
	// rowGroupRows is a quarter of DuckDB's default. A row group is what each
	// thread holds uncompressed, and what a checkpoint rewrites.
	rowGroupRows = 32768
	maxThreads   = 4
	// threadMemoryMB is DuckDB's memory per thread. It is doubled, up to
	// maxMemoryMB, for work that does not fit.
	threadMemoryMB = 128
	maxMemoryMB    = 16 << 10
)

// file is the database and the one connection to it. The connection belongs to
// an instance in memory, to which the file is attached: so temporary tables
// outlive the file's release, and a path needs no escaping in a URL.
type file struct {
	path, scratchDir string
	options          Options
	pool             *sql.DB
	conn             *sql.Conn
	// spentTables holds the names of the temporary tables that wait to be dropped.
	spentTables sync.Map

	// turn guards the connection and the fields below.
	turn   turn
	access access
	// opened is the file as it was when it was attached, and released as it was
	// when this process last let go of it.
	opened, released fs.FileInfo
	// readLock is held for as long as a file that is only read is open.
	readLock readLock
	// copyFailure is why the last work copy failed, if it did.
	copyFailure copyFailure
	// revision identifies the bookkeeping that a writer last read or wrote.
	revision string
	// outdated is set from when a writer finds another revision until it has read the states again.
	outdated bool
	idle     idleWork
	// edition is nil unless a writer follows it.
	edition  *followedEdition
	lastUse  time.Time
	memoryMB int
	catalog  *catalog
	// dropped holds the tables that vanished while the file was released.
	dropped map[qualifiedName]bool
	// reported holds what Inspect last said of each table, until Acknowledge.
	reported map[qualifiedName]findings
	lastTick time.Time
	// waste is the last saved estimate of the bytes that compaction could free.
	waste        int64
	warnedOfName bool
}

// newFile starts no DuckDB, which is left to connect.
func newFile(path, scratchDir string, o Options) *file {
	return &file{path: path, scratchDir: scratchDir, options: o, turn: newTurn(), dropped: map[qualifiedName]bool{}, reported: map[qualifiedName]findings{}}
}

// connect comes before the first use. After a failure the file still has to be closed.
func (f *file) connect(ctx context.Context) error {
	o := f.options
	settings := url.Values{
		"autoinstall_known_extensions":  {"false"},
		"storage_compatibility_version": {"v1.2.0"},
		"temp_directory":                {filepath.Join(f.scratchDir, spillDir)},
	}
	// A query of the user's gets all that DuckDB would take by itself.
	if !o.ReadOnly || o.Snapshot {
		threads := min(runtime.GOMAXPROCS(0), maxThreads)
		f.memoryMB = max(threads, 2) * threadMemoryMB
		settings.Set("threads", strconv.Itoa(threads))
		settings.Set("memory_limit", fmt.Sprintf("%dMiB", f.memoryMB))
		// By default the allocator keeps up to 512 MB that has been freed.
		settings.Set("allocator_bulk_deallocation_flush_threshold", "32MiB")
		settings.Set("allocator_flush_threshold", "32MiB")
		settings.Set("preserve_insertion_order", "false")
		settings.Set("max_vacuum_tasks", "0") // see compact.go
	}
	connector, err := duckdb.NewConnector("?"+settings.Encode(), nil)
	if err != nil {
		return err
	}
	f.pool = sql.OpenDB(connector)
	if f.conn, err = f.pool.Conn(ctx); err == nil {
		_, err = f.conn.ExecContext(ctx, "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
	}
	return err
}

func (f *file) attach(ctx context.Context, mode access) error {
	s := &session{file: f, ctx: context.WithoutCancel(ctx)}
	info, err := os.Stat(f.path)
	if !f.options.ReadOnly && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0) {
		s.create()
		info, _ = os.Stat(f.path) // ATTACH reports a file that is not there
	}
	// If nobody has written the file since we let go of it, the catalog still holds.
	untouched := isUnchanged(f.released, info) && !hasLog(f.path)
	if !untouched && f.revision == "" {
		// This comes first, because a follower removes the idle file once it has stored what is in it.
		f.idle = readIdleFile(f.path)
	}
	options := fmt.Sprintf("ROW_GROUP_SIZE %d", rowGroupRows)
	if mode == forReading {
		options = "READ_ONLY"
	}
	s.execf("ATTACH %s AS %s (TYPE duckdb, %s)", literal(f.path), alias, options)
	if s.err != nil {
		return explain(f.path, s.err)
	}
	f.access = mode
	f.opened = info
	if now, _ := os.Stat(f.path); !untouched || !isUnchanged(info, now) {
		s.refresh()
		s.checkRevision()
	}
	if mode == forWriting {
		s.followEdition()
	}
	if s.err != nil {
		s.execAlways("DETACH " + alias)
		f.dropEdition()
		f.access = detached
	}
	return explain(f.path, s.err)
}

// isUnchanged reports whether two looks at a path found one file, with no write between them.
func isUnchanged(was, is fs.FileInfo) bool {
	return was != nil && is != nil && os.SameFile(was, is) && was.ModTime().Equal(is.ModTime()) && was.Size() == is.Size()
}

// wasReplaced reports whether another file has been renamed over the attached one
// or, where this process is not writing it, copied over it.
func (f *file) wasReplaced() bool {
	info, err := os.Stat(f.path)
	return err != nil || !os.SameFile(f.opened, info) || f.access == forReading && !isUnchanged(f.opened, info)
}

// create moves a finished file into place, so that a kill leaves no half of one.
func (s *session) create() {
	fresh := filepath.Join(s.scratchDir, "new.duckdb")
	s.execf("ATTACH %s AS %s; %s; DETACH %[2]s", literal(fresh), alias, metaTables)
	if err := os.Remove(s.path + walSuffix); !errors.Is(err, fs.ErrNotExist) {
		s.fail(err)
	}
	if s.err == nil {
		s.err = os.Rename(fresh, s.path)
	}
}

func (f *file) detach() error {
	if f.access == detached {
		return nil
	}
	s := &session{file: f, ctx: context.Background()}
	wrote := f.access == forWriting
	if wrote {
		f.revision = s.readRevision()
		s.keepingEdition(func() bool {
			s.checkpoint() // DETACH would hide its failure
			return true
		})
		s.noteEdition()
	}
	if f.options.Share {
		s.currentCatalog() // for refresh to compare with
	}
	s.execAlways("DETACH " + alias)
	f.dropEdition()
	f.access = detached
	f.released = f.opened
	if info, _ := os.Stat(f.path); wrote && os.SameFile(f.opened, info) {
		f.released = info
	}
	return explain(f.path, s.err)
}

func (f *file) close() error {
	f.turn.await()
	defer f.turn.give()
	err := f.detach()
	if !f.options.Share {
		// A follower mends this by its next poll. Any other run has lost what it wrote.
		err = errors.Join(err, f.outdatedRefusal())
	}
	if f.conn != nil {
		err = errors.Join(err, f.conn.Close())
	}
	if f.pool != nil {
		err = errors.Join(err, f.pool.Close())
	}
	return errors.Join(err, f.readLock.release())
}

// withEnoughMemory repeats action with more memory for as long as it runs out. Rows of
// many megabytes, and tables of very many columns, need that.
func (s *session) withEnoughMemory(action func()) {
	if s.err != nil {
		return
	}
	action()
	for memory := 2 * s.memoryMB; isType(s.err, duckdb.ErrorTypeOutOfMemory) && 0 < memory && memory <= maxMemoryMB; memory *= 2 {
		s.err = nil
		s.memoryMB = memory
		s.execf("SET memory_limit = '%dMiB'", memory)
		action()
	}
}

// nextSyncedAt is nextTick as SQL.
func (f *file) nextSyncedAt() string { return timeLiteral(f.nextTick()) }

// nextTick returns the time for _synced_at, which is never the same twice.
func (f *file) nextTick() time.Time {
	now := time.Now().Truncate(time.Microsecond)
	if !now.After(f.lastTick) {
		now = f.lastTick.Add(time.Microsecond)
	}
	f.lastTick = now
	return now
}

// dropScratch drops a temporary table, for which the file need not be attached. The
// holder of the turn may be waiting for another process, so the job is then left to it.
func (f *file) dropScratch(name string) {
	f.spentTables.Store(name, true)
	if f.turn.takeIfFree() {
		defer f.turn.give()
		f.dropSpentTables()
	}
}

func (f *file) dropSpentTables() {
	for name := range f.spentTables.Range {
		f.spentTables.Delete(name)
		// A table that stays takes only memory that DuckDB can spill, until Close.
		_, _ = f.conn.ExecContext(context.Background(), fmt.Sprint("DROP TABLE IF EXISTS ", name))
	}
}
