//go:build iceberg

package iceberg

import (
	"context"
	"fmt"
	"slices"
	"time"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"source-salesforce/internal/cancellable"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

// purge is update that leaves only the new rows in storage. It starts a new history,
// since a manifest that lists a file as deleted still has the bounds of its values.
// The purge's number is stored last, so that a killed one is repeated.
func (t *target) purge(ctx context.Context, held *table.Table, change *publish.Change) (*table.Table, error) {
	unfinished := *change
	unfinished.Record.Purge = change.Held.Record.Purge
	held, err := t.replaceFiles(ctx, held, &unfinished, nil, true)
	if err != nil {
		return nil, err
	}
	if held, err = keepOnlyCurrent(ctx, held); err != nil {
		return nil, fmt.Errorf("its rows are published, but earlier snapshots still have what was erased or scrubbed: %w", err)
	}
	transaction, err := begin(held, t.catalog, false)
	if err == nil {
		err = setRecord(transaction, change)
	}
	if err != nil {
		return nil, err
	}
	return commit(ctx, transaction, t.catalog)
}

// keepOnlyCurrent removes every other snapshot, and the files that only those needed.
func keepOnlyCurrent(ctx context.Context, held *table.Table) (*table.Table, error) {
	if keepsAllFiles(held) {
		return nil, fault.Configf("the table's property gc.enabled is false").Fix("Set it to true, and publish again.")
	}
	if err := awaitClocks(ctx, held); err != nil {
		return nil, err
	}
	cutoff := time.Now()
	transaction := held.NewTransaction()
	err := transaction.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1), table.WithPostCommit(false))
	if err == nil {
		held, err = transaction.Commit(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("expire snapshots: %w", err)
	}
	if err := removeOrphans(ctx, held, cutoff); err != nil {
		return nil, fmt.Errorf("remove unused files: %w", err)
	}
	for name, ref := range held.Metadata().Refs() {
		if ref.SnapshotID != positionOf(held).Snapshot {
			return nil, fault.Configf("the tag or branch %s keeps one", name).Fix("Drop it, and publish again.")
		}
	}
	return held, nil
}

// awaitClocks returns once this machine's clock has passed every snapshot and file of the
// table. The library judges those by their age, and the storage's clock may be ahead.
func awaitClocks(ctx context.Context, held *table.Table) error {
	const longestWait = time.Minute
	storage, err := held.FS(ctx)
	if err != nil {
		return err
	}
	times := append(commitTimes(held), time.Now())
	if withTimes, ok := storage.(icebergio.StatIO); ok && held.CurrentSnapshot() != nil {
		newest, err := withTimes.Stat(held.CurrentSnapshot().ManifestList)
		if err != nil {
			return err
		}
		times = append(times, newest.ModTime())
	}
	wait := time.Until(slices.MaxFunc(times, time.Time.Compare)) + time.Millisecond
	if wait > longestWait {
		return fault.Transientf("the table was written %s from now, by this machine's clock", wait.Round(time.Second)).Fix("Set the clocks right, and publish again.")
	}
	return cancellable.Sleep(ctx, wait)
}
