package modeltest

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"source-salesforce/internal/fetch"
	"source-salesforce/internal/local"
	"source-salesforce/internal/rows"
)

var (
	errCrash  = errors.New("the process was killed")
	errCall   = errors.New("the call failed")
	errCommit = errors.New("the commit failed")
)

// fault is a kind of trouble that one stream can meet in one run.
type fault string

const (
	// crash loses every write from one on. Since each stream stops at a write of
	// its own, and the file commits a prefix of each stream's writes, this reaches
	// every state that a killed process can leave.
	crash fault = "crash"
	// failedCommit accepts the writes from one on, and tells only Wait that they were lost.
	failedCommit fault = "failed commit"
	failedCall   fault = "failed call"
	// badReply is a single reply with a placeholder for an Id.
	badReply fault = "bad reply"
	// busyOrg changes rows between calls, and hiddenField takes Extra__c away between two.
	busyOrg     fault = "busy org"
	hiddenField fault = "hidden field"
)

var allFaults = []fault{crash, crash, crash, failedCommit, failedCall, badReply, busyOrg, hiddenField}

// faults is the trouble that is planned for one stream's next run.
type faults struct {
	kind fault
	// after counts down the calls or writes that go well first.
	after int
	fired bool
}

func (f *faults) fires(kind fault) bool {
	if f.kind != kind {
		return false
	}
	f.after--
	f.fired = f.fired || f.after < 0
	return f.after < 0
}

func (o *object) beforeCall(now time.Time) error {
	switch {
	case o.faults.fires(failedCall):
		return errCall
	case !o.keyless && !o.faults.fired && o.faults.fires(badReply):
		return fetch.ErrPlaceholderID
	case o.faults.fires(busyOrg):
		everydayChanges[o.random.IntN(len(everydayChanges))].apply(o, now)
	case o.faults.fires(hiddenField):
		o.extraType = ""
		o.fieldsChangedAt = now
	}
	return nil
}

// faultyFile lets crashes and failed commits happen to a file.
type faultyFile struct {
	local.File
	api *api
}

func (f faultyFile) Acknowledge(ctx context.Context, table rows.Table, state json.RawMessage) error {
	if f.api.object(table.Stream).faults.fires(crash) {
		return errCrash
	}
	return f.File.Acknowledge(ctx, table, state)
}

func (f faultyFile) OpenCopy(ctx context.Context, table rows.Table) (rows.Copy, error) {
	opened, err := f.File.OpenCopy(ctx, table)
	return faultyCopy{Copy: opened, faults: &f.api.object(table.Stream).faults}, err
}

type faultyCopy struct {
	rows.Copy
	faults *faults
}

func (c faultyCopy) write(write func() error) error {
	switch {
	case c.faults.fires(crash):
		return errCrash
	case c.faults.fires(failedCommit):
		return nil
	}
	return write()
}

func (c faultyCopy) Upsert(ctx context.Context, batch *rows.Batch) error {
	return c.write(func() error { return c.Copy.Upsert(ctx, batch) })
}

func (c faultyCopy) Patch(ctx context.Context, columns []string, batch *rows.Batch, backfill bool) error {
	return c.write(func() error { return c.Copy.Patch(ctx, columns, batch, backfill) })
}

func (c faultyCopy) Delete(ctx context.Context, gone []rows.Tombstone) error {
	return c.write(func() error { return c.Copy.Delete(ctx, gone) })
}

func (c faultyCopy) Checkpoint(ctx context.Context, state json.RawMessage) error {
	return c.write(func() error { return c.Copy.Checkpoint(ctx, state) })
}

func (c faultyCopy) Complete(ctx context.Context, state json.RawMessage) error {
	return c.write(func() error { return c.Copy.Complete(ctx, state) })
}

func (c faultyCopy) Wait(ctx context.Context) error {
	err := c.Copy.Wait(ctx)
	if c.faults.kind == failedCommit && c.faults.fired {
		return errCommit
	}
	return err
}
