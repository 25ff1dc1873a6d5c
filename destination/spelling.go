package destination

import (
	"bytes"
	"regexp"

	"source-salesforce/internal/rows"
)

// longestSpelling bounds the values that are tried in another spelling.
const longestSpelling = 64

var (
	dateAndClock = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) `)
	// clockAndZone splits a time into what precedes its seconds, its seconds, and its zone.
	clockAndZone = regexp.MustCompile(`^((?:\d{4}-\d\d-\d\dT)?\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
	midnight     = regexp.MustCompile(`T00:00:00(\.0+)?(Z|\+00:?00)?$`)

	booleans = map[string]string{
		"true": "true", "t": "true", "yes": "true", "y": "true", "1": "true",
		"false": "false", "f": "false", "no": "false", "n": "false", "0": "false",
	}
)

// normalizeSpelling rewrites what databases print, such as 1 for true or a space
// for the T of a timestamp, into the spelling that the protocol asks for.
func normalizeSpelling(text []byte, kind rows.Kind) []byte {
	if len(text) > longestSpelling {
		return nil
	}
	text = bytes.TrimSpace(text)
	switch kind {
	case rows.Boolean:
		return []byte(booleans[string(bytes.ToLower(text))])
	case rows.Integer, rows.Double, rows.Decimal:
		if bytes.HasPrefix(text, []byte("+-")) {
			return nil
		}
		return bytes.TrimPrefix(text, []byte("+"))
	case rows.Date:
		return midnight.ReplaceAll(normalizeTime(text), nil)
	case rows.Timestamp:
		if len(text) == len("2006-01-02") {
			return []byte(string(text) + "T00:00:00")
		}
	}
	return normalizeTime(text)
}

// normalizeTime gives a time, with or without a date, its seconds and an RFC 3339 zone.
func normalizeTime(text []byte) []byte {
	text = dateAndClock.ReplaceAll(bytes.ToUpper(text), []byte("${1}T"))
	parts := clockAndZone.FindStringSubmatch(string(text))
	if parts == nil {
		return text
	}
	minutes, seconds, zone := parts[1], parts[2], parts[3]
	if seconds == "" {
		seconds = ":00"
	}
	switch {
	case zone == "UTC", zone == "GMT":
		zone = "Z"
	case len(zone) == len("+02"):
		zone += ":00"
	}
	return []byte(minutes + seconds + zone)
}
