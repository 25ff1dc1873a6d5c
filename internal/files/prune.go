package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"source-salesforce/internal/store"
)

// Prune removes the files, and the rows of meta.files, of the records that have
// left their tables, and returns the number of those files. It needs no config and makes
// no call. Unfinished downloads go too. After a kill, the next Prune or sync does the rest.
func Prune(ctx context.Context, db Database) (removed int64, err error) {
	var m manifest
	err = db.Work(ctx, func(w *store.Workbench) (err error) {
		if m, err = readManifest(w); m.Folder != "" {
			m.Folder = m.locate(w.Path())
		}
		return err
	})
	if err != nil || m.Folder == "" {
		return 0, err
	}
	shelf, err := openShelf(ctx, db, &m)
	if err != nil {
		return 0, err
	}
	defer shelf.close()
	for _, known := range m.Sources {
		count, err := shelf.prune(ctx, &tracked{source: known, complete: true})
		removed += count
		if err != nil {
			return removed, explain(err, m.Folder)
		}
	}
	return removed, nil
}

// obsolete returns the condition for the entries l that have to go, or "" if that cannot be told.
func (s *tracked) obsolete(w *store.Workbench) string {
	records := recordsOf(w, &s.source)
	switch {
	case records == "":
		// A table that was dropped is loaded again, and its files would be fetched twice.
		return ""
	case s.unsynced && w.Table(s.Table).Column(s.Content) == nil:
		return "true"
	case s.complete:
		return fmt.Sprintf("NOT EXISTS (FROM %s r WHERE r.id = l.id AND r.has_content IS DISTINCT FROM false)", records)
	}
	return fmt.Sprintf("EXISTS (FROM %s r WHERE r.id = l.id AND NOT r.has_content)", records)
}

// prune removes each file before its entry, so that none is ever forgotten.
func (sh *shelf) prune(ctx context.Context, s *tracked) (removed int64, err error) {
	err = eachPage(ctx, sh.db, &s.source, s.obsolete, func(page []entry) error {
		for i := range page {
			if page[i].Path == "" {
				continue
			}
			if err := sh.remove(page[i].Path); err != nil {
				return err
			}
			removed++
		}
		if sh.folder != nil {
			sh.folder.syncDirectories(page)
		}
		return forget(ctx, sh.db, page)
	})
	return removed, err
}

// eachPage passes on the source's entries that meet a condition, without holding the database meanwhile.
func eachPage(ctx context.Context, db Database, s *source, condition func(*store.Workbench) string, use func([]entry) error) error {
	for afterID := ""; ; {
		var page []entry
		err := db.Work(ctx, func(w *store.Workbench) error {
			if where := condition(w); where != "" {
				page = entriesAfter(w, s, afterID, where)
			}
			return nil
		})
		if err != nil || len(page) == 0 {
			return err
		}
		afterID = page[len(page)-1].ID
		if err := use(page); err != nil || len(page) < pageRows {
			return err
		}
	}
}

func holdsAFile(*store.Workbench) string { return "l.path IS NOT NULL" }

func forget(ctx context.Context, db Database, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	return db.Work(ctx, func(w *store.Workbench) error {
		w.Transaction(func() { deleteEntries(w, entries) })
		return nil
	})
}

// closeCases ends the retries for deleted records, whose content can no longer be had. One that has an older file keeps it.
func closeCases(ctx context.Context, db Database, s *source) error {
	hopeless := func(w *store.Workbench) string {
		records := recordsOf(w, s)
		if records == "" {
			return ""
		}
		return fmt.Sprintf("l.status IN ('failed', 'not_found') AND EXISTS (FROM %s r WHERE r.id = l.id AND r.deleted)", records)
	}
	return eachPage(ctx, db, s, hopeless, func(page []entry) error {
		var kept, dropped []entry
		for _, e := range page {
			if e.Path == "" {
				dropped = append(dropped, e)
			} else {
				kept = append(kept, e.outdated())
			}
		}
		return errors.Join(forget(ctx, db, dropped), rewrite(ctx, db, kept))
	})
}

// outdated returns the entry of a file that is kept, and is fetched again when it can be.
func (e entry) outdated() entry {
	e.Status = stored
	e.Version = ""
	e.Reason = ""
	return e
}

func rewrite(ctx context.Context, db Database, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	return db.Work(ctx, func(w *store.Workbench) error {
		putEntries(w, entries)
		return nil
	})
}

// forgetLive has the live ones among these records fetched again, or all of the source's if ids is nil.
// The entry of a deleted record stays, in case its file comes back.
func forgetLive(ctx context.Context, db Database, s *source, ids []string) (forgotten int64, err error) {
	err = db.Work(ctx, func(w *store.Workbench) error {
		records := recordsOf(w, s)
		if records == "" {
			return nil
		}
		conditions := []string{s.entries(), "path IS NOT NULL", fmt.Sprintf("id IN (SELECT id FROM %s WHERE NOT deleted)", records)}
		var args []any
		if ids != nil {
			conditions = append(conditions, "id IN (SELECT "+store.EachText+")")
			args = append(args, ids)
		}
		from := fmt.Sprintf("FROM %s WHERE %s", ledgerName(w), strings.Join(conditions, " AND "))
		w.Each("SELECT count(*) "+from, []any{&forgotten}, func() {}, args...)
		if forgotten > 0 {
			w.Transaction(func() { w.Exec("DELETE "+from, args...) })
		}
		return nil
	})
	return forgotten, err
}
