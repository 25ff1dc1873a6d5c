package destination

import (
	"context"
	"errors"

	"source-salesforce/internal/store"
)

// openWriter starts the stream, unless something of the user's is in its way.
// Then its records are dropped and no state that covers it is echoed, so the
// source sends them again, while the other streams are stored as usual.
func (s *stream) openWriter(ctx context.Context, db *store.DB) (err error) {
	if s.refusal, err = db.Refusal(ctx, s.load); err != nil || s.refused() {
		return err
	}
	s.writer, err = db.Load(s.load)
	return err
}

func (s *stream) refused() bool { return s.refusal != nil }

// refusals fails a run in which any stream was refused.
func (r *run) refusals() error {
	var errs []error
	for _, s := range r.streams {
		errs = append(errs, s.refusal)
	}
	return errors.Join(errs...)
}
