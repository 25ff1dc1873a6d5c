package auth

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// shortestSecret keeps a placeholder such as "secret" from blotting out plain
// words. Salesforce issues nothing so short.
const shortestSecret = 8

// secrets is the set of texts that must not be shown.
type secrets struct {
	mu sync.Mutex
	// known is sorted longest first, since one secret may contain another.
	known []string
}

func (s *secrets) add(texts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range texts {
		for _, spelling := range []string{text, url.QueryEscape(text)} {
			if len(text) >= shortestSecret && !slices.Contains(s.known, spelling) {
				s.known = append(s.known, spelling)
			}
		}
	}
	slices.SortFunc(s.known, func(a, b string) int { return len(b) - len(a) })
}

func (s *secrets) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.known {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// quote makes an OAuth error from outside fit for a terminal.
func (s *secrets) quote(code, description string) string {
	text := s.redact(strings.TrimSuffix(code+": "+description, ": "))
	return fmt.Sprintf("%.300s", strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text))
}
