package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
)

// The working files are named after the database, with these endings.
const (
	walSuffix   = ".wal"
	lockSuffix  = ".lock"
	spoolSuffix = ".spool"
	idleSuffix  = ".idle"
)

// logSuffixes has the further logs that DuckDB keeps during a checkpoint and a recovery too.
var logSuffixes = []string{walSuffix, walSuffix + ".checkpoint", walSuffix + ".recovery"}

// hasLog reports whether the file may have commits that are only in a write-ahead log.
func hasLog(path string) bool {
	return slices.ContainsFunc(logSuffixes, func(suffix string) bool {
		_, err := os.Stat(path + suffix)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// maxLinks is how many symbolic links Linux follows before it takes them for a loop.
const maxLinks = 40

// resolve returns the one name that every path to the file shares. Unless the
// file must exist, it makes the folder that will hold it.
func resolve(path string, mustExist bool) (string, error) {
	if path == "" {
		return "", fault.Configf("the path of the DuckDB file is empty").Fix("Name a file, such as salesforce.duckdb.")
	}
	if strings.HasPrefix(path, "~/") {
		return "", fault.Configf("the path %s starts with a ~ that no shell has expanded", path).Fix("Spell the folder out.")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	target, err := followLinks(absolute)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(target); {
	case !mustExist && strings.Contains(target[len(filepath.VolumeName(target)):], "?"):
		return "", fault.Configf("DuckDB cannot write to %s, as the path has a question mark", target).Fix("Choose a path without one.")
	case err == nil && !info.Mode().IsRegular():
		return "", fault.Configf("%s is not a file", path).Fix("Name a file, such as %s.", filepath.Join(path, "salesforce.duckdb"))
	case err == nil:
		return target, nil
	case !errors.Is(err, fs.ErrNotExist):
		return "", explain(path, err)
	case mustExist:
		return "", fault.Configf("the DuckDB file %s does not exist", path).Fix("Check the path, or run sync to create it.")
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return "", explain(path, err)
	}
	return target, nil
}

// followLinks returns where a write to the absolute path would land. Unlike
// filepath.EvalSymlinks, it also follows a link whose target does not exist yet.
func followLinks(path string) (string, error) {
	budget := maxLinks
	if target := followWithin(path, &budget); budget >= 0 {
		return target, nil
	}
	return "", fault.Configf("the symbolic links in %s form a loop", path).Fix("Point the link at a file, or choose another path.")
}

func followWithin(path string, budget *int) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	// Split does not clean the path. That matters, as ".." after a link leads to its target's parent.
	const separator = string(filepath.Separator)
	dir, name := filepath.Split(strings.TrimRight(path, separator))
	if dir == "" || name == "" {
		return path
	}
	dir = followWithin(dir, budget)
	link, err := os.Readlink(filepath.Join(dir, name))
	if err != nil {
		return filepath.Join(dir, name)
	}
	*budget--
	if *budget < 0 {
		return path
	}
	if !filepath.IsAbs(link) {
		link = dir + separator + link
	}
	return followWithin(link, budget)
}
