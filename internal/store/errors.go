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
	indexBlock = regexp.MustCompile(`(?i)index depends on|entries that depend on|constraint|duplicate key`)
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
		held := &heldError{path: path, holder: "another process"}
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

// failsWholeFile reports a failure for which no one table is to blame. DuckDB
// gives a failed commit one type, whether the disk or a table's constraint caused it.
func failsWholeFile(err error) bool {
	if isType(err, duckdb.ErrorTypeTransaction) {
		return !indexBlock.MatchString(err.Error())
	}
	return isType(err, duckdb.ErrorTypeIO, duckdb.ErrorTypeFatal) || isType(err, duckdb.ErrorTypeOutOfMemory) && diskFull.MatchString(err.Error())
}

// explainTableFailure names the table that could not be written and, where the
// user's indexes are in the way, those too.
func (s *session) explainTableFailure(w *Writer, err error) error {
	if _, classed := errors.AsType[*fault.Error](err); classed {
		return err
	}
	cause := fmt.Errorf("store the rows of %s in the table %s: %w", w.table.Stream, w.fullName.display(), err)
	if !indexBlock.MatchString(err.Error()) {
		return cause
	}
	var indexes []string
	var table qualifiedName
	var index string
	lookup := &session{file: s.file, ctx: s.ctx}
	lookup.each("SELECT schema_name, table_name, index_name FROM duckdb_indexes() WHERE database_name = ? ORDER BY ALL",
		[]any{&table.schema, &table.name, &index}, func() {
			if table.folded() == w.fullName.folded() || table.folded() == w.fullName.inSchemaFor("history").folded() {
				indexes = append(indexes, qualifiedName{table.schema, index}.display())
			}
		}, alias)
	if len(indexes) == 0 {
		return fault.Configf("%w", cause).Fix("Remove the constraint from the table, or drop the table to load it again.")
	}
	return fault.Configf("%w", cause).Fix("Drop the index %s; it can be created again after the next run.", strings.Join(indexes, " and the index "))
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
