package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"source-salesforce/internal/config"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

// fileObjects hold an org's files, and join them to their records.
var fileObjects = []string{"ContentVersion", "ContentDocument", "ContentDocumentLink", "Attachment", "Document"}

// Feature adds files to sync, verify, plan and status. watch, if set, is told of
// every step of a download, from one goroutine at a time.
func Feature(cfg *config.Source, watch func(Progress)) local.Feature {
	following := &follower{meter: &meter{watch: watch}}
	feature := local.Feature{
		Name:       featureName,
		BeforeRows: following.makeRoom,
		AfterRows: func(ctx context.Context, run *local.Run) (local.Section, error) {
			if run.Options.Following {
				return following.afterPoll(ctx, run)
			}
			return syncOnce(ctx, run, watch)
		},
		Status: readStatus,
		Close:  following.stop,
	}
	if cfg.FilesPath != "" {
		feature.Objects = fileObjects
		feature.Plan = forecast
		feature.Verify = func(ctx context.Context, run *local.Run, check engine.Check) (local.Section, error) {
			return verify(ctx, run, check, watch)
		}
	}
	return feature
}

// Report is the files' part of a sync.
type Report struct {
	Progress
	Holdings
}

// Lines implements local.Section.
func (r *Report) Lines() []string {
	return append([]string{r.Progress.Lines()[0] + "; " + r.summary()}, r.lines()...)
}

// noUsageLimit leaves the quota to the client's own guard.
const noUsageLimit = 100

func newPass(sc scope, run *local.Run, watch func(Progress)) *pass {
	return &pass{orders: orders{sc, rand.Text()}, client: run.Client, log: run.Log, meter: &meter{watch: watch}, usageLimit: noUsageLimit}
}

func syncOnce(ctx context.Context, run *local.Run, watch func(Progress)) (local.Section, error) {
	sc, err := openScope(ctx, run)
	if err != nil || sc.manifest.Folder == "" {
		return nil, err
	}
	p := newPass(sc, run, watch)
	stopped := p.run(ctx, run.File)
	if run.Config.FilesPath == "" {
		return tidied(run, p.meter.read(), stopped)
	}
	report := &Report{Progress: p.meter.read()}
	err = run.File.Work(context.WithoutCancel(ctx), func(w *store.Workbench) error {
		report.Holdings = holdingsOf(w, sc.manifest.Folder, sc.fetched())
		return nil
	})
	switch {
	case stopped != nil && report.Waiting > 0:
		return report, fmt.Errorf("%w\nLeft to do: %s", stopped, files(report.Waiting))
	case stopped != nil || err != nil:
		return report, errors.Join(stopped, err)
	}
	return report, report.failure(p.cause)
}

// tidied is the result of a sync without files_path, which only removes the files of records that are gone.
func tidied(run *local.Run, progress Progress, err error) (local.Section, error) {
	if errors.Is(err, errNoFolder) {
		run.LogOnce.Warnf("%v", err)
		return nil, nil
	}
	if progress.Removed == 0 {
		return nil, err
	}
	return progress, err
}

// failure names a failed file, and has the class of cause.
func (h *Holdings) failure(cause error) error {
	for _, found := range h.Listed {
		if found.Kind == string(failed) {
			summary := fmt.Errorf("%s could not be downloaded, such as %s %s: %s", files(h.Failed), found.Object, found.ID, found.Reason)
			return &fault.Error{Kind: fault.KindOf(cause), Cause: summary, Remedy: "meta.files lists them, and the next sync tries them again."}
		}
	}
	return nil
}
