// Package logs is how the inner packages talk to the user without knowing
// whether that is a terminal or the Airbyte platform.
//
// Every message is a log/slog record whose text is a whole sentence. The
// command chooses the slog.Handler that prints it. Errors are returned to the
// command, not logged.
package logs

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
)

// Logger formats messages for a slog.Handler. It is safe for concurrent use,
// and its zero value discards them.
type Logger struct{ handler slog.Handler }

// New returns a Logger that sends its messages to handler.
func New(handler slog.Handler) Logger { return Logger{handler} }

// To returns a Logger that calls printLine for each message but those of Debugf.
// printLine must be safe for concurrent use.
func To(printLine func(level slog.Level, message string)) Logger {
	return From(slog.LevelInfo, printLine)
}

// From is To for the messages of at least a level.
func From(least slog.Level, printLine func(level slog.Level, message string)) Logger {
	return New(lineHandler{least: least, printLine: printLine})
}

// Enabled reports whether messages of a level are printed.
func (l Logger) Enabled(level slog.Level) bool {
	return l.handler != nil && l.handler.Enabled(context.Background(), level)
}

// Debugf logs a detail that only --verbose shows.
func (l Logger) Debugf(format string, args ...any) {
	l.log(slog.LevelDebug, fmt.Sprintf(format, args...))
}

// Infof logs a step of the work.
func (l Logger) Infof(format string, args ...any) {
	l.log(slog.LevelInfo, fmt.Sprintf(format, args...))
}

// Warnf logs something that the user should look at.
func (l Logger) Warnf(format string, args ...any) {
	l.log(slog.LevelWarn, fmt.Sprintf(format, args...))
}

// Errorf logs a failure that the command outlives, and so never returns.
func (l Logger) Errorf(format string, args ...any) {
	l.log(slog.LevelError, fmt.Sprintf(format, args...))
}

// Once returns a Logger that passes on each distinct message only the first
// time, for things that every poll of a follower would otherwise repeat.
func (l Logger) Once() Logger {
	var seen sync.Map
	return To(func(level slog.Level, message string) {
		if _, repeated := seen.LoadOrStore(message, true); !repeated {
			l.log(level, message)
		}
	})
}

func (l Logger) log(level slog.Level, message string) {
	if l.handler != nil {
		slog.New(l.handler).Log(context.Background(), level, message)
	}
}

// lineHandler is a slog.Handler for outputs that take plain sentences. Our
// messages carry their details in the text, so it has no use for attributes.
type lineHandler struct {
	least     slog.Level
	printLine func(level slog.Level, message string)
}

func (h lineHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.least
}

func (h lineHandler) Handle(_ context.Context, record slog.Record) error {
	h.printLine(record.Level, record.Message)
	return nil
}

func (h lineHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h lineHandler) WithGroup(string) slog.Handler { return h }
