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

	// turn guards the connection and the fields below. It is a channel, and not a
	// mutex, so that a wait for it can be cancelled.
	turn     chan struct{}
	attached bool
	// released is the file as it was when this process last let go of it.
	released fs.FileInfo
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

func newFile(ctx context.Context, path, scratchDir string, o Options) (*file, error) {
	f := &file{path: path, scratchDir: scratchDir, options: o, turn: make(chan struct{}, 1), dropped: map[qualifiedName]bool{}, reported: map[qualifiedName]findings{}}
	settings := url.Values{
		"autoinstall_known_extensions":  {"false"},
		"storage_compatibility_version": {"v1.2.0"},
		"temp_directory":                {filepath.Join(scratchDir, spillDir)},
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
		return nil, err
	}
	f.pool = sql.OpenDB(connector)
	if f.conn, err = f.pool.Conn(ctx); err == nil {
		_, err = f.conn.ExecContext(ctx, "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// use runs action with the file attached and nobody else on the connection.
func (f *file) use(ctx context.Context, action func(*session) error) error {
	select {
	case f.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		f.lastUse = time.Now()
		<-f.turn
	}()
	if !f.attached {
		limit := f.options.LockWait
		if f.options.Share {
			limit = 0
		}
		if err := whileHeld(ctx, limit, f.options.Log, func() error { return f.tryAttach(ctx) }); err != nil {
			return err
		}
	}
	s := &session{file: f, ctx: ctx}
	s.fail(action(s))
	if ctx.Err() != nil && isType(s.err, duckdb.ErrorTypeInterrupt) {
		return ctx.Err()
	}
	return explain(f.path, s.err)
}

func (f *file) tryAttach(ctx context.Context) error {
	err := explain(f.path, f.attach(ctx))
	if _, held := errors.AsType[*heldError](err); held && f.options.ReadOnly {
		askForTurn(f.path)
	}
	return err
}

func (f *file) attach(ctx context.Context) error {
	s := &session{file: f, ctx: context.WithoutCancel(ctx)}
	info, err := os.Stat(f.path)
	if !f.options.ReadOnly && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0) {
		s.create()
	}
	_, logErr := os.Stat(f.path + walSuffix)
	// If nobody has written the file since we let go of it, the catalog still holds.
	untouched := err == nil && logErr != nil && f.released != nil && info.ModTime().Equal(f.released.ModTime()) && info.Size() == f.released.Size()
	mode := fmt.Sprintf("ROW_GROUP_SIZE %d", rowGroupRows)
	if f.options.ReadOnly {
		mode = "READ_ONLY"
	}
	s.execf("ATTACH %s AS %s (TYPE duckdb, %s)", literal(f.path), alias, mode)
	if s.err == nil && !untouched {
		s.refresh()
		if s.err != nil {
			s.execAlways("DETACH " + alias)
		}
	}
	f.attached = s.err == nil
	return s.err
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

// releaseIfIdle lets other processes have the file.
func (f *file) releaseIfIdle(idle time.Duration) error {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	default:
		return nil
	}
	if time.Since(f.lastUse) < idle {
		return nil
	}
	return f.detach()
}

// giveReaderATurn lets go of the file for long enough that a waiting reader gets it.
func (f *file) giveReaderATurn() error {
	f.turn <- struct{}{}
	defer func() { <-f.turn }()
	if !f.attached {
		return nil
	}
	err := f.detach()
	time.Sleep(3 * lockPoll)
	return err
}

func (f *file) detach() error {
	if !f.attached {
		return nil
	}
	s := &session{file: f, ctx: context.Background()}
	if !f.options.ReadOnly {
		s.checkpoint() // DETACH would hide its failure
	}
	if f.options.Share {
		s.currentCatalog() // for refresh to compare with
	}
	s.execAlways("DETACH " + alias)
	f.attached = false
	f.released, _ = os.Stat(f.path)
	return explain(f.path, s.err)
}

func (f *file) close() error {
	f.turn <- struct{}{}
	defer func() { <-f.turn }()
	err := f.detach()
	if f.conn != nil {
		err = errors.Join(err, f.conn.Close())
	}
	return errors.Join(err, f.pool.Close())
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

// nextSyncedAt returns the time for _synced_at, which is never the same twice.
func (f *file) nextSyncedAt() string {
	now := time.Now().Truncate(time.Microsecond)
	if !now.After(f.lastTick) {
		now = f.lastTick.Add(time.Microsecond)
	}
	f.lastTick = now
	return timeLiteral(now)
}

// dropScratch drops a temporary table, for which the file need not be attached.
func (f *file) dropScratch(name string) error {
	f.turn <- struct{}{}
	defer func() { <-f.turn }()
	_, err := f.conn.ExecContext(context.Background(), "DROP TABLE IF EXISTS "+name)
	return err
}
