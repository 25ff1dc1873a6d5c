package destination

import (
	"context"
	"slices"

	"source-salesforce/internal/store"
)

// applyNewKeys leaves one row for each key in the tables that were last filled
// without that key: by append, by overwrite, or under another one. A merge would
// do that only for the keys that arrive again.
func (r *run) applyNewKeys(ctx context.Context) error {
	for _, s := range r.streams {
		if len(s.key) == 0 || s.refused() || s.load.Replace || slices.Equal(s.saved.Key, s.load.Key) {
			continue
		}
		removed, err := s.writer.Deduplicate(ctx, s.nestedColumns())
		if err != nil {
			return err
		}
		if removed > 0 {
			r.log.Infof("%s: removed %d rows that a newer row of the same primary key supersedes", s, removed)
		}
		s.saved.Key = s.load.Key
	}
	return r.save(ctx)
}

// nestedColumns lists the columns of nested keys and cursors, which other modes do not fill.
func (s *stream) nestedColumns() (nested []store.NestedColumn) {
	for _, f := range s.fields {
		if parent := s.find(f.path[:1]); len(f.path) > 1 && parent >= 0 {
			nested = append(nested, store.NestedColumn{Name: f.Name, Parent: s.fields[parent].Name, Path: f.path[1:]})
		}
	}
	return nested
}
