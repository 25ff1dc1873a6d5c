package plan

import "time"

// Listing is how far a sweep has come with listing the org's rows. While a
// state has one, a sweep is due. It stands for every reason that the sweep had when it
// began, so SweepDue beside it is a newer reason, and has the sweep start again.
type Listing struct {
	// Began is what SweptAt becomes. It is fixed by the first attempt.
	Began  time.Time `json:"began"`
	Listed Mark      `json:"listed"`
	// Ranges is what is left to list.
	Ranges []Range `json:"ranges"`
}

// Mark identifies the rows that package listing has kept.
type Mark struct {
	Rows     int64  `json:"rows"`
	Bytes    int64  `json:"bytes"`
	Checksum uint32 `json:"checksum"`
}

const (
	// MinResumedRows is the size under which a listing is not kept. Starting again then costs one call.
	MinResumedRows = 2000
	// A listing is of use for sweep_interval, within these bounds. Under a short interval, a
	// long sweep would otherwise never end. The longer is how long Salesforce keeps a Bulk job.
	minListingAge = 48 * time.Hour
	maxListingAge = 7 * 24 * time.Hour

	// A follower tries a refused sweep again after sweep_interval, in case the
	// access is back, but no sooner than this and no later than the other.
	minRefusalHold = 24 * time.Hour
	maxRefusalHold = 7 * 24 * time.Hour
)

func (p Plan) sweep() (Step, bool) {
	step := Step{Kind: Sweep, Selection: p.State.Selection, KeepsIDs: p.listed, during: p.State}
	step.Read.Through = p.goal.Now
	switch listing := p.State.Listing; {
	case p.listed:
	case listing != nil && !p.State.SweepDue:
		step.Read = Read{Through: listing.Began, Ranges: cloneRanges(listing.Ranges)}
		step.Listed = listing.Listed
	default:
		step.Read.Ranges = []Range{step.Selection.AllRows()}
	}
	return step, p.sweepDue() && !p.did(Sweep)
}

func (p Plan) sweepDue() bool {
	if p.goal.Destination != KeyedTable || p.firstLoad || p.sweepHeld() {
		return false
	}
	return p.State.SweepDue || p.State.Listing != nil || p.goal.elapsed(p.State.SweptAt, p.goal.SweepInterval)
}

func (p Plan) sweepHeld() bool {
	refused := p.State.Refused
	if refused == nil || !p.goal.Request.HoldRefusedSweep {
		return false
	}
	hold := min(max(p.goal.SweepInterval, minRefusalHold), maxRefusalHold)
	return p.goal.Now.Sub(refused.At).Abs() < hold
}

// NoteListed has a Sweep's Progress say that the marked rows are all that has left its ranges.
func (s *Step) NoteListed(mark Mark) {
	s.during.Listing = &Listing{Began: s.Read.Through, Listed: mark, Ranges: cloneRanges(s.Read.Ranges)}
	s.during.SweepDue = false
}

// ListAgain has a Sweep whose earlier rows are lost start from the beginning, at now.
func (s *Step) ListAgain(now time.Time) {
	s.Read = Read{Through: now, Ranges: []Range{s.Selection.AllRows()}}
	s.Listed = Mark{}
	s.during = s.during.withoutListing()
}

// withoutListing returns a state whose sweep, if one is under way, starts again.
func (s State) withoutListing() State {
	s.SweepDue = s.SweepDue || s.Listing != nil
	s.Listing = nil
	return s
}

// listingHolds reports that a stored listing is of the rows that the goal selects.
// It lacks the rows that came later, so each leftover has to be looked up.
func listingHolds(stored State, goal Goal) bool {
	if stored.Listing == nil {
		return false
	}
	age := goal.Now.Sub(stored.Listing.Began)
	outdated := age < 0 || age >= maxListingAge || age >= minListingAge && goal.elapsed(stored.Listing.Began, goal.SweepInterval)
	return goal.CanLookUp && stored.Selection.equal(goal.Selection) && !outdated
}

func afterSweep(state State, step Step, refused *MassDelete) State {
	state.Listing = nil
	state.Refused = refused
	state.SweepDue = refused != nil
	if refused == nil {
		state.SweptAt = step.Read.Through
	}
	return state
}
