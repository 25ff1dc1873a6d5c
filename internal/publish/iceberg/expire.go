//go:build iceberg

package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
)

// expiriesPerPeriod limits how often a busy table's files are listed: with an
// expire_after of a day, once an hour.
const expiriesPerPeriod = 24

// metadataLogLength is how many earlier metadata files a table keeps.
const metadataLogLength = 10

// expiryDue reports whether a commit has passed the cutoff since the last expiry.
// Only a commit replaces a snapshot, and a killed run's files are older than the
// commit that finishes its work, so a table without one has nothing to remove.
func expiryDue(commits []time.Time, lastCutoff, cutoff time.Time, expireAfter time.Duration) bool {
	if cutoff.Sub(lastCutoff) < expireAfter/expiriesPerPeriod {
		return false
	}
	return slices.ContainsFunc(commits, func(at time.Time) bool { return at.After(lastCutoff) && !at.After(cutoff) })
}

// snapshotsToKeep counts the commits after the cutoff, and the one that was
// current at it. A query may have begun on that one, however old it is.
func snapshotsToKeep(commits []time.Time, cutoff time.Time) int {
	keep := 1
	for _, at := range commits {
		if at.After(cutoff) {
			keep++
		}
	}
	return keep
}

func commitTimes(held *table.Table) []time.Time {
	var commits []time.Time
	for _, snapshot := range held.Metadata().Snapshots() {
		commits = append(commits, time.UnixMilli(snapshot.TimestampMs))
	}
	return commits
}

// keepsAllFiles reports whether the table's owner has told every engine to remove none of its files.
func keepsAllFiles(held *table.Table) bool { return !held.Properties().GetBool("gc.enabled", true) }

// expireIfDue calls expire when it has something to do.
func expireIfDue(ctx context.Context, held *table.Table, expireAfter time.Duration) error {
	cutoff := time.Now().Add(-expireAfter)
	due := expiryDue(commitTimes(held), timeProperty(held, expiredProperty), cutoff, expireAfter)
	if !due || keepsAllFiles(held) {
		return nil
	}
	// The files of a commit that came after the table was loaded would look unused.
	if err := held.Refresh(ctx); err != nil {
		return fmt.Errorf("load the table from the catalog: %w", err)
	}
	return expire(ctx, held, cutoff)
}

// expire removes the snapshots that had been replaced by the cutoff, and then the
// older files that no snapshot needs. With a cutoff of now, only the current rows
// stay in storage. The cutoff is stored last, so that a killed expiry is repeated.
func expire(ctx context.Context, held *table.Table, cutoff time.Time) error {
	transaction := held.NewTransaction()
	// The library's own removal would also take files that a user added from elsewhere.
	err := transaction.ExpireSnapshots(
		table.WithOlderThan(time.Since(cutoff)),
		table.WithRetainLast(snapshotsToKeep(commitTimes(held), cutoff)),
		table.WithPostCommit(false))
	if err == nil {
		held, err = transaction.Commit(ctx)
	}
	if err != nil {
		return fmt.Errorf("expire snapshots: %w", err)
	}
	if err := removeOrphans(ctx, held, cutoff); err != nil {
		return fmt.Errorf("remove unused files: %w", err)
	}
	transaction = held.NewTransaction()
	if err := transaction.SetProperties(iceberg.Properties{expiredProperty: timeText(cutoff)}); err != nil {
		return err
	}
	_, err = transaction.Commit(ctx)
	return err
}

func removeOrphans(ctx context.Context, held *table.Table, cutoff time.Time) error {
	storage, err := held.FS(ctx)
	if err != nil {
		return err
	}
	location := strings.TrimSuffix(held.Location(), "/")
	_, err = held.DeleteOrphanFiles(ctx,
		table.WithFilesOlderThan(time.Since(cutoff)),
		table.WithDeleteFunc(func(path string) error {
			own, err := isOwnFile(storage, held, location, path)
			if own {
				err = storage.Remove(path)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}))
	return err
}

// removeOldMetadata removes the metadata files that a commit has pushed out of the
// table's log. Each lists every snapshot, so a follower's would grow with the square
// of its commits until they expired. The library's own removal prints a warning where
// the catalog was quicker. A file that stays is left to the next expiry.
func removeOldMetadata(ctx context.Context, before, after *table.Table) {
	storage, err := after.FS(ctx)
	if err != nil || keepsAllFiles(after) {
		return
	}
	logged := map[string]bool{after.MetadataLocation(): true}
	for entry := range after.Metadata().PreviousFiles() {
		logged[entry.MetadataFile] = true
	}
	for entry := range before.Metadata().PreviousFiles() {
		if !logged[entry.MetadataFile] {
			_ = storage.Remove(entry.MetadataFile)
		}
	}
}

// isOwnFile tells the table's files from others in its folder. A catalog may give
// a new table the folder of one that was renamed, or dropped to be registered again.
func isOwnFile(storage icebergio.IO, held *table.Table, location, path string) (bool, error) {
	if strings.HasPrefix(path, dataPrefix(held)) {
		return true, nil
	}
	withTimes, ok := storage.(icebergio.StatIO)
	created := timeProperty(held, createdProperty)
	if !ok || created.IsZero() || !strings.HasPrefix(path, location+"/metadata/") && !strings.HasPrefix(path, location+"/data/") {
		return false, nil
	}
	info, err := withTimes.Stat(path)
	if err != nil {
		return false, err
	}
	// S3 keeps whole seconds.
	return !info.ModTime().Before(created.Truncate(time.Second)), nil
}
