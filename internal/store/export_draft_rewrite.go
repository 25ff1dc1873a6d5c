package store

import (
	"context"
	"os"
)

// CloseRewritten is Close for a draft that has to lose the bytes of what it no longer holds.
func (d *Draft) CloseRewritten(ctx context.Context) error {
	fresh := d.path + ".rewritten"
	defer removeDatabase(fresh)
	err := d.run(ctx, func(s *session) { s.copyDatabase(draftAlias, fresh, "") })
	if closeErr := d.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return os.Rename(fresh, d.path)
}
