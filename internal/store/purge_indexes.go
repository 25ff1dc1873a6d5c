package store

// DuckDB alters little of a table that has an index, even one that the same
// transaction has dropped. So the user's indexes are dropped ahead of a purge that
// alters columns, and made again by its rewrite. The file lists them meanwhile.

import (
	"encoding/json"
	"slices"

	"github.com/duckdb/duckdb-go/v2"
)

const indexesAsideKey = "indexes_set_aside"

type indexAside struct {
	Schema     string `json:"schema"`
	Name       string `json:"name"`
	Definition string `json:"definition"`
	Comment    string `json:"comment,omitempty"`
}

func (s *session) indexesAside() (indexes []indexAside) {
	if text := s.setting(indexesAsideKey); text != "" {
		s.fail(json.Unmarshal([]byte(text), &indexes))
	}
	return indexes
}

func (s *session) saveIndexesAside(indexes []indexAside) {
	text, err := json.Marshal(indexes)
	s.fail(err)
	s.setSetting(indexesAsideKey, string(text))
}

// SetAsideIndexes comes before a Purge that alters the places' columns.
func (w *Workbench) SetAsideIndexes(places []Place) {
	s := w.s
	var found []indexAside
	var index indexAside
	var table string
	s.each("SELECT schema_name, index_name, table_name, sql, coalesce(comment, '') FROM duckdb_indexes() WHERE database_name = ?",
		[]any{&index.Schema, &index.Name, &table, &index.Definition, &index.Comment}, func() {
			if slices.ContainsFunc(places, func(place Place) bool { return place.name == qualifiedName{index.Schema, table} }) {
				found = append(found, index)
			}
		}, alias)
	if len(found) == 0 {
		return
	}
	s.checkpointed(func() {
		for _, index := range found {
			s.execf("DROP INDEX %s", qualifiedName{index.Schema, index.Name})
		}
		s.saveIndexesAside(append(s.indexesAside(), found...))
		s.setSetting(rewriteDueKey, "indexes")
	})
}

// restoreIndexes gives up one that no longer fits its table, as when its column was dropped.
func (s *session) restoreIndexes() {
	for left := s.indexesAside(); len(left) > 0 && s.err == nil; left = left[1:] {
		index := left[0]
		s.checkpointed(func() {
			s.exec(index.Definition)
			if index.Comment != "" {
				s.execf("COMMENT ON INDEX %s IS %s", qualifiedName{index.Schema, index.Name}, literal(index.Comment))
			}
			s.saveIndexesAside(left[1:])
		})
		if isType(s.err, duckdb.ErrorTypeBinder, duckdb.ErrorTypeCatalog, duckdb.ErrorTypeConstraint, duckdb.ErrorTypeConversion) {
			s.err = nil
			s.options.Log.Warnf("The index %s no longer fits its table, which a rule on personal data has changed, and is gone. It was: %s", index.Name, index.Definition)
			s.transaction(func() { s.saveIndexesAside(left[1:]) })
		}
	}
}
