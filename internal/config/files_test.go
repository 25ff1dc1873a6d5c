package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFilesPathAsPeopleTypeIt(t *testing.T) {
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	for text, want := range map[string]string{
		`"files/"`: "files", `" ./a/../files "`: "files", `"file:///data/files"`: "/data/files", `"~/files"`: filepath.Join(home, "files"), `""`: "",
	} {
		source, _, err := load(t, ForLocal, login, `"files_path":`+text)
		require.NoError(t, err, text)
		assert.Equal(t, want, source.FilesPath, text)
	}
	for text, want := range map[string]string{
		`"s3://me:hidden-password@bucket"`: "is a URL", `"~ann/files"`: "no shell has expanded", `"$HOME/files"`: "no shell has expanded",
		`true`: "wrong type", `["files"]`: "wrong type", `"a\u0000b"`: "cannot be",
	} {
		_, _, err := load(t, ForLocal, login, `"files_path":`+text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hidden-password")
		assert.Empty(t, clean(t, login, `"files_path":`+text).FilesPath, "no protocol command uses it")
	}
}

func TestMaxFileBytesAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]int64{
		`1`: 1, `10000000000`: 1e10, `1e9`: 1e9, `"1,000,000"`: 1e6, `"500MB"`: 5e8, `"1.5 gb"`: 15e8, `"2GiB"`: 2 << 30, `1e30`: largestByteCount,
	} {
		source, _, err := load(t, ForLocal, login, `"max_file_bytes":`+text)
		require.NoError(t, err, text)
		assert.Equal(t, want, source.MaxFileBytes, text)
	}
	for _, text := range []string{`0`, `-1`, `1.5`, `"NaN"`, `"large"`, `"1,5 GB"`} {
		_, _, err := load(t, ForLocal, login, `"max_file_bytes":`+text)
		assert.ErrorContains(t, err, "max_file_bytes cannot be", text)
	}
}
