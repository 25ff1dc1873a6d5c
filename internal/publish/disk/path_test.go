package disk

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPathsAreReadAsPeopleTypeThem(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	here, err := filepath.Abs(".")
	require.NoError(t, err)
	for text, wanted := range map[string]string{
		"out": here + "/out", "./out/": here + "/out", ".": here, "my files/a:b": here + "/my files/a:b",
		"~": "/home/me", "~/out": "/home/me/out", "/a/../b//c/": "/b/c", "///data/out": "/data/out", "file:///data/out": "/data/out",
	} {
		path, err := ParsePath("csv:"+text, "csv:DIR")
		require.NoError(t, err, text)
		require.Equal(t, wanted, path)
	}
	for text, cause := range map[string]string{
		"": "names no path", "\tout": "a space", "~other/out": "no shell has expanded",
		"//out": "a URL", "gs://bucket/out": "a URL", "https://me:hunter2@host/out": "a URL",
	} {
		_, err := ParsePath("csv:"+text, "csv:DIR")
		require.ErrorContains(t, err, cause, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
