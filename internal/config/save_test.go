package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/logs"
)

func TestSaveChangesOnlyTheToken(t *testing.T) {
	for before, after := range map[os.FileMode]os.FileMode{0o644: 0o600, 0o640: 0o640} {
		path := writeConfig(t, `{"z":12345678901234567890.10,"Refresh_Token":"old","client_id":"a<b"}`)
		require.NoError(t, os.Chmod(path, before))
		link := filepath.Join(t.TempDir(), "link.json")
		require.NoError(t, os.Symlink(path, link))
		source, err := Load(link, ForLocal, logs.Logger{})
		require.NoError(t, err)

		source.Credentials.RefreshToken = "new"
		require.NoError(t, source.File.WithRefreshToken(source.Credentials).Save())

		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "{\n  \"z\": 12345678901234567890.10,\n  \"Refresh_Token\": \"new\",\n  \"client_id\": \"a<b\"\n}\n", string(text))
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, after, info.Mode().Perm())
		files, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Len(t, files, 1)
	}
}

func TestOverwriteLeavesValidJSON(t *testing.T) {
	const old = `{"a":"medium"}`
	for _, text := range []string{`{}`, `{"a":"much longer than before"}`} {
		path := writeConfig(t, old)
		require.NoError(t, overwrite(path, []byte(text), int64(len(old)), 0o600))
		saved, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.JSONEq(t, text, string(saved))
	}
}
