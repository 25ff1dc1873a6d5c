package doctor

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

// A message of Salesforce's may quote a record, a username, or the values of a
// row filter. So it is never shown, and its code stands for it.

var (
	apiName   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	errorCode = regexp.MustCompile(`^[A-Z][A-Z_]{2,79}$`)
	// quotedMessage is an APIError's message, and whatever follows it in a line.
	quotedMessage = regexp.MustCompile(`(?s)(Salesforce answered [^:]*):.*`)
	// A username has the shape of an email address. A refused login may quote it.
	username = regexp.MustCompile(`[^\s@]+@[^\s@]+`)
)

// codeOf names a failed call by its code alone.
func codeOf(err error) string {
	refused, ok := errors.AsType[*salesforce.APIError](err)
	switch {
	case !ok:
		return "no usable answer"
	case errorCode.MatchString(refused.Code):
		return refused.Code
	}
	return fmt.Sprintf("HTTP %d", refused.Status)
}

// refusedBecause completes the sentence "This is unknown, because ...".
func refusedBecause(what string, err error) string {
	return fmt.Sprintf("the org did not give %s (%s)", what, codeOf(err))
}

func privateText(text string) string {
	return username.ReplaceAllString(quotedMessage.ReplaceAllString(text, "$1"), "[username]")
}

// privateError keeps an error's class and remedy, less what Salesforce said.
func privateError(err error) error {
	if err == nil {
		return nil
	}
	private := &fault.Error{Kind: fault.KindOf(err)}
	text := err.Error()
	if classed, ok := errors.AsType[*fault.Error](err); ok && classed.Remedy != "" && strings.HasSuffix(text, classed.Error()) {
		text = strings.TrimSuffix(text, classed.Error()) + classed.Cause.Error()
		private.Remedy = classed.Remedy
	}
	private.Cause = reworded{privateText(text), err}
	return private
}

// reworded is an error under another text.
type reworded struct {
	text  string
	cause error
}

func (r reworded) Error() string { return r.text }

func (r reworded) Unwrap() error { return r.cause }

func privateLog(log logs.Logger) logs.Logger {
	return logs.From(slog.LevelDebug, func(level slog.Level, message string) {
		switch {
		case level >= slog.LevelWarn:
			log.Warnf("%s", privateText(message))
		case level == slog.LevelInfo:
			log.Infof("%s", privateText(message))
		default:
			log.Debugf("%s", privateText(message))
		}
	})
}
