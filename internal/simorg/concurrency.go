package simorg

// longRequests counts the org's own requests that are under way for [Settings.LongRequestTime].
type longRequests struct{ underWay, peak int }

// PeakLongRequests is the most long requests that have been under way at once.
func (o *Org) PeakLongRequests() int {
	defer o.lock()()
	return o.long.peak
}

// takeTurn refuses any request while the org is at its limit of long ones, and
// lets the time of a long one pass.
func (o *Org) takeTurn(c *call) *apiError {
	if c.Sub || c.version == 0 {
		return nil
	}
	unlock := o.lock()
	s := o.settings
	full := exceeds(o.long.underWay+s.OthersLongRequests+1, s.MaxLongRequests)
	long := !full && s.LongRequestTime > 0 && (c.isQuery() || c.Kind == KindComposite || c.Kind == KindJobResults)
	if long {
		o.long.underWay++
		o.long.peak = max(o.long.peak, o.long.underWay)
	}
	unlock()
	if full {
		return forbidden("REQUEST_LIMIT_EXCEEDED", "ConcurrentRequests (Concurrent API Requests) Limit exceeded.")
	}
	if long {
		pause(c.ctx, s.LongRequestTime)
		defer o.lock()()
		o.long.underWay--
	}
	return nil
}
