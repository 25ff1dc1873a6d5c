package scrub

import "source-salesforce/internal/privacy"

// step is what has to happen to some stored values.
type step int

const (
	leave step = iota
	// remove is for blocked values.
	remove
	// hashAll is for values that were stored in clear, though one may look like a hash.
	hashAll
	// hashStrays is for a column of hashes, into which something else may have put a value.
	hashStrays
	// forget is for hashes that are no longer wanted, and cannot be turned into what is.
	forget
)

// situation is what bears on the values of one field.
type situation struct {
	want privacy.Treatment
	held hashes
	// key is the fingerprint of today's hash_key.
	key string
	// inRun is set if this run reads the field's object, and isRead if it reads the field too.
	inRun, isRead bool
}

// decide returns the step, and the hashes that the field may have after it and the run's rows.
// Hashes stay until a run can replace them.
func (s situation) decide() (step, hashes) {
	today := hashes{Key: s.key}
	switch {
	case s.want == privacy.Blocked:
		return remove, hashes{}
	case s.want == privacy.Kept && s.held.Key != "" && !s.held.SomeRows && s.isRead:
		return forget, hashes{}
	case s.want == privacy.Kept:
		return leave, s.held
	case s.held.Key == "":
		return hashAll, today
	case s.held.Key == s.key:
		return hashStrays, today
	case s.inRun:
		return forget, today
	}
	return hashStrays, s.held
}
