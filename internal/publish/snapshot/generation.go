package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish/disk"
	"source-salesforce/internal/store"
)

// A generation's folder has these beside its file.
const (
	// manifestFile spares a publish opening a generation that nobody has written to.
	manifestFile = "manifest.json"
	// carriedFile has the stamp that the generation had when its successor took over what it held.
	carriedFile = "carried"
	// strayLogFile is a log that was found beside the link.
	strayLogFile = "stray-log"
)

const logSuffix = ".wal"

// parts are the endings of a DuckDB file and its logs.
var parts = []string{"", logSuffix, logSuffix + ".checkpoint", logSuffix + ".recovery"}

// generation is the path of one snapshot's real file.
type generation string

func (g generation) dir() string { return filepath.Dir(string(g)) }

func (g generation) beside(name string) string { return filepath.Join(g.dir(), name) }

// stamp moves whenever a client writes to the file or a log.
func (g generation) stamp() (stamp string) {
	for _, part := range parts {
		if info, err := os.Stat(string(g) + part); err == nil {
			stamp += fmt.Sprintf("%s %d %d;", part, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp
}

// manifest describes a generation as it was published.
type manifest struct {
	Stamp    string                 `json:"stamp"`
	Contents store.SnapshotContents `json:"contents"`
}

// manifest is zero if it is missing or damaged.
func (g generation) manifest() (m manifest) {
	text, err := os.ReadFile(g.beside(manifestFile))
	if err != nil || json.Unmarshal(text, &m) != nil {
		return manifest{}
	}
	return m
}

func (g generation) saveManifest(m manifest) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return os.WriteFile(g.beside(manifestFile), text, 0o666)
}

func (g generation) noteCarried(stamp string) error {
	if err := os.WriteFile(g.beside(carriedFile), []byte(stamp), 0o666); err != nil {
		return err
	}
	return disk.Sync(g.beside(carriedFile))
}

// isDraft holds for a generation that was never published.
func (g generation) isDraft() bool {
	return !exists(g.beside(manifestFile)) && !exists(g.beside(carriedFile))
}

// isDispensable holds if the stamp shows that nothing of the user's is only here.
func (g generation) isDispensable() bool {
	carried, _ := os.ReadFile(g.beside(carriedFile)) // without it, the manifest decides
	published, now := g.manifest(), g.stamp()
	return now == string(carried) || now == published.Stamp && len(published.Contents.Foreign) == 0
}

// copyTo copies the file with its logs, and returns the stamp of what it copied.
// A client may have the file open for writing, so a copy counts only if that stood still.
func (g generation) copyTo(ctx context.Context, to generation) (stamp string, err error) {
	const attempts = 5
	for range attempts {
		stamp = g.stamp()
		err = nil
		for _, part := range parts {
			err = errors.Join(err, copyPart(string(to)+part, string(g)+part))
		}
		if err != nil || ctx.Err() != nil || g.stamp() == stamp {
			return stamp, errors.Join(err, ctx.Err())
		}
	}
	return "", fault.Transientf("a client keeps writing to the snapshot, so what it holds cannot be carried over").
		Fix("Open the snapshot read-only there, and run again.")
}

// copyPart leaves nothing at to if there is nothing at from.
func copyPart(to, from string) error {
	_ = os.Remove(to) // WriteFile reports one that stays
	file, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return disk.WriteFile(to, file)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
