package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"source-salesforce/internal/fault"
)

var (
	lockHeld   = regexp.MustCompile(`Could not set lock on file|being used by another process`)
	lockHolder = regexp.MustCompile(`(?s)(?:lock is held in|already open in)\s+(.*?\(PID \d+\)|PID \d+)`)
	diskFull   = regexp.MustCompile(`(?i)no space left|not enough space|disk quota exceeded|file too large|failed to offload data block`)
	noAccess   = regexp.MustCompile(`(?i)permission denied|read-only file system|access is denied|not a directory`)
	notDuckDB  = regexp.MustCompile(`not a valid DuckDB database|Could not read enough bytes|Extension "[^"]*sqlite`)
)

// explain gives a failure of DuckDB or of the file system its class and remedy.
// DuckDB reports the system's errors as text only.
func explain(path string, err error) error {
	if _, classed := errors.AsType[*fault.Error](err); err == nil || classed || errors.Is(err, context.Canceled) {
		return err
	}
	cause, isDuckDB := errors.AsType[*duckdb.Error](err)
	if _, isPath := errors.AsType[*fs.PathError](err); !isDuckDB && !isPath {
		return err
	}
	text := err.Error()
	switch {
	case isDuckDB && cause.Type != duckdb.ErrorTypeIO && !isType(err, duckdb.ErrorTypeFatal, duckdb.ErrorTypeTransaction, duckdb.ErrorTypeOutOfMemory):
		return err
	case lockHeld.MatchString(text):
		held := &heldError{path, "another process"}
		if match := lockHolder.FindStringSubmatch(text); match != nil {
			held.holder = match[1]
		}
		return held
	case diskFull.MatchString(text):
		return fault.Configf("the disk is full: cannot write %s (%s)", path, diskFull.FindString(text)).
			Fix("Free some space in %s and run again; the file keeps what was committed.", filepath.Dir(path))
	case noAccess.MatchString(text):
		return fault.Configf("cannot use %s: %s", path, strings.ToLower(noAccess.FindString(text))).
			Fix("Give this user access to the file and its directory, or choose another path.")
	case notDuckDB.MatchString(text):
		return fault.Configf("%s is not a valid DuckDB file", path).Fix("Check the path; a new file is created where none exists.")
	}
	return fmt.Errorf("%s: %w", path, err)
}

func isType(err error, types ...duckdb.ErrorType) bool {
	cause, ok := errors.AsType[*duckdb.Error](err)
	for _, wanted := range types {
		if ok && cause.Type == wanted {
			return true
		}
	}
	return false
}
