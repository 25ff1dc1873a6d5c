package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sosodev/duration"

	"source-salesforce/internal/fault"
)

// parser is a setting that is written as a string and means something else.
type parser interface {
	parse(text string) *fault.Error
}

// wrong quotes the value, so it is not for secrets.
func wrong(text string) *fault.Error { return fault.Configf("cannot be %.40q", text) }

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")

// choose returns the choice that text spells, or text itself where any is allowed.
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
	return "", wrong(text).Fix("Use one of: %s.", strings.Join(names, ", "))
}

func parseBool(text string) (bool, *fault.Error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, wrong(text).Fix("Use true or false.")
}

func parsePercent(text string) (float64, *fault.Error) {
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if err == nil && percent > 0 && percent <= 100 {
		return percent, nil
	}
	return 0, wrong(text).Fix("Give a number above 0 and up to 100.")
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
	return wrong(text).Fix("Give %d.0 or a later version, such as 66.0.", oldestVersion)
}

// span is a length of time.
type span time.Duration

const longestSpan = 100 * 366 * 24 * time.Hour

func (s *span) parse(text string) *fault.Error {
	length, err := time.ParseDuration(text)
	if err != nil {
		iso, err := duration.Parse(strings.ToUpper(text))
		if err != nil || !strings.ContainsAny(text, "0123456789") {
			return wrong(text).Fix("Give an ISO 8601 duration, such as PT30S, PT10M, PT2H or P7D.")
		}
		length = iso.ToTimeDuration()
		// The conversion overflows in silence.
		if days := iso.Years*365 + iso.Months*30 + iso.Weeks*7 + iso.Days + (iso.Hours+iso.Minutes/60+iso.Seconds/3600)/24; days > longestSpan.Hours()/24 {
			length = Never
		}
	}
	if length < 0 || length > longestSpan {
		return wrong(text).Fix("Give a duration from PT0S to P100Y.")
	}
	*s = span(length)
	return nil
}

// interval is a span, or Never.
type interval time.Duration

func (i *interval) parse(text string) *fault.Error {
	if strings.EqualFold(text, "never") {
		*i = interval(Never)
		return nil
	}
	problem := (*span)(i).parse(text)
	if problem != nil {
		problem.Remedy += " To turn it off, write never."
	}
	return problem
}

// date is a whole second in UTC.
type date time.Time

var (
	// Both orders of day and month are tried, so that a text with two readings is refused.
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "1/2/2006", "2/1/2006", "1-2-2006", "2-1-2006",
		"2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
	}
	clockLayouts = []string{"", "T15:04:05", " 15:04:05", "T15:04", " 15:04", "T150405", " 3:04 PM", " 3:04:05 PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"}
)

func (d *date) parse(text string) *fault.Error {
	const remedy = "Write it like 2024-05-01 or 2024-05-01T12:00:00Z."
	var found time.Time
	spelled := strings.ToUpper(fmt.Sprintf("%.80s", text))
	for _, day := range dayLayouts {
		for _, clock := range clockLayouts {
			for _, zone := range zoneLayouts {
				moment, err := time.Parse(day+clock+zone, spelled)
				if err != nil {
					continue
				}
				if !found.IsZero() && !found.Equal(moment) {
					return fault.Configf("is %q, where either number could be the month", text).Fix(remedy)
				}
				found = moment.UTC()
			}
		}
	}
	if found.IsZero() {
		return wrong(text).Fix(remedy)
	}
	if found.Year() < 1700 || found.Year() > 4000 {
		return wrong(text).Fix("Give a date in Salesforce's range, the years 1700 to 4000.")
	}
	*d = date(found.Truncate(time.Second))
	return nil
}
