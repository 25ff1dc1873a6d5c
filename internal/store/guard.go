package store

import (
	"cmp"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
)

// Attaching the database read-only does not keep a query from writing over it
// as a plain file. DuckDB can only be given a list of the paths that it may
// use, and not of those that it may not. So each statement that names a file to
// write is checked just before it runs. This guards against slips, and is no sandbox.

// outputs returns an SQL expression for each path that the statement may write to.
func (s statement) outputs() []string {
	start := s.commandStart()
	switch {
	case s.at(start, "copy", "from", "database"):
		return nil // its target is a database that an earlier statement attached
	case s.at(start, "copy"):
		return s.copyTarget(s.next(start, "to") + 1)
	case s.at(start, "export"):
		return s.stringTokens()
	case s.at(start, "attach"):
		return s.attachTarget(start + 1)
	case s.at(start, "set", "variable"):
		return nil
	case s.at(start, "set"):
		// Some settings name a file for logs or profiles.
		if value := s.next(start, "=", "to") + 1; value < len(s.tokens) && s.tokens[value].kind != stringToken {
			return append(s.stringTokens(), s.settingValue(value))
		}
		return s.stringTokens()
	case s.at(start, "pragma"), s.has("enable_logging"), s.has("enable_profiling"):
		return s.stringTokens()
	}
	return nil
}

// commandStart skips an EXPLAIN or a PREPARE, either of which can run the command after it.
func (s statement) commandStart() int {
	if s.at(0, "explain") || s.at(0, "prepare") {
		return s.next(0, "copy", "export", "attach", "set", "pragma", "select", "from", "with")
	}
	return 0
}

// copyTarget reads an expression in brackets, a string, or a name such as out.csv.
func (s statement) copyTarget(first int) []string {
	if first >= len(s.tokens) {
		return nil
	}
	end := first + 1
	switch s.tokens[first].kind {
	case stringToken:
		for end < len(s.tokens) && s.tokens[end].kind == stringToken {
			end++
		}
		return []string{s.text(first, end)}
	case symbolToken:
		return []string{s.text(first, min(s.next(first, ")")+1, len(s.tokens)))}
	}
	return []string{literal(s.dottedName(first))}
}

// dottedName returns a name of one or more parts, without its quotes.
func (s statement) dottedName(first int) string {
	var parts []string
	for i := first; i < len(s.tokens) && (i == first || s.at(i-1, ".")); i += 2 {
		part := s.tokens[i].text
		if s.tokens[i].kind == quotedNameToken {
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ".")
}

// settingValue reads a value that is no string: a bare name, or an expression.
func (s statement) settingValue(first int) string {
	if s.has("(") {
		return s.text(first, len(s.tokens))
	}
	return literal(s.dottedName(first))
}

// attachTarget reads the expression that ends at the alias or the options.
func (s statement) attachTarget(first int) []string {
	for slices.ContainsFunc([]string{"or", "replace", "if", "not", "exists", "database"}, func(word string) bool { return s.at(first, word) }) {
		first++
	}
	if first >= len(s.tokens) {
		return nil
	}
	end := s.next(first+1, "as", "(")
	for s.at(end, "(") && s.tokens[end-1].kind != stringToken && !s.at(end-1, ")") {
		end = s.next(end+1, "as", "(") // those were a function's arguments
	}
	return []string{s.text(first, end)}
}

func (s statement) stringTokens() (texts []string) {
	for _, t := range s.tokens {
		if t.kind == stringToken {
			texts = append(texts, t.text)
		}
	}
	return texts
}

// runGuarded checks a script's statements in turn, and returns what is left to
// run. It runs those before a checked one, as they may set what its path depends on.
func (s *session) runGuarded(script string) (rest string) {
	rest = script
	var pending []statement
	for _, one := range splitStatements(script) {
		if outputs := one.outputs(); len(outputs) > 0 {
			for _, earlier := range pending {
				s.exec(earlier.String())
				rest = script[one.tokens[0].start:]
			}
			pending = nil
			for _, output := range outputs {
				s.checkOutput(one, output)
			}
		}
		pending = append(pending, one)
	}
	return rest
}

// checkOutput has DuckDB work out the path, and fails if writing there would harm the database.
func (s *session) checkOutput(one statement, expression string) {
	if s.err != nil {
		return
	}
	var path, home sql.NullString
	s.one("SELECT ("+expression+"\n)::VARCHAR, current_setting('home_directory')", &path, &home)
	if s.err != nil && s.ctx.Err() == nil {
		s.err = fault.Configf("cannot tell which file %.200s names, and so that it is not the database", expression).Fix("Give the path as a string.")
	}
	if s.err != nil || path.String == "" {
		return
	}
	target := localPath(path.String, home.String)
	harms := s.isProtected(target) ||
		// DuckDB replaces a file by way of one with this prefix.
		s.isProtected(filepath.Join(filepath.Dir(target), "tmp_"+filepath.Base(target))) ||
		// OVERWRITE empties a folder, and EXPORT writes files of its own choosing there.
		one.has("overwrite") && isWithin(s.path, target) ||
		one.has("export") && s.exportWouldHit(target)
	if harms {
		s.fail(fault.Configf("the query would write to %s, and so over %s or its working files", path.String, s.path).Fix("Choose another path."))
	}
}

// localPath reads a path as DuckDB does, and follows its links.
func localPath(path, home string) string {
	for _, prefix := range []string{"duckdb:", "file://localhost/", "file:///", "file:/"} {
		if strings.HasPrefix(fold(path), prefix) {
			path = path[len(strings.TrimSuffix(prefix, "/")):]
		}
	}
	if rest, found := strings.CutPrefix(path, "~"); found {
		userHome, _ := os.UserHomeDir()
		path = cmp.Or(home, userHome) + rest
	}
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	target, err := followLinks(path)
	if err != nil {
		return path // DuckDB cannot write through a loop either
	}
	return target
}

// isProtected reports whether a path without links is the database, one of its
// working files whether or not that exists now, or a hard link to either.
func (f *file) isProtected(path string) bool {
	if sameFile(path, f.path) || sameFile(path, f.path+walSuffix) || sameFile(path, f.path+lockSuffix) {
		return true
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		for _, suffix := range append([]string{lockSuffix, spoolSuffix, idleSuffix}, logSuffixes...) {
			if stem := len(path) - len(suffix); stem > 0 && fold(path[stem:]) == suffix && sameFile(path[:stem], f.path) {
				return true
			}
		}
	}
	return false
}

// exportWouldHit reports whether a file in the folder is protected and has a name that EXPORT could choose.
func (f *file) exportWouldHit(dir string) bool {
	entries, _ := os.ReadDir(dir) // a folder that does not exist yet holds nothing
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		exported := slices.Contains([]string{".sql", ".csv", ".parquet", ".json", ".gz", ".zst"}, fold(filepath.Ext(entry.Name())))
		return exported && f.isProtected(localPath(filepath.Join(dir, entry.Name()), ""))
	})
}

func isWithin(path, dir string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if sameFile(filepath.Dir(path), dir) {
			return true
		}
	}
	return false
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
