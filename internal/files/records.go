package files

import (
	"cmp"
	"context"
	"fmt"

	"source-salesforce/internal/store"
)

// unknownSize is that of a file whose record does not tell it.
const unknownSize = -1

// record is what a row says of its content.
type record struct {
	id   string
	size int64
	// checksum is an MD5 in lowercase hex, or empty.
	checksum string
	// version changes whenever the content may have.
	version   string
	extension string
	// external is set for a file that is kept outside Salesforce, which may not relay it.
	external bool
}

// promisesContent reports that a 404 for the record is a surprise.
func (r *record) promisesContent() bool { return r.size > 0 && !r.external }

// checksumVersion starts a version that is a checksum.
const checksumVersion = "md5:"

// recordsOf returns the SQL for a source's records, or "" if its table is gone.
// A column that the table lacks counts as null.
//
// has_content is null where that is not known yet, as while a column is being filled in.
// A value that is no path has been hashed, so its content must not be kept either.
func recordsOf(w *store.Workbench, s *source) string {
	table := w.Table(s.Table)
	if table == nil || table.Column(s.Key) == nil {
		return ""
	}
	typed := func(column, sqlType string) string {
		if column == "" || table.Column(column) == nil {
			return "NULL::" + sqlType
		}
		return fmt.Sprintf("TRY_CAST(%s AS %s)", store.Ident(column), sqlType)
	}
	text := func(column string) string { return typed(column, "VARCHAR") }
	matched := func(column, pattern string) string {
		return fmt.Sprintf("nullif(regexp_extract(lower(trim(%s)), %s, 1), '')", text(column), store.Literal(pattern))
	}
	told := s.Facts
	canBeNull := s.Queried && table.Column(s.Content) != nil
	return fmt.Sprintf(`(SELECT id, deleted, size, checksum, stamp, extension, external,
			coalesce('%s' || checksum, concat('stamp:', stamp, ' size:', size)) AS version,
			CASE WHEN NOT starts_with(content, '/') THEN false
				WHEN deleted THEN NULL
				WHEN link <> '' OR %t AND coalesce(size, 0) = 0 OR %t AND content IS NULL THEN false
				WHEN content IS NOT NULL THEN true END AS has_content
		FROM (SELECT %s AS id, _deleted_at IS NOT NULL AS deleted, %s AS content, %s AS link,
				greatest(%s, %s) AS size, %s AS checksum, epoch_ms(%s) AS stamp,
				coalesce(%s, %s, %s) AS extension, coalesce(%s IN ('E', 'L'), false) AS external
			FROM %s))`,
		checksumVersion, told.Optional, canBeNull,
		text(s.Key), text(s.Content), text(told.Link),
		typed(told.Size, "BIGINT"), typed(told.LongSize, "BIGINT"), matched(told.Checksum, `^([0-9a-f]{32})$`), typed(told.Stamp, "TIMESTAMPTZ"),
		matched(told.Extension, `^\.?(`+plainExtension+`)$`), matched(told.FileName, `\.(`+plainExtension+`)$`),
		store.Literal(cmp.Or(told.UsualExtension, "bin")), text(told.Location),
		w.Name("main", s.Table))
}

// Conditions on a record r and its entry l.
const (
	// isWanted is a record whose content can be had.
	isWanted = "NOT r.deleted AND r.has_content"
	// isRetry is a version that was tried in vain.
	isRetry = "l.version = r.version AND l.status IN ('failed', 'not_found')"
)

// isFresh is a version that has not been tried, or that needs another name, or that now fits.
func isFresh(maxBytes int64) string {
	return fmt.Sprintf(`(l.version IS DISTINCT FROM r.version
		OR l.status = 'stored' AND NOT ends_with(l.path, '.' || r.extension)
		OR l.status = 'too_large' AND l.bytes <= %d)`, maxBytes)
}

func isRetryIn(round string) string {
	return fmt.Sprintf("(%s AND l.round IS DISTINCT FROM %s)", isRetry, store.Literal(round))
}

// wantedWhere returns the FROM and WHERE clauses for the wanted records that meet a condition, or "".
func wantedWhere(w *store.Workbench, s *source, condition string) string {
	records := recordsOf(w, s)
	if records == "" {
		return ""
	}
	return fmt.Sprintf("FROM %s r LEFT JOIN %s l ON l.id = r.id WHERE %s AND (%s)", records, ledgerOf(w, s), isWanted, condition)
}

// task is a file that is due.
type task struct {
	source *source
	record
	// held is its entry, whose Status is empty if it has none.
	held entry
}

// tasksAfter returns the next page of the records that meet a condition, in the order of their Ids.
func tasksAfter(w *store.Workbench, s *source, afterID, condition string) (page []task) {
	from := wantedWhere(w, s, condition)
	if from == "" {
		return nil
	}
	t := task{source: s}
	query := fmt.Sprintf(`SELECT r.id, coalesce(r.size, %d), coalesce(r.checksum, ''), r.version, r.extension, r.external, %s
		%s AND r.id > ? ORDER BY r.id LIMIT %d`, unknownSize, entrySQL, from, pageRows)
	targets := append([]any{&t.id, &t.size, &t.checksum, &t.version, &t.extension, &t.external}, t.held.targets()...)
	w.Each(query, targets, func() { page = append(page, t) }, afterID)
	return page
}

// liveRecord is a row that is not deleted.
type liveRecord struct {
	// stamp is in milliseconds.
	stamp   int64
	version string
}

// liveRecords returns those of the Ids that the table has live.
func liveRecords(ctx context.Context, db Database, s *source, ids []string) (live map[string]liveRecord, err error) {
	err = db.Work(ctx, func(w *store.Workbench) error {
		live = map[string]liveRecord{}
		if records := recordsOf(w, s); records != "" {
			var id string
			var row liveRecord
			query := fmt.Sprintf("SELECT id, coalesce(stamp, 0), version FROM %s WHERE NOT deleted AND id IN (SELECT %s)", records, store.EachText)
			w.Each(query, []any{&id, &row.stamp, &row.version}, func() { live[id] = row }, ids)
		}
		return nil
	})
	return live, err
}

// Backlog is a number of files that are due.
type Backlog struct {
	// Files and Bytes are to be downloaded. Bytes leaves out the files whose size the org does not tell.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// External files are kept outside Salesforce. Each is asked for once, and may have no content.
	External int64 `json:"external,omitempty"`
	TooLarge int64 `json:"too_large"`
}

func (b *Backlog) add(other Backlog) {
	b.Files += other.Files
	b.Bytes += other.Bytes
	b.External += other.External
	b.TooLarge += other.TooLarge
}

func (b *Backlog) total() int64 { return b.Files + b.External + b.TooLarge }

// backlogOf counts the wanted records that meet a condition.
func backlogOf(w *store.Workbench, s *source, condition string, maxBytes int64) (b Backlog) {
	if from := wantedWhere(w, s, condition); from != "" {
		w.One(fmt.Sprintf(`SELECT count(*) FILTER (fits AND NOT external), coalesce(sum(size) FILTER (fits AND NOT external), 0)::BIGINT,
				count(*) FILTER (fits AND external), count(*) FILTER (NOT fits)
			FROM (SELECT r.size, r.external, coalesce(r.size, 0) <= %d AS fits %s)`, maxBytes, from), &b.Files, &b.Bytes, &b.External, &b.TooLarge)
	}
	return b
}
