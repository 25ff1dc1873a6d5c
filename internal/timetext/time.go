// Package timetext parses the times and durations that come from people and
// from other programs: in settings, flags and imported states.
//
// A time is cut into its day, its time of day and its zone. Each part is
// parsed by itself, against a short list of layouts, so any spelling of one
// part goes with any spelling of the others.
//
// Invariants:
//   - The result is in UTC, and so is a text without a zone. Neither the
//     machine's zone nor its locale plays a part.
//   - A text that has two readings, such as 01/02/2024, is refused.
//
// The fixed formats of Salesforce's rows are parsed in package rows.
package timetext

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	// ErrUnknown is the error for a text in no known spelling.
	ErrUnknown = errors.New("not a known way to write a time or a duration")
	// ErrAmbiguous is the error for a date whose day and month could be swapped.
	ErrAmbiguous = errors.New("either number could be the month")
)

// timeParts only finds where each part ends. The layouts say what is valid.
var timeParts = regexp.MustCompile(`^` +
	`(\d{8}|\w+[-/. ]+\w+[-/., ]+\d+)` + // the day: eight digits, or three fields
	`((?:T| +)\d[\d:.,]*(?: +[AP]M)?)?` + // the time of day
	`(.*)$`) // the zone

var (
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102",
		"2.1.2006", "1/2/2006", "2/1/2006", "1-2-2006", "2-1-2006",
		"2 Jan 2006", "2-Jan-2006", "2 January 2006",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
	}
	clockLayouts = []string{"", "T15:04:05", " 15:04:05", "T15:04", " 15:04", "T150405", " 3:04 PM", " 3:04:05 PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"}
)

// Parse reads a date, with or without a time of day and a zone, as a person
// would type it, in any letter case. Its error is ErrUnknown or ErrAmbiguous.
func Parse(text string) (time.Time, error) {
	parts := timeParts.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return time.Time{}, ErrUnknown
	}
	days := readings(parts[1], dayLayouts)
	clocks := readings(parts[2], clockLayouts)
	zones := readings(parts[3], zoneLayouts)
	if len(days) == 0 || len(clocks) == 0 || len(zones) == 0 {
		return time.Time{}, ErrUnknown
	}
	if len(days) > 1 {
		return time.Time{}, ErrAmbiguous
	}
	year, month, day := days[0].Date()
	hour, minute, second := clocks[0].Clock()
	_, offset := zones[0].Zone()
	return time.Date(year, month, day, hour, minute, second, clocks[0].Nanosecond(), time.FixedZone("", offset)).UTC(), nil
}

// isoLayouts are the forms of ISO 8601 that other connectors store.
var isoLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly}

// ParseISO reads a time that a program wrote: ISO 8601, where a space may
// stand for the T. Its error is ErrUnknown.
func ParseISO(text string) (time.Time, error) {
	found := readings(strings.Replace(strings.TrimSpace(text), " ", "T", 1), isoLayouts)
	if len(found) == 0 {
		return time.Time{}, ErrUnknown
	}
	return found[0].UTC(), nil
}

// readings returns the different times that the layouts make of text.
func readings(text string, layouts []string) []time.Time {
	var found []time.Time
	for _, layout := range layouts {
		reading, err := time.Parse(layout, text)
		if err == nil && !slices.ContainsFunc(found, reading.Equal) {
			found = append(found, reading)
		}
	}
	return found
}
