package files

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

// How many files of each kind a report lists for scripts, and shows to people.
const (
	maxListed = 1000
	maxShown  = 20
)

// Finding is a file that a report names.
type Finding struct {
	Kind   string `json:"kind"`
	Object string `json:"object"`
	Field  string `json:"field"`
	ID     string `json:"id"`
	Path   string `json:"path,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (e *entry) name() string { return fmt.Sprintf("%s %s (%s)", e.Object, e.ID, e.Field) }

// findings keeps the first of each kind.
type findings struct {
	Listed []Finding `json:"files,omitempty"`
	kept   map[string]int
}

func (f *findings) list(kind string, e *entry, reason string) {
	if f.kept == nil {
		f.kept = map[string]int{}
	}
	if f.kept[kind] < maxListed {
		f.kept[kind]++
		f.Listed = append(f.Listed, Finding{Kind: kind, Object: e.Object, Field: e.Field, ID: e.ID, Path: e.Path, Reason: reason})
	}
}

func (f *findings) lines() (lines []string) {
	shown := map[string]int{}
	for _, found := range f.Listed {
		shown[found.Kind]++
		if shown[found.Kind] == maxShown+1 {
			lines = append(lines, fmt.Sprintf("  %s: and more; --json lists up to %s", found.Kind, humanize.Comma(maxListed)))
		}
		if shown[found.Kind] > maxShown {
			continue
		}
		line := fmt.Sprintf("  %s: %s %s", found.Kind, found.Object, found.ID)
		if found.Path != "" {
			line += ", " + found.Path
		}
		if found.Reason != "" {
			line += ": " + found.Reason
		}
		lines = append(lines, line)
	}
	return lines
}

// Holdings is what the ledger says of some sources.
type Holdings struct {
	Folder      string `json:"folder"`
	Stored      int64  `json:"stored"`
	StoredBytes int64  `json:"stored_bytes"`
	TooLarge    int64  `json:"too_large"`
	Failed      int64  `json:"failed"`
	NotFound    int64  `json:"not_found"`
	findings
}

func holdingsOf(w *store.Workbench, folder string, sources []*source) Holdings {
	h := Holdings{Folder: folder}
	counters := map[status]*int64{tooLarge: &h.TooLarge, failed: &h.Failed, notFound: &h.NotFound, stored: &h.Stored}
	for _, s := range sources {
		var kind status
		var count, bytes int64
		var toName []status
		w.Each("SELECT status, count(*), coalesce(sum(bytes), 0)::BIGINT FROM "+ledgerOf(w, s)+" GROUP BY 1 ORDER BY 1", []any{&kind, &count, &bytes}, func() {
			switch {
			case counters[kind] == nil:
				return
			case kind == stored:
				h.StoredBytes += bytes
			default:
				toName = append(toName, kind)
			}
			*counters[kind] += count
		})
		for _, kind := range toName {
			for _, e := range entriesAfter(w, s, "", "l.status = "+store.Literal(string(kind))) {
				h.list(string(kind), &e, e.Reason)
			}
		}
	}
	return h
}

func (h *Holdings) summary() string {
	return fmt.Sprintf("%s (%s) in %s", files(h.Stored), size(h.StoredBytes), h.Folder) +
		counted(h.TooLarge, "too large") + counted(h.Failed, "failed") + counted(h.NotFound, "not found")
}

// counted is a part of a sentence, or nothing for a count of zero.
func counted(count int64, what string) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(", %s %s", humanize.Comma(count), what)
}

// Status is the files' part of the command status.
type Status struct {
	Holdings
	// Waiting counts the files that the tables have, and that no sync has got to.
	Waiting int64 `json:"waiting"`
}

// Lines implements local.Section.
func (s *Status) Lines() []string {
	return append([]string{"Files: " + s.summary() + counted(s.Waiting, "still to download")}, s.lines()...)
}

func readStatus(ctx context.Context, file local.File) (section local.Section, err error) {
	err = file.Work(ctx, func(w *store.Workbench) error {
		m, err := readManifest(w)
		if err != nil || m.Folder == "" {
			return err
		}
		report := &Status{}
		var sources []*source
		for i := range m.Sources {
			sources = append(sources, &m.Sources[i])
			due := backlogOf(w, &m.Sources[i], isFresh(m.MaxBytes), m.MaxBytes)
			report.Waiting += due.Files
		}
		report.Holdings = holdingsOf(w, m.locate(w.Path()), sources)
		section = report
		return nil
	})
	return section, err
}
