package doctor

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"source-salesforce/internal/fault"
)

// Report is the result of an examination. Findings says in words what the
// fields after it hold as data. Those are nil if the examination was cut short.
type Report struct {
	APIVersion   string        `json:"api_version"`
	Findings     []Finding     `json:"findings"`
	Permissions  *Permissions  `json:"permissions,omitempty"`
	Objects      *Objects      `json:"objects,omitempty"`
	HiddenFields *HiddenFields `json:"hidden_fields,omitempty"`
	HiddenRows   *HiddenRows   `json:"hidden_rows,omitempty"`
	Limits       *Limits       `json:"limits,omitempty"`
	Assumptions  []Assumption  `json:"assumptions,omitempty"`
	APICalls     int64         `json:"api_calls"`
}

// Severity says what a finding means for a sync.
type Severity string

const (
	// OK needs nothing done.
	OK Severity = "ok"
	// Unknown is a question that the org, or the budget, left open.
	Unknown Severity = "unknown"
	// Warning is worth a look, though a sync gets every row that it was asked for.
	Warning Severity = "warning"
	// Problem means that a sync would fail or miss rows.
	Problem Severity = "problem"
)

// Topic is the part of a report that a finding belongs to. It is that part's key in JSON.
type Topic string

// The topics, in the order of a report.
const (
	TopicPermissions  Topic = "permissions"
	TopicObjects      Topic = "objects"
	TopicHiddenFields Topic = "hidden_fields"
	TopicHiddenRows   Topic = "hidden_rows"
	TopicLimits       Topic = "limits"
)

// Finding is one statement about the org.
type Finding struct {
	Topic    Topic    `json:"topic"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// passes marks a problem that may go away by itself.
	passes bool
}

func (t Topic) finding(severity Severity, format string, args ...any) Finding {
	return Finding{Topic: t, Severity: severity, Message: fmt.Sprintf(format, args...)}
}

// passing returns a problem that may go away by itself.
func (t Topic) passing(format string, args ...any) Finding {
	finding := t.finding(Problem, format, args...)
	finding.passes = true
	return finding
}

// verdict fails if any finding is a problem. The failure is transient only if waiting may cure them all.
func verdict(findings []Finding) error {
	problems := 0
	kind := fault.Transient
	for _, finding := range findings {
		if finding.Severity != Problem {
			continue
		}
		problems++
		if !finding.passes {
			kind = fault.Config
		}
	}
	if problems == 0 {
		return nil
	}
	return &fault.Error{Kind: kind, Cause: fmt.Errorf("a sync would fail or miss rows: the report has %s", counted(problems, "problem"))}
}

// counted spells a number of things, such as "1 object" or "2 objects".
func counted(number int, noun string) string { return english.Plural(number, noun, noun+"s") }

// namesInASentence keeps a finding about hundreds of objects readable. The report's data has them all.
const namesInASentence = 10

func listed(names []string) string {
	if len(names) <= namesInASentence {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesInASentence], ", "), len(names)-namesInASentence)
}
