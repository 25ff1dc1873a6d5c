// Package fault says whose problem an error is, and what to do about it.
//
// The code that first understands a failure wraps it in an Error, with a Kind
// and a remedy. Callers add context with %w. The command prints the message,
// and takes its exit code or Airbyte failure type from KindOf.
//
// The outermost Error in a chain decides the Kind, so a caller that knows
// better can reclassify a failure by wrapping it again.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Kind is a class of failure. The values are Airbyte's failure types.
type Kind string

const (
	// Config failures need a person to change something; retrying is useless.
	Config Kind = "config_error"
	// Transient failures may pass by themselves.
	Transient Kind = "transient_error"
	// System failures are everything else.
	System Kind = "system_error"
)

// Error is a cause with its class and, where one is known, its remedy.
type Error struct {
	Kind   Kind
	Cause  error
	Remedy string
}

// Configf returns a failure that the user has to mend.
func Configf(format string, args ...any) *Error {
	return &Error{Kind: Config, Cause: fmt.Errorf(format, args...)}
}

// Transientf returns a failure that a later run may not meet.
func Transientf(format string, args ...any) *Error {
	return &Error{Kind: Transient, Cause: fmt.Errorf(format, args...)}
}

// Fix adds the remedy, a sentence in the imperative.
func (e *Error) Fix(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Cause.Error()
	}
	cause := e.Cause.Error()
	if cause != "" && cause[len(cause)-1] == '.' {
		return cause + " " + e.Remedy
	}
	return cause + ". " + e.Remedy
}

func (e *Error) Unwrap() error { return e.Cause }

// KindOf returns the class of the outermost Error in err's chain.
func KindOf(err error) Kind {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.Kind
	}
	if errors.Is(err, context.Canceled) {
		return Transient
	}
	return System
}
