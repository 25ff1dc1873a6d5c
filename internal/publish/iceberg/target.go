//go:build iceberg

package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

const (
	parallelTables = 4
	parallelLoads  = 8
	// uploadBytes bounds the files that are on their way at a time, as the S3 client
	// holds that much of each in memory. A larger file goes alone.
	uploadBytes = 16 << 20
)

// target is one namespace of a catalog.
type target struct {
	*connection
	address address
	session publish.Session
	org     string

	uploads *semaphore.Weighted

	guard sync.Mutex
	// tables holds our tables by name, as they were last loaded or committed.
	tables map[string]*table.Table
	// outage is the failure after which no more tables are tried, so that each does not wait for its own.
	outage error

	// namespaceGuard is held while the namespace is made.
	namespaceGuard sync.Mutex
	hasNamespace   bool
}

func (a address) Open(ctx context.Context, session publish.Session) (publish.Target, error) {
	org, err := session.File.Org(ctx)
	if err != nil {
		return nil, err
	}
	connection, err := connect(ctx, a)
	if err != nil {
		return nil, err
	}
	return &target{
		connection: connection,
		address:    a,
		session:    session,
		org:        org,
		uploads:    semaphore.NewWeighted(uploadBytes),
		tables:     map[string]*table.Table{},
	}, nil
}

// Traits asks for text in place of JSON, which format 2 lacks, and of TIME, which Spark and Athena cannot read.
func (t *target) Traits() publish.Traits {
	return publish.Traits{Encoding: publish.Encoding{JSONAsText: true, TimeAsText: true}, Patches: true, Parallel: parallelTables}
}

func (t *target) Close() error { return t.close() }

func (t *target) identifier(name string) table.Identifier {
	return append(slices.Clone(t.address.namespace), name)
}

func (t *target) loaded(name string) *table.Table {
	t.guard.Lock()
	defer t.guard.Unlock()
	return t.tables[name]
}

func (t *target) remember(name string, held *table.Table) {
	t.guard.Lock()
	defer t.guard.Unlock()
	t.tables[name] = held
}

// attempt runs work unless a server has failed before, and explains its error.
func (t *target) attempt(ctx context.Context, work func(context.Context) error) error {
	t.guard.Lock()
	err := t.outage
	t.guard.Unlock()
	if err != nil {
		return err
	}
	err = explain(work(t.context(ctx)), t.token)
	if isOutage(err) {
		t.guard.Lock()
		defer t.guard.Unlock()
		t.outage = err
	}
	return err
}

func (t *target) List(ctx context.Context, tables []*publish.Table) ([]publish.Held, error) {
	held := make([]publish.Held, len(tables))
	var group errgroup.Group
	group.SetLimit(parallelLoads)
	for i, wanted := range tables {
		group.Go(func() error {
			err := t.attempt(ctx, func(ctx context.Context) (err error) {
				held[i], err = t.load(ctx, wanted.Name)
				return err
			})
			if isOutage(err) || errors.Is(err, rest.ErrUnauthorized) {
				return err
			}
			if err != nil {
				held[i].Refusal = err
			}
			return ctx.Err()
		})
	}
	return held, group.Wait()
}

func (t *target) load(ctx context.Context, name string) (publish.Held, error) {
	if !isPlainName(name) {
		return publish.Held{}, refusedName(name, errors.New("it has more than letters, digits, _ and -"))
	}
	found, err := t.catalog.LoadTable(ctx, t.identifier(name))
	switch {
	case errors.Is(err, catalog.ErrNoSuchTable):
		return publish.Held{}, nil
	case errors.Is(err, rest.ErrBadRequest):
		return publish.Held{}, refusedName(name, err)
	case errors.Is(err, rest.ErrServerError):
		// Some catalogs answer so to a name that they do not take.
		return publish.Held{}, fault.Transientf("the catalog failed on the table %q: %w", name, err).Fix("If a name is the cause, change the namespace, %s", nameRemedy)
	case err != nil:
		return publish.Held{}, fmt.Errorf("load the table from the catalog: %w", err)
	}
	held := judge(name, found.Properties(), positionOf(found))
	if otherOrg := held.Record.Org != "" && t.org != "" && held.Record.Org != t.org; held.Refusal != nil || otherOrg {
		return held, nil
	}
	t.remember(name, found)
	if !held.Disturbed {
		held.Disturbed, err = lacksManifestList(ctx, found)
	}
	return held, err
}

// lacksManifestList notices storage that was emptied or restored without the catalog.
func lacksManifestList(ctx context.Context, held *table.Table) (bool, error) {
	snapshot := held.CurrentSnapshot()
	if snapshot == nil {
		return false, nil
	}
	storage, err := held.FS(ctx)
	if err != nil {
		return false, err
	}
	// Stat would go on to look for a folder of that name, which a table bucket forbids.
	list, err := storage.Open(snapshot.ManifestList)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	// A connection is used again only if its answer was read to the end.
	_, err = io.Copy(io.Discard, list)
	return false, errors.Join(err, list.Close())
}

const nameRemedy = "leave the object out with --objects, or sync to a file whose field_names is lowercase."

func refusedName(name string, cause error) error {
	return fault.Configf("the catalog does not take the table %q: %w", name, cause).Fix("To publish the rest, %s", nameRemedy)
}

// Commit expires old snapshots, of unchanged tables too. The rows are published
// whether or not that works, so a failure is a warning, and the next publish tries again.
func (t *target) Commit(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for name, held := range t.tables {
		group.Go(func() error {
			return t.attempt(ctx, func(ctx context.Context) error {
				err := explain(expireIfDue(ctx, held, t.address.expireAfter), t.token)
				if err != nil && ctx.Err() == nil {
					t.session.Log.Warnf("%s: old snapshots or files stay in %s for now: %v", name, t.address, err)
				}
				return err
			})
		})
	}
	_ = group.Wait() // each failure has had its warning
	return nil
}
