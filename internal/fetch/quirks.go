package fetch

// quirks is what a run has learnt of an object by trial.
type quirks struct {
	// limit is the LIMIT that every query needs, or zero.
	limit int
	// countless is set when counting the object's rows has failed.
	countless bool
}

func (f *Fetcher) quirksOf(object string) quirks {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.learnt[object]
}

// learn changes what this read and the object's later ones assume, and returns what was known before.
func (r *reading) learn(change func(*quirks)) (before quirks) {
	change(&r.quirks)
	r.mu.Lock()
	defer r.mu.Unlock()
	before = r.learnt[r.Object.Name]
	after := before
	change(&after)
	r.learnt[r.Object.Name] = after
	return before
}
