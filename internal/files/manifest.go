package files

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/store"
)

// Database is what the package needs of a *store.DB.
type Database interface {
	Work(ctx context.Context, action func(*store.Workbench) error) error
}

const manifestKey = "files"

// manifest is what the database remembers of its files, so that status and erase need no config.
type manifest struct {
	// Setting is files_path as it was written, and Folder the absolute path that it came to.
	Setting string `json:"files_path"`
	Folder  string `json:"folder"`
	// Database is where the database was at the time.
	Database string `json:"database"`
	// Incoming names the directory within Folder that holds unfinished downloads.
	// Each database has its own, and one that is made again finds its forerunner's.
	Incoming string `json:"incoming"`

	MaxBytes int64 `json:"max_file_bytes"`
	// Sources holds every field that has ever been downloaded.
	Sources []source `json:"sources"`
}

const incomingPrefix = ".incoming-"

// readManifest returns the zero manifest if files_path has never been set.
func readManifest(w *store.Workbench) (m manifest, err error) {
	text := w.Setting(manifestKey)
	if text == "" {
		return m, w.Err()
	}
	err = json.Unmarshal([]byte(text), &m)
	if err == nil && (!filepath.IsAbs(m.Folder) || !strings.HasPrefix(m.Incoming, incomingPrefix) || filepath.Base(m.Incoming) != m.Incoming) {
		err = fmt.Errorf("it names the folders %q and %q", m.Folder, m.Incoming)
	}
	if err != nil {
		return m, fault.Configf("the row %s of _sync.settings is damaged: %w", manifestKey, err).Fix("Delete that row, and sync with files_path set.")
	}
	return m, nil
}

// save writes nothing if the manifest is as it was.
func (m *manifest) save(w *store.Workbench) error {
	text, err := json.Marshal(m)
	if err == nil && string(text) != w.Setting(manifestKey) {
		w.Transaction(func() { w.SetSetting(manifestKey, string(text)) })
	}
	return err
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sameDirectory(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// locate returns where the files are, for a database that may have been moved or copied along with them.
func (m *manifest) locate(database string) string {
	if database == m.Database || filepath.IsAbs(m.Setting) && isDirectory(m.Folder) {
		return m.Folder
	}
	relative, err := filepath.Rel(filepath.Dir(m.Database), m.Folder)
	if beside := filepath.Join(filepath.Dir(database), relative); err == nil && isDirectory(beside) {
		return beside
	}
	return m.Folder
}

// placed returns the manifest under today's files_path. A relative one keeps the
// folder that it first came to, so that a run from another directory scatters no files.
func (m manifest) placed(setting, database string) (manifest, error) {
	wanted, err := filepath.Abs(setting)
	if err != nil {
		return m, err
	}
	if m.Folder == "" {
		digest := sha256.Sum256([]byte(database))
		m.Incoming = fmt.Sprintf("%s%x", incomingPrefix, digest[:6])
	} else if current := m.locate(database); setting == m.Setting && !filepath.IsAbs(setting) && isDirectory(current) {
		wanted = current
	}
	m.Setting = setting
	m.Folder = wanted
	m.Database = database
	return m, nil
}

// note adds a source, or brings its columns up to date, and returns it as it is kept.
func (m *manifest) note(described source) source {
	i := slices.IndexFunc(m.Sources, func(known source) bool { return known.is(described) })
	if i < 0 {
		described.Tagged = slices.ContainsFunc(m.Sources, func(known source) bool { return strings.EqualFold(known.Object, described.Object) })
		m.Sources = append(m.Sources, described)
		return described
	}
	// The ledger has the names as they were first spelled.
	described.Object = m.Sources[i].Object
	described.Field = m.Sources[i].Field
	described.Tagged = m.Sources[i].Tagged
	m.Sources[i] = described
	return described
}
