package scrub

import (
	"cmp"
	"fmt"
)

// Action is what a scrub does to a column, or to some of its values.
type Action string

// The actions. Only Reread is no breach of a rule.
const (
	Drop   Action = "drop"
	Blank  Action = "blank"
	Hash   Action = "hash"
	Reread Action = "read_again"
)

// Finding is a column that does not yet agree with the rules.
type Finding struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	// HistoryOf is the field that the rows are about, in a field history.
	HistoryOf string `json:"history_of,omitempty"`
	Action    Action `json:"action"`
	Values    int64  `json:"values"`
	Reason    string `json:"reason"`
}

func (t *task) finding() Finding {
	f := Finding{Table: t.place.String(), Column: t.column.Name, HistoryOf: t.of, Action: Hash, Values: t.values, Reason: t.reason}
	switch {
	case t.step == forget:
		f.Action = Reread
		f.Reason = "no rule hashes it now"
		if t.reason != "" {
			f.Reason = "hash_key has changed"
		}
	case t.step == remove && t.rows == "":
		f.Action = Drop
	case t.step == remove:
		f.Action = Blank
	}
	return f
}

// isBreach reports whether the file shows something that a rule hides.
func (f Finding) isBreach() bool { return f.Action == Drop || f.Action != Reread && f.Values > 0 }

// String can follow "will".
func (f Finding) String() string {
	column := f.Table + "." + f.Column
	if f.HistoryOf != "" {
		column += " in the rows on " + f.HistoryOf
	}
	work := map[Action]string{
		Blank:  fmt.Sprintf("remove the values of %s (%d)", column, f.Values),
		Hash:   fmt.Sprintf("hash the values of %s (%d)", column, f.Values),
		Reread: fmt.Sprintf("remove the hashes of %s (%d) and read it again", column, f.Values),
	}
	return cmp.Or(work[f.Action], "drop the column "+column) + ", because " + f.Reason
}

// Section is what verify and plan say of a file that does not yet agree with the rules.
type Section struct {
	Due []Finding `json:"due"`
}

// Lines implements local.Section.
func (s *Section) Lines() []string {
	lines := []string{"To hold the file to the rules on personal data, the next sync will:"}
	for _, finding := range s.Due {
		lines = append(lines, "  "+finding.String())
	}
	return lines
}
