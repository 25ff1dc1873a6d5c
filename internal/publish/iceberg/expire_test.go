//go:build iceberg

package iceberg

import (
	"slices"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
)

func hours(offsets ...float64) (times []time.Time) {
	for _, offset := range offsets {
		times = append(times, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(offset*float64(time.Hour))))
	}
	return times
}

func TestExpiryIsDueOnceACommitPassesTheCutoff(t *testing.T) {
	for _, test := range []struct {
		name         string
		commits      []time.Time
		last, cutoff float64
		due          bool
		keep         int
	}{
		{"no snapshot", nil, 0, 10, false, 1},
		{"all commits are young", hours(11, 12), 0, 10, false, 3},
		{"a commit has passed", hours(1, 9, 11), 0, 10, true, 2},
		{"an old snapshot was replaced just now", hours(-100, 33), 0, 10, false, 2},
		{"nothing since the last expiry", hours(1), 2, 100, false, 1},
		{"the last expiry was minutes ago", hours(9.7, 11), 9.5, 10, false, 2},
		{"expire_after has grown", hours(1, 5), 8, 3, false, 2},
	} {
		cutoff := hours(test.cutoff)[0]
		assert.Equal(t, test.due, expiryDue(test.commits, hours(test.last)[0], cutoff, 24*time.Hour), test.name)
		assert.Equal(t, test.keep, snapshotsToKeep(test.commits, cutoff), test.name)
	}
}

func TestAFollowersTableStopsGrowing(t *testing.T) {
	tr := newTrial(t)
	var sizes []int
	for cycle := range 7 {
		tr.file.Upsert(account, publishtest.Numbered(0, 10, publishtest.ID(cycle))...)
		tr.publish("expire_after=0s")
		sizes = append(sizes, len(tr.stored("account", "")))
	}

	assert.Len(t, tr.load("account").Metadata().Snapshots(), 1)
	assert.Equal(t, tr.current("account"), tr.stored("account", ".parquet"))
	assert.Equal(t, sizes[5], sizes[6], "files after each cycle: %v", sizes)
	assert.Len(t, tr.Read("account"), 10)
}

func TestMetadataStaysBoundedBetweenExpiries(t *testing.T) {
	tr := newTrial(t)
	for cycle := range metadataLogLength + 3 {
		tr.file.Upsert(account, publishtest.Numbered(0, 10, publishtest.ID(cycle))...)
		_, err := tr.run(tr.Address().(address), publish.Options{})
		require.NoError(t, err)
	}

	assert.Len(t, tr.stored("account", ".metadata.json"), metadataLogLength+1)
	manifests, err := tr.load("account").CurrentSnapshot().Manifests(tr.storage("account"))
	require.NoError(t, err)
	assert.LessOrEqual(t, len(manifests), 2)
}

func TestExpirySparesACommitThatCameAfterTheTableWasLoaded(t *testing.T) {
	tr := newTrial(t)
	tr.file.Upsert(account, publishtest.Numbered(0, 10, "first")...)
	tr.publish("")
	stale := tr.load("account")
	tr.file.Upsert(account, publishtest.Numbered(5, 12, "second")...)
	tr.publish("")

	require.NoError(t, expireIfDue(tr.ctx, stale, 0))
	assert.Len(t, tr.Read("account"), 12)
}

func TestAnUnchangedTableLosesItsOldSnapshotsAndOrphans(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	held := tr.load("account")
	orphans := []string{dataPrefix(held) + "killed.parquet", held.Location() + "/metadata/" + uuid.NewString() + "-m0.avro"}
	for _, path := range orphans {
		require.NoError(t, tr.storage("account").WriteFile(path, []byte("x")))
	}
	tr.publish("")
	require.Len(t, tr.load("account").Metadata().Snapshots(), 2)
	require.Subset(t, tr.stored("account", ""), orphans)

	assert.Equal(t, publish.Unchanged, tr.publish("expire_after=0s").Result)
	assert.Len(t, tr.load("account").Metadata().Snapshots(), 1)
	assert.Zero(t, shared(tr.stored("account", ""), orphans))
	assert.Equal(t, tr.current("account"), tr.stored("account", ".parquet"))

	revision := tr.Revision("account")
	tr.publish("expire_after=0s")
	assert.Equal(t, revision, tr.Revision("account"))
}

func TestTheSnapshotThatWasCurrentAtTheCutoffStays(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	second := tr.current("account")
	cutoff := time.Now()
	tr.file.Upsert(account, publishtest.Numbered(0, 1, "third")...)
	tr.publish("")

	require.NoError(t, expire(tr.ctx, tr.load("account"), cutoff))
	assert.Len(t, tr.load("account").Metadata().Snapshots(), 2)
	assert.ElementsMatch(t, slices.Concat(second, tr.current("account")), tr.stored("account", ".parquet"))
}

func TestATaggedSnapshotKeepsItsFiles(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	tagged := tr.current("account")
	tr.python("tag", "account")
	tr.file.Upsert(account, publishtest.Numbered(0, 1, "third")...)
	tr.publish("expire_after=0s")

	assert.ElementsMatch(t, slices.Concat(tagged, tr.current("account")), tr.stored("account", ".parquet"))
}

// The test server stores no such files, so the rule is asked directly.
func TestFilesOutsideDataAndMetadataAreNotOurs(t *testing.T) {
	tr := newTrial(t)
	tr.withTables(1)
	tr.publish("")
	held := tr.load("table0")

	for _, path := range []string{"/notes/mine.txt", "/inner/data/theirs.parquet", "2/data/theirs.parquet"} {
		own, err := isOwnFile(tr.storage("table0"), held, held.Location(), held.Location()+path)
		require.NoError(t, err)
		assert.False(t, own, path)
	}
}

func TestFilesFromBeforeTheTableStay(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	held := tr.load("account")
	earlier := held.Location() + "/data/of-a-renamed-table.parquet"
	require.NoError(t, tr.storage("account").WriteFile(earlier, []byte("x")))
	transaction := held.NewTransaction()
	require.NoError(t, transaction.SetProperties(iceberg.Properties{createdProperty: timeText(time.Now().Add(time.Minute))}))
	_, err := transaction.Commit(tr.ctx)
	require.NoError(t, err)
	tr.publish("expire_after=0s")

	assert.ElementsMatch(t, append(tr.current("account"), earlier), tr.stored("account", ".parquet"))
}
