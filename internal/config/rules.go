package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"source-salesforce/internal/fault"
)

// The settings that hold rules on personal data.
const (
	BlockFields = "block_fields"
	HashFields  = "hash_fields"
	AllowFields = "allow_fields"
)

// Privacy is the settings on personal data. Package privacy gives them their meaning.
type Privacy struct {
	// Rules holds those of all three settings.
	Rules []Rule
	// HashKey is set if any rule hashes.
	HashKey string
}

// Rule is one entry of block_fields, hash_fields or allow_fields.
type Rule struct {
	Setting string
	// Text is the rule as it was written, less any blanks.
	Text string
	// Object and Field are patterns in lower case. Both are * in a rule on a type.
	Object, Field string
	// Type is a field type in lower case, or empty.
	Type string
}

// String names the rule in a message.
func (r Rule) String() string { return r.Setting + " " + r.Text }

// NamesObject reports that the rule is about one object, which it names in full.
func (r Rule) NamesObject() bool { return !strings.ContainsAny(r.Object, "*?") }

// NamesField reports that the rule is about one field of one object.
func (r Rule) NamesField() bool { return r.NamesObject() && !strings.ContainsAny(r.Field, "*?") }

// FitsObject reports whether the rule is about the object, in any letter case.
func (r Rule) FitsObject(object string) bool { return fits(r.Object, object) }

// FitsField reports whether the rule is about a field of an object that it fits.
func (r Rule) FitsField(field, fieldType string) bool {
	if r.Type != "" {
		return strings.EqualFold(r.Type, fieldType)
	}
	return fits(r.Field, field)
}

func fits(pattern, name string) bool {
	matched, _ := path.Match(pattern, strings.ToLower(name)) // A parsed pattern is well formed.
	return matched
}

// fieldTypes is every type that a describe is known to give a field.
var fieldTypes = strings.Fields(`address anytype base64 boolean combobox complexvalue currency
	datacategorygroupreference date datetime double email encryptedstring id int json junctionidlist location
	long multipicklist percent phone picklist reference string textarea time url`)

var (
	fieldRule = regexp.MustCompile(`^([A-Za-z*?][\w*?]*)\s*\.\s*([A-Za-z*?][\w*?]*)$`)
	typeRule  = regexp.MustCompile(`(?i)^type\s*:\s*(.*)$`)
)

// ParseRule reads one rule of a setting.
func ParseRule(setting, text string) (Rule, *fault.Error) {
	if match := typeRule.FindStringSubmatch(text); match != nil {
		fieldType := strings.ToLower(match[1])
		if !slices.Contains(fieldTypes, fieldType) {
			return Rule{}, fault.Configf("has %.80q, which names no field type", text).Fix("Use one of: %s.", strings.Join(fieldTypes, ", "))
		}
		return Rule{Setting: setting, Text: "type:" + match[1], Object: "*", Field: "*", Type: fieldType}, nil
	}
	match := fieldRule.FindStringSubmatch(text)
	if match == nil {
		return Rule{}, fault.Configf("has %.80q, which is not a rule", text).
			Fix("Give an object and a field by their API names, as in Contact.Email or *.SSN*, or a type, as in type:phone.")
	}
	return Rule{Setting: setting, Text: match[1] + "." + match[2], Object: strings.ToLower(match[1]), Field: strings.ToLower(match[2])}, nil
}

const hashKeyVariable = "SALESFORCE_HASH_KEY"

func (d *decoder) privacy(s privacySettings) Privacy {
	privacy := Privacy{Rules: slices.Concat(d.rules(BlockFields, s.BlockFields), d.rules(HashFields, s.HashFields), d.rules(AllowFields, s.AllowFields))}
	if len(s.HashFields) == 0 {
		return privacy
	}
	// Unlike a login, the key comes from the environment for the protocol commands too.
	variable := strings.TrimSpace(os.Getenv(hashKeyVariable))
	privacy.HashKey = cmp.Or(s.HashKey, variable)
	if variable != "" && variable != privacy.HashKey {
		d.log.Infof("%s is not used, because config %s has its own hash_key.", hashKeyVariable, d.path)
	}
	d.require("hash_key", privacy.HashKey, "hash_fields needs a secret key. Set it, or "+hashKeyVariable+", to a long random text, as `openssl rand -hex 32` prints.")
	return privacy
}

func (d *decoder) rules(setting string, texts []string) []Rule {
	var rules []Rule
	for _, text := range texts {
		rule, problem := ParseRule(setting, text)
		d.refuse(setting, problem)
		rules = append(rules, rule)
	}
	return rules
}

var (
	privacyKeys = []string{BlockFields, HashFields, AllowFields, "hash_key"}
	nonLetters  = regexp.MustCompile(`[^a-z]`)
	// reworded matches other words for those keys, such as blocked_columns and hash_secret.
	reworded = regexp.MustCompile(`^(?:salesforce)?(?:(?:fields?|columns?)(?:to)?)?(block|hash|allow)(?:ed|ing)?(?:list)?(?:fields?|columns?|rules?|(key|secret|salt))?(?:list)?$`)
)

// nearMissEdits lets two letters be swapped, or "ed" be added to the verb.
const nearMissEdits = 2

// privacyKeyLike returns the setting on personal data that an unknown key is probably meant to be, or "".
func privacyKeyLike(key string) string {
	letters := nonLetters.ReplaceAllString(strings.ToLower(key), "")
	if match := reworded.FindStringSubmatch(letters); match != nil {
		if match[2] != "" {
			return "hash_key"
		}
		return match[1] + "_fields"
	}
	for _, known := range privacyKeys {
		bare := strings.ReplaceAll(known, "_", "")
		if len(letters) <= len(bare)+nearMissEdits && levenshtein.ComputeDistance(letters, bare) <= nearMissEdits {
			return known
		}
	}
	return ""
}

// refuseNearMiss reports whether an unknown member looks like a setting on
// personal data, or holds one. A mere warning would let the data through.
func (d *decoder) refuseNearMiss(prefix string, m member) bool {
	key := prefix + m.key
	meant := privacyKeyLike(m.key)
	if meant == "" {
		inner := nestedPrivacyKey(m.value)
		key += "." + inner
		meant = privacyKeyLike(inner)
	}
	if meant != "" {
		d.refuse(fmt.Sprintf("%.80q", key), fault.Configf("is not a setting, so it would protect nothing").
			Fix("Write %q, at the top level of the config, or remove it.", meant))
	}
	return meant != ""
}

func nestedPrivacyKey(value json.RawMessage) string {
	doc, _ := parseDocument(value)
	for _, m := range doc {
		if privacyKeyLike(m.key) != "" {
			return m.key
		}
	}
	return ""
}
