// Package logs is how the inner packages talk to the user without knowing
// whether that is a terminal or the Airbyte platform.
package logs

import "fmt"

// Level is a message's weight. The values are Airbyte's log levels.
type Level string

// The levels in use. Errors are returned, not logged.
const (
	Info Level = "INFO"
	Warn Level = "WARN"
)

// Logger takes one message. It must be safe for concurrent use; nil discards.
type Logger func(level Level, message string)

// Infof logs a step of the work.
func (l Logger) Infof(format string, args ...any) { l.logf(Info, format, args) }

// Warnf logs something that the user should look at.
func (l Logger) Warnf(format string, args ...any) { l.logf(Warn, format, args) }

func (l Logger) logf(level Level, format string, args []any) {
	if l != nil {
		l(level, fmt.Sprintf(format, args...))
	}
}
