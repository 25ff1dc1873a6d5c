package cli

import (
	"strings"
	"time"

	"source-salesforce/internal/publish"
)

// targetStatus is one target's part of the status command's result.
type targetStatus struct {
	publish.Status
	// AgeSeconds is null until a publish has finished.
	AgeSeconds *float64 `json:"age_seconds"`
}

func readTargets(path string) (targets []targetStatus, err error) {
	noted, err := publish.ReadStatus(path)
	for _, status := range noted {
		target := targetStatus{Status: status}
		if !status.PublishedAt.IsZero() {
			target.AgeSeconds = new(time.Since(status.PublishedAt).Round(time.Millisecond).Seconds())
		}
		targets = append(targets, target)
	}
	return targets, err
}

func (a *app) printTargets(targets []targetStatus) error {
	if len(targets) == 0 {
		return nil
	}
	a.printf("")
	t := a.table("TARGET", "AGE", "PUBLISHED", "CHECKED", "RESULT")
	for _, target := range targets {
		t.row(target.Target, ageOf(target.PublishedAt), moment(target.PublishedAt), moment(target.CheckedAt), target.outcome())
	}
	return t.Flush()
}

func (s targetStatus) outcome() string {
	var parts []string
	if len(s.Differing) > 0 {
		parts = append(parts, "differs in "+strings.Join(s.Differing, ", "))
	}
	if len(s.Objects) > 0 {
		parts = append(parts, "only "+strings.Join(s.Objects, ", "))
	}
	if s.Error != "" {
		firstLine, _, _ := strings.Cut(s.Error, "\n")
		parts = append(parts, "failed: "+firstLine)
	}
	if len(parts) == 0 {
		return "ok"
	}
	return strings.Join(parts, "; ")
}
