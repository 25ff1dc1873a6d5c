package publish

import (
	"context"
	"errors"
	"fmt"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/store"
)

// ErrDiffers is the cause of a check that found a difference.
var ErrDiffers = errors.New("the target differs from the file")

// Result is what became of one table.
type Result string

// A publish gives one of the first three, and a check one of the next two. Either may fail.
const (
	Unchanged Result = "unchanged"
	Patched   Result = "patched"
	Replaced  Result = "written"
	Equal     Result = "equal"
	Different Result = "differs"
	Failed    Result = "failed"
)

// Report is the outcome of a publish or a check.
type Report struct {
	Targets []TargetReport `json:"targets"`
}

// TargetReport is one target's part of a Report.
type TargetReport struct {
	Target  string        `json:"target"`
	Tables  []TableReport `json:"tables"`
	Seconds float64       `json:"seconds"`
	Error   string        `json:"error,omitempty"`

	err error
}

// TableReport is one table's part of a TargetReport.
type TableReport struct {
	Object string `json:"object"`
	Table  string `json:"table"`
	Result Result `json:"result"`
	// Rows counts those of the file, Sent those that were written, and Removed those that a patch took out.
	Rows    int64 `json:"rows"`
	Sent    int64 `json:"rows_sent"`
	Removed int64 `json:"rows_removed"`
	store.Differences
	// Reason explains a difference that is not one of rows.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`

	err error
}

// Count returns the number of tables that have one of the results.
func (r *TargetReport) Count(results ...Result) (count int) {
	for _, table := range r.Tables {
		for _, result := range results {
			if table.Result == result {
				count++
			}
		}
	}
	return count
}

func (r *TableReport) fail(err error) {
	r.Result = Failed
	r.Error = err.Error()
	r.err = err
}

// failuresNamed bounds the tables whose errors a target's own error repeats.
const failuresNamed = 10

// conclude sets the target's error from its own failure and those of its tables.
func (r *TargetReport) conclude(whole error) {
	errs := []error{whole}
	for _, table := range r.Tables {
		repeated := errors.Is(whole, table.err) || errors.Is(whole, context.Canceled) && errors.Is(table.err, context.Canceled)
		if table.err != nil && !repeated && len(errs) <= failuresNamed {
			errs = append(errs, fmt.Errorf("%s: %w", table.Table, table.err))
		}
	}
	if more := r.Count(Failed) - failuresNamed; more > 0 && whole == nil {
		errs = append(errs, fmt.Errorf("and %d more tables; --json lists them", more))
	}
	if err := errors.Join(errs...); err != nil {
		r.err = fmt.Errorf("%s: %w", r.Target, err)
		r.Error = err.Error()
	}
}

// outcome is nil only if every table of every target is level with the file.
func (r *Report) outcome() error {
	var errs []error
	for _, target := range r.Targets {
		errs = append(errs, target.err)
		if count := target.Count(Different); count > 0 {
			cause := fmt.Errorf("%s: %w in %d of %d tables", target.Target, ErrDiffers, count, len(target.Tables))
			errs = append(errs, &fault.Error{Kind: fault.System, Cause: cause, Remedy: "Run publish without --check to mend it."})
		}
	}
	return errors.Join(errs...)
}
