package past

import (
	"encoding/json"
	"slices"
	"time"

	"source-salesforce/internal/store"
)

const ledgerKey = "past_ledger"

// ledger is what the file remembers of its past.
type ledger struct {
	// Histories is keyed by the table's name. A history that an earlier release made has no entry yet.
	Histories map[string]coverage `json:"histories,omitempty"`
	Stages    stageLosses         `json:"stages,omitzero"`
}

func readLedger(bench *store.Workbench) *ledger {
	l := &ledger{}
	if json.Unmarshal([]byte(bench.Setting(ledgerKey)), l) != nil {
		l = &ledger{} // what is lost is worked out from the rows again
	}
	if l.Histories == nil {
		l.Histories = map[string]coverage{}
	}
	return l
}

func (l *ledger) text() string {
	text, _ := json.Marshal(l) // only a year past 9999 could fail
	return string(text)
}

// period is a span of time, with both its ends. To is zero while it lasts.
type period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`
}

// coverage is the periods for which a history is complete, in order.
type coverage []period

func (c coverage) isOpen() bool { return len(c) > 0 && c[len(c)-1].To.IsZero() }

// opened returns a closed coverage with a period that begins at the given time.
func (c coverage) opened(from time.Time) coverage {
	return append(slices.Clone(c), period{From: from.UTC()})
}

// closed returns an open coverage with its last period ending at the given time.
func (c coverage) closed(to time.Time) coverage {
	c = slices.Clone(c)
	last := &c[len(c)-1]
	last.To = later(last.From, to.UTC())
	return c
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// stageLosses says whether hard deletes have taken rows of the stage history.
type stageLosses struct {
	// Removing is set while syncs remove deleted rows, and no history keeps them.
	Removing bool `json:"removing,omitempty"`
	// InHistory is set once they have removed rows that a history does keep.
	InHistory bool `json:"in_history,omitempty"`
	// Until is the last time at which an opportunity may have had rows that are lost.
	Until time.Time `json:"until,omitzero"`
}

// stageSync is what a sync of the stage history is about to do.
type stageSync struct {
	hardDelete, keepsHistory bool
	hasTable, hasHistory     bool
	start                    time.Time
}

func (s stageLosses) before(sync stageSync) stageLosses {
	if !sync.hasTable {
		s = stageLosses{}
	}
	removing := sync.hardDelete && !sync.keepsHistory
	if s.Removing && !removing || s.InHistory && !sync.hasHistory {
		s.Until = sync.start.UTC()
	}
	s.Removing = removing
	s.InHistory = s.InHistory && sync.hasHistory || sync.hardDelete && sync.keepsHistory
	return s
}
