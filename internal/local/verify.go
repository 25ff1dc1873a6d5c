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
	Failure
}

// Verification is the result of Verify.
type Verification struct {
	Objects  []Verified `json:"objects"`
	APICalls int64      `json:"api_calls"`
	Failure
}

// Verify compares the file with the org. It returns a result even when it fails.
func (m *Mirror) Verify(ctx context.Context, options Options, check engine.Check) (*Verification, error) {
	began, result := time.Now(), &Verification{Objects: []Verified{}}
	err := m.verify(ctx, &options, check, result)
	result.Failure = FailureOf(err)
	if !check.Repair || m.db == nil {
		return result, err
	}
	work := Work{APICalls: result.APICalls, Failure: result.Failure}
	for _, object := range result.Objects {
		changes := m.db.Changes(object.Object)
		work.Rows, work.Deletes = work.Rows+changes.Written, work.Deletes+changes.Deleted
	}
	return result, errors.Join(err, m.record(ctx, "verify --repair", began, work))
}

func (m *Mirror) verify(ctx context.Context, options *Options, check engine.Check, result *Verification) error {
	if m.db == nil {
		return fault.Configf("there is no file %s", m.path).Fix("Give --db the path of a file that sync has made.")
	}
	if err := m.connect(ctx); err != nil {
		return err
	}
	defer func() { result.APICalls = m.org.Client.Calls() }()
	chosen, held, err := m.pick(ctx, options.Objects, true)
	if err != nil {
		return err
	}
	streams := m.describe(ctx, chosen, held)
	verdicts, halt := m.org.Verify(ctx, m.target(options), streams, check)
	differing := 0
	for i, stream := range streams {
		object := verified(stream, &verdicts[i])
		// A failure to write shows only at the end, and then no repair is sure.
		if object.Result == Repaired && halt != nil {
			object.Result = Differs
		}
		if result.Objects = append(result.Objects, object); object.Result == Differs {
			differing++
		}
	}
	if err := engine.Outcome(streams, halt); err != nil || differing == 0 {
		return err
	}
	return &fault.Error{Kind: fault.System, Cause: fmt.Errorf("%w in %d of %d objects", ErrDiffers, differing, len(streams)), Remedy: "Run verify again with --repair to fetch what differs."}
}

func verified(stream *engine.Stream, verdict *engine.Verdict) Verified {
	object := Verified{
		Object: stream.Name, Result: Equal, Checked: stream.Checked.Load(), Failure: FailureOf(stream.Err),
		Missing: verdict.Counts[rows.Missing], Stale: verdict.Counts[rows.Stale], Leftover: verdict.Counts[rows.Leftover],
		Pending: verdict.Pending, PendingFields: verdict.PendingFields,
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
