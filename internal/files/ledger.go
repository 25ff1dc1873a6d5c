package files

import (
	"fmt"
	"strings"

	"source-salesforce/internal/store"
)

// status is what came of a version of a file.
type status string

const (
	stored   status = "stored"
	tooLarge status = "too_large"
	failed   status = "failed"
	// noContent is a record that promised no content, and had none.
	noContent status = "no_content"
	// notFound is a record that promised content, and that the org did not find. It
	// was most likely deleted a moment before, so it is no failure, but it is asked for again.
	notFound status = "not_found"
)

// entry is a row of the ledger. Empty text is stored as null.
type entry struct {
	Object string `json:"object"`
	Field  string `json:"field"`
	ID     string `json:"id"`
	Status status `json:"status"`
	// Version is that of the content that Status speaks of.
	Version string `json:"version"`
	// Path, Bytes and SHA256 describe the file that we hold, which after a failure is an
	// older version. For a file that is too large, Bytes is the least that it has.
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	Reason string `json:"-"`
	// Round is the one in which it was last tried. No round tries a failure twice.
	Round string `json:"-"`
}

const (
	featureName = "files"
	ledgerTable = "files"
)

var ledgerColumns = []store.OwnColumn{
	{Name: "object", Type: "VARCHAR"}, {Name: "field", Type: "VARCHAR"}, {Name: "id", Type: "VARCHAR"},
	{Name: "status", Type: "VARCHAR"}, {Name: "version", Type: "VARCHAR"}, {Name: "path", Type: "VARCHAR"},
	{Name: "bytes", Type: "BIGINT"}, {Name: "sha256", Type: "VARCHAR"}, {Name: "reason", Type: "VARCHAR"}, {Name: "round", Type: "VARCHAR"},
}

var companions = []store.Companion{
	{Kind: store.CompanionTable, Schema: store.ReservedPrefix, Name: ledgerTable, Columns: ledgerColumns},
	{
		Kind: store.CompanionView, Schema: "meta", Name: "files", Comment: "The downloaded contents of files",
		Columns: []store.OwnColumn{
			{Name: "path", Comment: "Relative to files_path"},
			{Name: "status", Comment: "stored, too_large or failed"},
		},
		Query: `SELECT object, id, path, bytes, sha256, CASE WHEN status = 'not_found' THEN 'stored' ELSE status END AS status, field, reason
			FROM _sync.files WHERE path IS NOT NULL OR status IN ('too_large', 'failed')`,
	},
}

// keepLedger makes the ledger and meta.files where they are missing.
func keepLedger(w *store.Workbench) error {
	if clashes := w.Keep(featureName, companions).Clashes; len(clashes) > 0 {
		return clashes[0].Err
	}
	return nil
}

func ledgerName(w *store.Workbench) string { return w.Name(store.ReservedPrefix, ledgerTable) }

// ledgerOf returns the SQL for a source's entries, which are none in a database without a ledger.
func ledgerOf(w *store.Workbench, s *source) string {
	if w.HasCompanion(store.ReservedPrefix, ledgerTable) {
		return fmt.Sprintf("(SELECT * FROM %s WHERE %s)", ledgerName(w), s.entries())
	}
	var columns []string
	for _, column := range ledgerColumns {
		columns = append(columns, fmt.Sprintf("NULL::%s AS %s", column.Type, column.Name))
	}
	return "(SELECT " + strings.Join(columns, ", ") + " WHERE false)"
}

// entries is the condition that picks the source's rows of the ledger.
func (s *source) entries() string {
	return fmt.Sprintf("object = %s AND field = %s", store.Literal(s.Object), store.Literal(s.Field))
}

// entrySQL selects what entry.targets scans, from a ledger that is called l.
const entrySQL = `coalesce(l.status, ''), coalesce(l.version, ''), coalesce(l.path, ''), coalesce(l.bytes, 0), coalesce(l.sha256, ''), coalesce(l.reason, '')`

func (e *entry) targets() []any {
	return []any{&e.Status, &e.Version, &e.Path, &e.Bytes, &e.SHA256, &e.Reason}
}

// pageRows is how many entries or records are in memory at once.
const pageRows = 5000

// entriesAfter returns the next page of the source's entries that meet a condition, in the order of their Ids.
func entriesAfter(w *store.Workbench, s *source, afterID, condition string) (page []entry) {
	found := entry{Object: s.Object, Field: s.Field}
	query := fmt.Sprintf("SELECT l.id, %s FROM %s l WHERE l.id > ? AND (%s) ORDER BY l.id LIMIT %d", entrySQL, ledgerOf(w, s), condition, pageRows)
	w.Each(query, append([]any{&found.ID}, found.targets()...), func() { page = append(page, found) }, afterID)
	return page
}

func column[T any](entries []entry, value func(*entry) T) []T {
	values := make([]T, len(entries))
	for i := range entries {
		values[i] = value(&entries[i])
	}
	return values
}

func keysOf(entries []entry) []any {
	return []any{
		column(entries, func(e *entry) string { return e.Object }),
		column(entries, func(e *entry) string { return e.Field }),
		column(entries, func(e *entry) string { return e.ID }),
	}
}

// deleteEntries runs within the caller's transaction.
func deleteEntries(w *store.Workbench, entries []entry) {
	w.Exec(fmt.Sprintf("DELETE FROM %s WHERE (object, field, id) IN (SELECT %s, %[2]s, %[2]s)", ledgerName(w), store.EachText), keysOf(entries)...)
}

// putEntries replaces entries, of which no two are for the same file.
func putEntries(w *store.Workbench, entries []entry) {
	values := append(keysOf(entries),
		column(entries, func(e *entry) string { return string(e.Status) }),
		column(entries, func(e *entry) string { return e.Version }),
		column(entries, func(e *entry) string { return e.Path }),
		column(entries, func(e *entry) int64 { return e.Bytes }),
		column(entries, func(e *entry) string { return e.SHA256 }),
		column(entries, func(e *entry) string { return strings.ToValidUTF8(e.Reason, "?") }),
		column(entries, func(e *entry) string { return e.Round }),
	)
	insert := fmt.Sprintf(`INSERT INTO %s (object, field, id, status, version, path, bytes, sha256, reason, round)
		SELECT object, field, id, status, nullif(version, ''), nullif(path, ''), CASE WHEN path <> '' OR status = 'too_large' THEN bytes END,
			nullif(sha256, ''), nullif(reason, ''), nullif(round, '')
		FROM (SELECT %s, %[2]s, %[2]s, %[2]s, %[2]s, %[2]s, unnest(?::BIGINT[]), %[2]s, %[2]s, %[2]s)
			AS given(object, field, id, status, version, path, bytes, sha256, reason, round)`, ledgerName(w), store.EachText)
	w.Transaction(func() {
		deleteEntries(w, entries)
		w.Exec(insert, values...)
	})
}
