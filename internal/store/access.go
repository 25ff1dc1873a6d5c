package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
)

// access is how the file is attached.
type access uint8

const (
	detached access = iota
	forReading
	forWriting
)

// errWriteNeeded ends an action that has found something to write in a file that is attached for reading.
var errWriteNeeded = errors.New("the DuckDB file is open for reading only")

func needsWrite(err error) bool {
	refused, isDuckDB := errors.AsType[*duckdb.Error](err)
	return errors.Is(err, errWriteNeeded) || isDuckDB && strings.Contains(refused.Msg, "attached in read-only mode")
}

const writerAdvice = "A program that keeps a file open for writing can have one of its own, from publish --to duckdb:PATH."

// use runs action with the file attached and nobody else on the connection.
//
// A follower first tries the action with the file attached for reading, and runs
// it again if it needs to write. So until its first write it must change nothing
// that a second run would miss.
func (f *file) use(ctx context.Context, action func(*session) error) error {
	if err := f.turn.take(ctx); err != nil {
		return err
	}
	defer func() {
		f.dropSpentTables()
		f.lastUse = time.Now()
		f.turn.give()
	}()
	if !f.options.ReadOnly && f.access != detached && f.wasReplaced() {
		f.detachOrWarn()
	}
	if f.access == detached && (f.options.ReadOnly || f.options.Share) {
		if err := f.whileHeld(ctx, func() error { return f.attachToRead(ctx) }); err != nil && !needsWrite(err) {
			return err
		}
	}
	if f.access != detached {
		err := f.run(ctx, action)
		if f.access != forReading || f.options.ReadOnly || !needsWrite(err) {
			return explain(f.path, err)
		}
	}
	if err := f.takeForWriting(ctx); err != nil {
		return err
	}
	return explain(f.path, f.run(ctx, action))
}

// run returns the action's failure as DuckDB gave it.
func (f *file) run(ctx context.Context, action func(*session) error) error {
	s := &session{file: f, ctx: ctx}
	s.fail(action(s))
	if ctx.Err() != nil && isType(s.err, duckdb.ErrorTypeInterrupt) {
		return ctx.Err()
	}
	return s.err
}

// whileHeld waits without limit only for a follower that has had the file before.
func (f *file) whileHeld(ctx context.Context, try func() error) error {
	limit := f.options.LockWait
	if f.options.Share && !f.lastUse.IsZero() {
		limit = 0
	}
	return whileHeld(ctx, limit, f.options.Log, try)
}

func (f *file) attachToRead(ctx context.Context) error {
	// DuckDB's lock does not count within a process, so a reader beside its own follower needs a second one.
	if f.options.ReadOnly && errors.Is(f.readLock.take(f.path), errOwnWriter) {
		askForTurn(f.path)
		return &heldError{path: f.path, holder: "a writer in this process"}
	}
	err := f.attach(ctx, forReading)
	if held, isHeld := errors.AsType[*heldError](err); isHeld {
		askForTurn(f.path)
		switch ours, follows := held.isOurs(); {
		case follows:
			held.wait = followerWait
		case !ours:
			held.advice = writerAdvice
		}
		return held
	}
	if err == nil && f.options.ReadOnly && !f.readLock.held {
		_ = f.readLock.take(f.path) // the writer has just let go, or the system has no such locks
	}
	if err == nil && f.options.Share && hasLog(f.path) {
		// What a killed writer left is folded in now, or every open would replay it.
		return cmp.Or(f.detach(), errWriteNeeded)
	}
	return err
}

func (f *file) isAttached() bool {
	f.turn.await()
	defer f.turn.give()
	return f.access != detached
}

// release lets other processes have the file. It gives up when ctx ends, since
// the loader may be keeping the turn while it waits for another process.
func (f *file) release(ctx context.Context) {
	if f.turn.take(ctx) == nil {
		defer f.turn.give()
		f.detachOrWarn()
	}
}

// releaseIfIdle is release for a file that has not been used for so long.
func (f *file) releaseIfIdle(idle time.Duration) {
	if !f.turn.takeIfFree() {
		return
	}
	defer f.turn.give()
	if time.Since(f.lastUse) >= idle {
		f.detachOrWarn()
	}
}

// giveReaderATurn lets go of the write lock for long enough that a waiting reader gets the file.
func (f *file) giveReaderATurn() {
	f.turn.await()
	defer f.turn.give()
	if f.access == forWriting {
		f.detachOrWarn()
		time.Sleep(3 * lockPoll)
	}
}

// detachOrWarn loses nothing by a failure, as the write-ahead log still has it all.
func (f *file) detachOrWarn() {
	if err := f.detach(); err != nil {
		f.options.Log.Warnf("%v", err)
	}
}
