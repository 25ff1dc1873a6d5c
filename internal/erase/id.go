package erase

import (
	"errors"
	"fmt"
	"strings"

	"source-salesforce/internal/salesforce"
)

const (
	// An Id's first shortLength characters identify its record, in their letter case.
	// The rest, up to longLength, only spell out that case.
	shortLength  = 15
	longLength   = 18
	prefixLength = 3
	digits       = "0123456789"
)

// parseID returns the 18-character form, in the letter case that the org uses.
func parseID(text string) (string, error) {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return !isAlphanumeric(r) }):
		return "", errors.New("an Id has only the letters A to Z and digits")
	case len(text) != shortLength && len(text) != longLength:
		return "", fmt.Errorf("an Id has %d or %d characters, and this has %d", shortLength, longLength, len(text))
	case !strings.ContainsAny(text, digits):
		return "", errors.New("every Id has digits in it")
	case len(text) == shortLength:
		return salesforce.LongID(text), nil
	}
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	const groupLength = 5
	suffix := strings.ToUpper(text[shortLength:])
	short := []byte(strings.ToLower(text[:shortLength]))
	for i, c := range short {
		if capitals := strings.IndexByte(alphabet, suffix[i/groupLength]); c >= 'a' && capitals>>(i%groupLength)&1 == 1 {
			short[i] = c - 'a' + 'A'
		}
	}
	id := salesforce.LongID(string(short))
	if id[shortLength:] != suffix {
		return "", errors.New("its last three characters do not fit the others, so one is mistyped")
	}
	return id, nil
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// hasIDShape holds for an Id, and for one whose last characters are mistyped.
func hasIDShape(text string) bool {
	return salesforce.IsID(strings.ToUpper(text)) && strings.ContainsAny(text, digits)
}
