package store

import (
	"context"
	"fmt"

	"source-salesforce/internal/rows"
)

// Size returns the number of rows, and about how many bytes their values have before compression.
func (r ExportRows) Size(ctx context.Context) (count, bytes int64, err error) {
	const fixedBytes = "8 * count(*)"
	sizes := list(r.table.Columns, func(_ int, column ExportColumn) string {
		if column.Kind == rows.Text || column.Kind == rows.JSON {
			return fmt.Sprintf("sum(strlen(%s))", column.value)
		}
		return fixedBytes
	})
	err = r.table.export.run(ctx, func(s *session) {
		s.one(fmt.Sprintf("SELECT count(*), coalesce(list_sum([%s]), 0)::BIGINT %s", sizes, r.from()), &count, &bytes)
	})
	return count, bytes, err
}
