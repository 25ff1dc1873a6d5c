package store

import (
	"context"
	"fmt"
)

// DescribeParquet returns the names of a file's columns, and the value of one key
// of its metadata. It reads only the footer, and returns a ShapeError if it cannot parse that.
func (e *Export) DescribeParquet(ctx context.Context, path, key string) (columns []string, value string, err error) {
	err = e.run(ctx, func(s *session) {
		columns = nil
		var name string
		s.each("SELECT column_name FROM (DESCRIBE FROM "+readParquet(path)+")", []any{&name}, func() { columns = append(columns, name) })
		s.each(fmt.Sprintf("SELECT value FROM parquet_kv_metadata(%s) WHERE key = encode(?)", literal(globEscapes.Replace(path))), []any{&value}, func() {}, key)
	})
	return columns, value, asShapeError(err)
}
