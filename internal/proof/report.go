package proof

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

// Tally is the section of plan and status.
type Tally struct {
	Formulas    int `json:"formulas"`
	Proved      int `json:"proved"`
	Mismatch    int `json:"mismatch"`
	Unsupported int `json:"unsupported"`
	Unproved    int `json:"unproved"`
	// CallsSaved is what the proved formulas spare on a day when nothing changes.
	CallsSaved int64 `json:"api_calls_saved_per_day"`
}

// Lines implements local.Section.
func (t *Tally) Lines() []string {
	line := fmt.Sprintf("Formulas: %d of %d proved", t.Proved, t.Formulas)
	counts := map[status]int{mismatch: t.Mismatch, unsupported: t.Unsupported, unproved: t.Unproved}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if counts[kind] > 0 {
			line += fmt.Sprintf(", %d %s", counts[kind], kind)
		}
	}
	return []string{line + fmt.Sprintf(". API calls saved each day: %d. See meta.formulas.", t.CallsSaved)}
}

func (t *Tally) add(kind status) {
	t.Formulas++
	switch kind {
	case proved:
		t.Proved++
	case mismatch:
		t.Mismatch++
	case unsupported:
		t.Unsupported++
	default:
		t.Unproved++
	}
}

// section is nil where there is no formula.
func (t *Tally) section() local.Section {
	if t.Formulas == 0 {
		return nil
	}
	return t
}

func fileLedger(ctx context.Context, file local.File) (noted ledger, err error) {
	if file == nil {
		return ledger{}, nil
	}
	err = file.Work(ctx, func(bench *store.Workbench) error {
		noted = readLedger(bench)
		return nil
	})
	return noted, err
}

func statusSection(ctx context.Context, file local.File) (local.Section, error) {
	noted, err := fileLedger(ctx, file)
	var tally Tally
	for _, e := range noted.Objects {
		tally.CallsSaved += e.CallsSaved
		for _, r := range e.Formulas {
			tally.add(r.Status)
		}
	}
	return tally.section(), err
}

// planSection covers the run's objects, with the formulas that no sync has met yet.
func planSection(ctx context.Context, run *local.Run, _ *local.Forecast) (local.Section, error) {
	noted, err := fileLedger(ctx, run.File)
	var tally Tally
	for _, stream := range run.Streams {
		if stream.Object() == nil || stream.Refusal != nil {
			continue
		}
		e := cmp.Or(noted.Objects[strings.ToLower(stream.Name)], &entry{})
		if len(stream.Proof.Fields) > 0 {
			tally.CallsSaved += e.CallsSaved
		}
		for _, field := range formulaFields(stream.Object()) {
			tally.add(e.Formulas[field.Name].Status)
		}
	}
	return tally.section(), err
}
