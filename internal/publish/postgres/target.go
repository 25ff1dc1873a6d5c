// Package postgres publishes to PostgreSQL: a typed table for each of the
// file's, and a view of its live rows in a second schema.
//
// Each table is written in one transaction. A new one is loaded by COPY. Changed
// rows are copied to a temporary table and merged by key. A table whose columns
// change is altered in place, so that its grants and indexes stay, and loaded again.
//
// There is no table of bookkeeping. A constraint marks each table as ours, and
// its comment holds the note of what was last written. A table that is dropped
// or restored therefore takes its note with it. The note's tally of the rows
// shows a table that was emptied or refilled.
//
// Publishers to one schema take turns under an advisory lock. Nothing outlasts a
// transaction: no lock, setting, prepared statement or temporary table.
package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"source-salesforce/internal/cancellable"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/publish"
)

const (
	parallelTables = 2
	// longestTurn bounds the wait for another publisher.
	longestTurn = 15 * time.Minute
)

type target struct {
	server *server
	schema string
	log    logs.Logger
	// turn holds the schema's lock until Close, and does nothing else.
	turn *transaction
	// tables are those of List, by name.
	tables map[string]*publish.Table

	schemasGuard sync.Mutex
	hasSchemas   bool
}

func (a *address) Open(ctx context.Context, session publish.Session) (publish.Target, error) {
	config, err := a.config()
	if err != nil {
		return nil, err
	}
	t := &target{server: &server{config: config}, schema: a.schema, log: session.Log, tables: map[string]*publish.Table{}}
	if t.turn, err = t.server.begin(ctx, readOnly); err != nil {
		return nil, err
	}
	if err := t.awaitTurn(a.name); err != nil {
		t.turn.end()
		return nil, err
	}
	return t, nil
}

func (t *target) awaitTurn(name string) error {
	const poll = 100 * time.Millisecond
	try := fmt.Sprintf("SELECT pg_try_advisory_xact_lock(%d)", lockKey(quote(t.schema)))
	for attempt := range longestTurn / poll {
		var locked bool
		if err := t.turn.one(try, &locked); locked || err != nil {
			return err
		}
		if attempt == 0 {
			t.log.Infof("Another publish to %s is under way; waiting", name)
		}
		if err := cancellable.Sleep(t.turn.ctx, poll); err != nil {
			return err
		}
	}
	return fault.Transientf("another publish has held the schema %s for %s", t.schema, longestTurn).Fix("Let it end, and publish again.")
}

// lockKey is the number of the advisory lock for a schema or a table.
func lockKey(name string) int64 {
	digest := sha256.Sum256([]byte("source-salesforce " + name))
	return int64(binary.BigEndian.Uint64(digest[:]) >> 1)
}

func (t *target) Traits() publish.Traits {
	return publish.Traits{Encoding: publish.Encoding{ReplaceNUL: true}, Patches: true, Parallel: parallelTables}
}

// makeSchemas looks first, as IF NOT EXISTS needs the right to create a schema even where it does exist.
func (t *target) makeSchemas(ctx context.Context) error {
	t.schemasGuard.Lock()
	defer t.schemasGuard.Unlock()
	if t.hasSchemas {
		return nil
	}
	err := t.server.transact(ctx, readWrite, func(tx *transaction) error {
		const missing = "SELECT format('CREATE SCHEMA %I', name) FROM unnest($1::text[]) AS name WHERE name NOT IN (SELECT nspname::text FROM pg_namespace)"
		statements, err := statementsOf(tx, missing, []string{t.schema, t.schema + liveSuffix})
		if err != nil {
			return err
		}
		return tx.exec(statements...)
	})
	t.hasSchemas = err == nil
	return err
}

func (t *target) Close() error {
	t.turn.end()
	t.server.close()
	return nil
}
