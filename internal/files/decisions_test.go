package files

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADownloadIsCheckedAgainstItsRecord(t *testing.T) {
	const limit = 10
	for name, c := range map[string]struct {
		record
		got  digest
		want error
	}{
		"whole":                  {record{size: 3, checksum: "a"}, digest{bytes: 3, md5: "a"}, nil},
		"empty":                  {record{}, digest{}, nil},
		"short":                  {record{size: 3}, digest{bytes: 2}, errMismatch},
		"long":                   {record{size: 3}, digest{bytes: 4}, errMismatch},
		"other bytes":            {record{size: 3, checksum: "a"}, digest{bytes: 3, md5: "b"}, errMismatch},
		"no size":                {record{size: unknownSize}, digest{bytes: limit}, nil},
		"no size, too large":     {record{size: unknownSize}, digest{bytes: limit + 1}, errTooLarge},
		"external, relayed":      {record{external: true}, digest{bytes: 4}, nil},
		"external, not relayed":  {record{external: true, size: 4}, digest{}, errEmpty},
		"external, half relayed": {record{external: true, size: 4}, digest{bytes: 2}, errMismatch},
	} {
		assert.ErrorIs(t, c.check(c.got, limit), c.want, name)
	}
}

func TestKeyMaterialIsToldByName(t *testing.T) {
	for name, want := range map[string]bool{
		"TenantSecret.SecretValue": true, "DataEncryptionKey.Value": true, "Thing.PrivateKey": true,
		"Attachment.Body": false, "ContentVersion.VersionData": false, "EventLogFile.LogFile": false,
	} {
		object, field, _ := strings.Cut(name, ".")
		assert.Equal(t, want, isKeyMaterial(object, field), name)
	}
}

func TestRetriesOfAFollowerGrowFurtherApart(t *testing.T) {
	now := time.Now()
	b := backoff{}.after(now, true, time.Minute)
	assert.Equal(t, now, b.due, "the first is at the next poll")
	assert.Equal(t, b, b.after(now.Add(time.Second), true, time.Minute), "a pass for new files moves nothing")
	for _, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
		b.due = time.Time{}
		b = b.after(now, true, time.Minute)
		assert.Equal(t, now.Add(want), b.due)
	}
	assert.Equal(t, longestRetryPause, backoff{pause: longestRetryPause}.after(now, true, time.Minute).pause)
	assert.Zero(t, b.after(now, false, time.Minute))
}

func FuzzAPathStaysInItsDirectory(f *testing.F) {
	f.Add("00P8Z000000000a", "pdf")
	f.Add("00P8Z000000000aUAA", "../x")
	f.Add("../../../../../..", "txt\n")
	f.Fuzz(func(t *testing.T, id, extension string) {
		if path, err := (&source{Object: "Attachment"}).path(id, extension); err == nil {
			require.Equal(t, "attachment", filepath.Dir(path))
			require.Equal(t, 1, strings.Count(path, "."))
		}
	})
}

func FuzzAJournalNamesOnlyOurPaths(f *testing.F) {
	f.Add(`{"status":"stored","path":"attachment/00P8Z000000000aUAA.txt"}` + "\n{")
	f.Add(`{"status":"stored","path":"../crm.duckdb"}`)
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := readJournal(strings.NewReader(text))
		require.NoError(t, err)
		for _, line := range lines {
			require.True(t, filepath.IsLocal(line.Path))
		}
	})
}
