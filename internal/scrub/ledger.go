package scrub

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/store"
)

const ledgerKey = "personal_data"

// ledger is what the file remembers of the rules.
type ledger struct {
	// Rules is the digest of those that every stored object was last held to.
	Rules string `json:"rules,omitempty"`
	// Hashes is keyed by object.field, in lower case.
	Hashes map[string]hashes `json:"hashes,omitempty"`
}

// hashes describes those that a field's columns may have. It is zero for a field that has none.
type hashes struct {
	// Key is the fingerprint of their hash_key.
	Key string `json:"key"`
	// SomeRows is set for the values of a field history, which has others in clear beside them.
	SomeRows bool `json:"some_rows,omitempty"`
}

func parseLedger(text string) (ledger, error) {
	l := ledger{Hashes: map[string]hashes{}}
	if text == "" {
		return l, nil
	}
	if err := json.Unmarshal([]byte(text), &l); err != nil || l.Hashes == nil {
		return l, fault.Configf("the file's setting %s, which says what is hashed, is damaged", ledgerKey).Fix("Restore the file from a backup, or sync into a new one.")
	}
	return l, nil
}

// String is the ledger as it is stored.
func (l *ledger) String() string {
	if l.Rules == "" && len(l.Hashes) == 0 {
		return ""
	}
	text, _ := json.Marshal(l) // it has only text and flags
	return string(text)
}

func (l *ledger) save(w *store.Workbench) { w.SetSetting(ledgerKey, l.String()) }

func (l *ledger) note(field string, now hashes) {
	if now.Key == "" {
		delete(l.Hashes, field)
	} else {
		l.Hashes[field] = now
	}
}

func ledgerName(object, field string) string { return strings.ToLower(object + "." + field) }

// digest is the same for the same rules in any order and letter case, and empty for none.
func digest(policy *privacy.Policy) string {
	if policy.Empty() {
		return ""
	}
	var rules []string
	for _, rule := range policy.Rules() {
		rules = append(rules, strings.ToLower(rule.String()))
	}
	slices.Sort(rules)
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(rules, "\n"))))
}
