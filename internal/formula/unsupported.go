package formula

import "fmt"

// Cause is the kind of thing that stops a formula from being compiled.
type Cause string

const (
	// CauseFunction is a function that has no translation.
	CauseFunction Cause = "function"
	// CauseGlobal is a global such as $User, which no table holds.
	CauseGlobal Cause = "global"
	// CauseInput is a field, a parent or the user's time zone, which the file lacks.
	CauseInput Cause = "input"
	// CauseSyntax is a text that does not parse.
	CauseSyntax Cause = "syntax"
	// CauseType is a function or operator that got the wrong count or types of arguments.
	CauseType Cause = "type"
	// CauseCycle is a formula that reads itself, directly or through others.
	CauseCycle Cause = "cycle"
	// CauseLimit is a formula past one of the limits in limits.go.
	CauseLimit Cause = "limit"
)

// Unsupported is the error of a formula that cannot be compiled.
type Unsupported struct {
	Cause Cause
	// Name is the function, global, object or field at fault, where there is one.
	Name string
	// Reason is a sentence for the user.
	Reason string
	// Via is the formula field whose text is at fault, if that is not the one being compiled.
	Via string
	// Err is the Schema's refusal or the *SyntaxError, if there was one.
	Err error
}

func (u *Unsupported) Error() string {
	if u.Via != "" {
		return fmt.Sprintf("%s (in the formula %s)", u.Reason, u.Via)
	}
	return u.Reason
}

func (u *Unsupported) Unwrap() error { return u.Err }

func unsupported(cause Cause, name, format string, args ...any) *Unsupported {
	return &Unsupported{Cause: cause, Name: name, Reason: fmt.Sprintf(format, args...)}
}

// missingInput passes on a Schema's refusal.
func missingInput(name string, err error) *Unsupported {
	return &Unsupported{Cause: CauseInput, Name: name, Reason: fmt.Sprintf("it needs %s: %v", name, err), Err: err}
}
