//go:build unix

package store

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

func TestLinkToAMissingFileStaysALink(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("a/b", 0o700))
	for link, target := range map[string]string{
		"direct": "one.duckdb", "chain": "a/next", "a/next": "new/two.duckdb", "down": "a/b", "a/b/up": "../three.duckdb", "folder": "a/made",
	} {
		require.NoError(t, os.Symlink(target, link))
	}
	for path, made := range map[string]string{
		"direct": "one.duckdb", "chain": "a/new/two.duckdb", "down/up": "a/three.duckdb", "folder/four.duckdb": "a/made/four.duckdb",
	} {
		require.NoError(t, Probe(t.Context(), path, Options{}))
		assert.NoFileExists(t, made)
		db := open(t, path, Options{})
		assert.FileExists(t, made+lockSuffix, "every path to the file shares one lock")
		require.NoError(t, db.Close())
		assert.True(t, sameFile(path, made), path)
	}
	_, err := os.Readlink("direct")
	assert.NoError(t, err)
}

func TestLoopOfLinksIsRefused(t *testing.T) {
	path := tempPath(t)
	require.NoError(t, os.Symlink(path, path))
	_, err := Open(t.Context(), path, Options{})
	assert.ErrorContains(t, err, "form a loop")
	assert.Equal(t, fault.Config, fault.KindOf(err))
}
