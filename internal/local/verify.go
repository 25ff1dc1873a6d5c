package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
)

// ErrDiffers is in the chain of Verify's error when every object was checked and some differ.
var ErrDiffers = errors.New("the file differs from the org")

// The values of Verified.Result.
const (
	Equal     = "equal"
	Pending   = "pending"
	Differs   = "differs"
	Repaired  = "repaired"
	Unchecked = "unchecked"
)

// Finding is one row on which the file and the org disagree.
type Finding struct {
	Kind      rows.Mismatch `json:"kind"`
	ID        string        `json:"id"`
	OrgStamp  time.Time     `json:"org_stamp,omitzero"`
	FileStamp time.Time     `json:"file_stamp,omitzero"`
	Columns   []string      `json:"columns,omitempty"`
}

// Verified is one object's part of a Verification.
type Verified struct {
	Object        string   `json:"object"`
	Result        string   `json:"result"`
	Checked       int64    `json:"rows_checked"`
	Missing       int64    `json:"missing"`
	Stale         int64    `json:"stale"`
	Leftover      int64    `json:"leftover"`
	Pending       int64    `json:"pending"`
	PendingFields []string `json:"pending_fields,omitempty"`
	// Findings holds up to engine.MaxListed rows of each kind.
	Findings []Finding `json:"rows,omitempty"`
	Doubts   []Doubt   `json:"doubts,omitempty"`
	Failure
}

// Verification is the result of Verify.
type Verification struct {
	Objects  []Verified `json:"objects"`
	LeftOut  []LeftOut  `json:"left_out,omitempty"`
	Sections Sections   `json:"features,omitempty"`
	APICalls int64      `json:"api_calls"`
	Failure
}

// Verify compares the file with the org. It returns a result even when it fails.
func (r *Replica) Verify(ctx context.Context, options Options, check engine.Check) (*Verification, error) {
	began := time.Now()
	result := &Verification{Objects: []Verified{}}
	err := r.verify(ctx, options, check, result)
	result.Failure = FailureOf(err)
	if !check.Repair || r.ends.File == nil {
		return result, err
	}
	work := Work{APICalls: result.APICalls, Failure: result.Failure}
	for _, object := range result.Objects {
		changes := r.ends.File.Changes(object.Object)
		work.Rows += changes.Written
		work.Deletes += changes.Deleted
	}
	return result, errors.Join(err, r.record(ctx, "verify --repair", began, work))
}

func (r *Replica) verify(ctx context.Context, options Options, check engine.Check, result *Verification) error {
	if r.ends.File == nil {
		return fault.Configf("there is no file %s", r.ends.Path).Fix("Give --db the path of a file that sync has made.")
	}
	if check.Repair {
		if err := r.resume(ctx); err != nil {
			return err
		}
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	defer func() { result.APICalls = r.client.Calls() }()
	chosen, inv, err := r.choose(ctx, options.Objects, true)
	if err != nil {
		return err
	}
	result.LeftOut = inv.leftOutObjects()
	streams := r.describe(ctx, chosen, inv)
	for _, stream := range streams {
		stream.Optional = false // Only a sync can settle that an object is left out.
	}
	run := r.newRun(streams, options)
	if check.Repair {
		if err := r.beforeRows(ctx, run); err != nil {
			return err
		}
	}
	verdicts, err := r.engine.Verify(ctx, r.ends.File, streams, check, options.Options)
	if verdicts == nil {
		return err
	}
	differing := 0
	for i, stream := range streams {
		object := verified(stream, &verdicts[i])
		if item := inv.find(stream.Name); item != nil {
			object.Doubts = doubtsOf(verdicts[i].State, item.hasTable)
		}
		if object.Result == Differs {
			differing++
		}
		result.Objects = append(result.Objects, object)
	}
	var featureFailure error
	if err == nil {
		result.Sections, featureFailure = r.verifyFeatures(ctx, run, check)
	}
	if err := engine.Outcome(streams, err); err != nil {
		return err // A run that could not check everything is more than a difference.
	}
	if differing == 0 {
		return featureFailure
	}
	cause := fmt.Errorf("%w in %d of %d objects", ErrDiffers, differing, len(streams))
	return errors.Join(&fault.Error{Kind: fault.System, Cause: cause, Remedy: "Run verify again with --repair to fetch what differs."}, featureFailure)
}

func verified(stream *engine.Stream, verdict *engine.Verdict) Verified {
	object := Verified{
		Object:        stream.Name,
		Result:        Equal,
		Checked:       stream.Checked.Load(),
		Missing:       verdict.Counts[rows.Missing],
		Stale:         verdict.Counts[rows.Stale],
		Leftover:      verdict.Counts[rows.Leftover],
		Pending:       verdict.Pending,
		PendingFields: verdict.PendingFields,
		Failure:       FailureOf(stream.Err),
	}
	switch {
	case stream.Err == nil && verdict.Repaired:
		object.Result = Repaired
	case verdict.Differs():
		object.Result = Differs
	case stream.Err != nil:
		object.Result = Unchecked
	case verdict.Pending > 0 || len(verdict.PendingFields) > 0:
		object.Result = Pending
	}
	for _, kind := range []rows.Mismatch{rows.Missing, rows.Stale, rows.Leftover} {
		for _, d := range verdict.Listed[kind] {
			object.Findings = append(object.Findings, Finding{kind, d.ID, d.OrgStamp, d.CopyStamp, d.Columns})
		}
	}
	return object
}
