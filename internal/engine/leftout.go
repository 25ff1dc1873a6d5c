package engine

import (
	"errors"

	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// leaveOutIfRefused moves the Err of an optional stream to its Refusal, if
// the user can never read the object. A stream that has given a row can be
// read, so its failure stands.
func (s *Stream) leaveOutIfRefused() {
	if !s.Optional || s.Rows.Load() > 0 {
		return
	}
	described := s.object != nil
	if salesforce.IsUnreadable(s.Err) || errors.Is(s.Err, schema.ErrNoFields) || !described && salesforce.IsUndescribable(s.Err) {
		s.Refusal = s.Err
		s.Err = nil
	}
}
