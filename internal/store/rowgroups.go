package store

import (
	"fmt"
	"strings"
)

const (
	// stepBytes is about how many bytes of stored rows one transaction copies.
	stepBytes = 24 << 20
	// A row group is sparse once one in sparseShare of its rows is dead.
	sparseShare = 3
	// A row group is tiny below both of these, and a table may have maxTinyGroups.
	tinyRows      = rowGroupRows / 4
	tinyBytes     = stepBytes / 6
	maxTinyGroups = 4
	// maxTinyBlocks, of 256 kB each, is more than a tiny group can take on disk. A larger one need not be measured.
	maxTinyBlocks = 2 * tinyBytes / (256 << 10)
)

// rowRange is count consecutive rowids of a table, dead rows included.
type rowRange struct {
	table        qualifiedName
	first, count int64
	// bytes is the uncompressed size of the live rows, once that has been measured.
	bytes int64
}

func (r rowRange) condition() string {
	return fmt.Sprintf("rowid BETWEEN %d AND %d", r.first, r.first+r.count-1)
}

// split cuts the range into parts of about stepBytes at most.
func (r rowRange) split() []rowRange {
	count := min(r.bytes/stepBytes+1, r.count)
	parts := make([]rowRange, count)
	for i := range count {
		start, end := r.count*i/count, r.count*(i+1)/count
		parts[i] = rowRange{table: r.table, first: r.first + start, count: end - start, bytes: r.bytes / count}
	}
	return parts
}

type rowGroup struct {
	rowRange
	live, blocks int64
}

func (g rowGroup) isSparse() bool  { return (g.count-g.live)*sparseShare >= g.count }
func (g rowGroup) mayBeTiny() bool { return g.live < tinyRows && g.blocks <= maxTinyBlocks }

// rowGroups returns the table's row groups in order. The file has just been checkpointed.
func (s *session) rowGroups(p qualifiedName) (groups []rowGroup) {
	next := rowGroup{rowRange: rowRange{table: p}}
	s.each(fmt.Sprintf(`SELECT coalesce(sum(count) FILTER (column_path = '[0]'), 0)::BIGINT, (count(DISTINCT block_id) + coalesce(sum(len(additional_block_ids)), 0))::BIGINT
		FROM pragma_storage_info(%s) GROUP BY row_group_id ORDER BY row_group_id`, literal(p.String())),
		[]any{&next.count, &next.blocks}, func() {
			if next.count > 0 {
				groups = append(groups, next)
				next.first += next.count
			}
		})
	for i := range groups {
		s.one(fmt.Sprintf("SELECT count(*) FROM %s WHERE %s", p, groups[i].condition()), &groups[i].live)
	}
	return groups
}

// rangesToMove returns, in order, the sparse row groups, and the tiny ones if there are too many.
func (s *session) rangesToMove(p qualifiedName) (ranges []rowRange) {
	groups := s.rowGroups(p)
	candidates := 0
	for _, g := range groups {
		if g.mayBeTiny() {
			candidates++
		}
	}
	tiny := make([]bool, len(groups))
	tinyCount := 0
	for i := range groups {
		g := &groups[i]
		candidate := candidates > maxTinyGroups && g.mayBeTiny()
		if candidate || g.isSparse() {
			s.one(fmt.Sprintf("SELECT coalesce(sum(%s), 0)::BIGINT FROM %s o WHERE %s", rowSize(s.table(p)), p, g.condition()), &g.bytes)
		}
		if candidate && g.bytes < tinyBytes {
			tiny[i] = true
			tinyCount++
		}
	}
	for i, g := range groups {
		if g.isSparse() || tiny[i] && tinyCount > maxTinyGroups {
			ranges = append(ranges, g.split()...)
		}
	}
	return ranges
}

// rowSize is the expression for about how many bytes the table's row o takes uncompressed.
func rowSize(table *shape) string {
	const fixedBytes = 8
	sizes := []string{fmt.Sprintf("%d::BIGINT", fixedBytes*len(table.columns))}
	for _, column := range table.columns {
		if column.sqlType == varchar || column.sqlType == jsonType {
			sizes = append(sizes, fmt.Sprintf("strlen(o.%s)", ident(column.name)))
		}
	}
	// A chain of additions would exceed DuckDB's limit on nesting in a table of 1,000 columns.
	return "list_sum([" + strings.Join(sizes, ", ") + "])"
}
