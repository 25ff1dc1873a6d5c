package airbyte

import (
	"slices"

	"source-salesforce/internal/fault"
)

// Checked prints the outcome of check. A failed check is a result, and so is
// not returned as an error.
//
// A problem that may pass by itself gets no status, and is returned. The
// platform checks both connectors before each retry of a sync, and takes FAILED
// for a fault in the settings, which ends the retries.
func (o *Output) Checked(problem error) error {
	if problem == nil {
		return o.sendStatus(ConnectionStatus{Status: "SUCCEEDED"})
	}
	kind := kindOfAll(problem)
	problem = &fault.Error{Kind: kind, Cause: problem}
	o.Fail(nil, problem)
	if kind == fault.Transient {
		return problem
	}
	return o.sendStatus(ConnectionStatus{Status: "FAILED", Message: problem.Error()})
}

func (o *Output) sendStatus(status ConnectionStatus) error {
	return o.Send(Message{Type: "CONNECTION_STATUS", ConnectionStatus: &status})
}

// kindOfAll classes an error that may join several problems. It is transient
// only if each of them is, because no retry mends the others.
func kindOfAll(err error) fault.Kind {
	var kinds []fault.Kind
	for _, problem := range joinedIn(err) {
		kinds = append(kinds, fault.KindOf(problem))
	}
	for _, kind := range []fault.Kind{fault.Config, fault.System} {
		if slices.Contains(kinds, kind) {
			return kind
		}
	}
	return fault.Transient
}

// joinedIn returns the errors that errors.Join made err of, or err alone.
func joinedIn(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	return []error{err}
}
