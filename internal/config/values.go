package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/timetext"
)

// parser is a setting that is written as a string and means something else.
type parser interface {
	parse(text string) *fault.Error
}

// invalidValue quotes the value, so it must not be used for secrets.
func invalidValue(text string) *fault.Error { return fault.Configf("cannot be %.40q", text) }

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")

// choose returns the choice that matches text, ignoring case and separators.
// A setting with no list of choices takes any text.
func choose(text string, choices []any) (string, *fault.Error) {
	if len(choices) == 0 {
		return text, nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = fmt.Sprint(choice)
		if strings.EqualFold(separators.Replace(text), separators.Replace(names[i])) {
			return names[i], nil
		}
	}
	return "", invalidValue(text).Fix("Use one of: %s.", strings.Join(names, ", "))
}

func parseBool(text string) (bool, *fault.Error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, invalidValue(text).Fix("Use true or false.")
}

func parsePercent(text string) (float64, *fault.Error) {
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if err == nil && percent > 0 && percent <= 100 {
		return percent, nil
	}
	return 0, invalidValue(text).Fix("Give a number above 0 and up to 100.")
}

// version is an API version, spelled like 66.0.
type version string

const oldestVersion = 50

var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,3})(\.0+)?$`)

func (v *version) parse(text string) *fault.Error {
	if match := versionPattern.FindStringSubmatch(text); match != nil {
		if major, _ := strconv.Atoi(match[1]); major >= oldestVersion {
			*v = version(fmt.Sprintf("%d.0", major))
			return nil
		}
	}
	return invalidValue(text).Fix("Give %d.0 or a later version, such as 66.0.", oldestVersion)
}

// duration is a length of time, from zero to a hundred years.
type duration time.Duration

const longestDuration = 100 * 366 * 24 * time.Hour

func (s *duration) parse(text string) *fault.Error {
	length, err := timetext.ParseDuration(text)
	// A bare P or PT parses as zero, but in a setting it is a slip.
	if err != nil || !strings.ContainsAny(text, "0123456789") {
		return invalidValue(text).Fix("Give an ISO 8601 duration, such as PT30S, PT10M, PT2H or P7D.")
	}
	if length < 0 || length > longestDuration {
		return invalidValue(text).Fix("Give a duration from PT0S to P100Y.")
	}
	*s = duration(length)
	return nil
}

// interval is a duration, or Never.
type interval time.Duration

func (i *interval) parse(text string) *fault.Error {
	if strings.EqualFold(text, "never") {
		*i = interval(Never)
		return nil
	}
	problem := (*duration)(i).parse(text)
	if problem != nil {
		problem.Remedy += " To turn it off, write never."
	}
	return problem
}

// date is a whole second in UTC.
type date time.Time

func (d *date) parse(text string) *fault.Error {
	const remedy = "Write it like 2024-05-01 or 2024-05-01T12:00:00Z."
	found, err := timetext.Parse(text)
	if errors.Is(err, timetext.ErrAmbiguous) {
		return fault.Configf("is %q, where either number could be the month", text).Fix(remedy)
	}
	if err != nil {
		return invalidValue(text).Fix(remedy)
	}
	if found.Year() < 1700 || found.Year() > 4000 {
		return invalidValue(text).Fix("Give a date in Salesforce's range, the years 1700 to 4000.")
	}
	*d = date(found.Truncate(time.Second))
	return nil
}
