package simorg

import "strings"

const (
	base62        = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	placeholderID = "000000000000000AAA"
)

// An org that moved between instances holds several distant clusters of Ids.
var instances = []string{"ak0", "8Z0", "B00"}

var standardPrefixes = map[string]string{
	"account": "001", "contact": "003", "user": "005", "opportunity": "006",
	"lead": "00Q", "task": "00T", "event": "00U", "case": "500", "attachment": "00P",
	"contentversion": "068", "contentdocument": "069", "contentdocumentlink": "06A",
	"opportunityhistory": "008", "recordtype": "012", "userrole": "00E",
}

// MakeID returns a valid 18-character Id under a three-character key prefix.
// Ids rise with n.
func MakeID(keyPrefix string, n int) string { return makeID(keyPrefix, "8Z0", n) }

func makeID(keyPrefix, instance string, n int) string {
	var id [18]byte
	copy(id[:], keyPrefix)
	copy(id[3:], instance)
	for i := 14; i >= 6; i-- {
		id[i] = base62[n%62]
		n /= 62
	}
	return withSuffix(id)
}

func withSuffix(id [18]byte) string {
	for group := range 3 {
		bits := 0
		for i, c := range id[group*5 : group*5+5] {
			if c >= 'A' && c <= 'Z' {
				bits |= 1 << i
			}
		}
		id[15+group] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"[bits]
	}
	return string(id[:])
}

// fullID returns the 18-character form of a valid Id of either length.
func fullID(text string) (string, bool) {
	if (len(text) != 15 && len(text) != 18) || strings.Trim(text, base62) != "" {
		return "", false
	}
	var id [18]byte
	copy(id[:], text)
	full := withSuffix(id)
	return full, len(text) == 15 || full == text
}

func (o *Org) newKeyPrefix(object string) string {
	if prefix, ok := standardPrefixes[strings.ToLower(object)]; ok {
		return prefix
	}
	n := o.prefixes
	o.prefixes++
	return string([]byte{base62[36+n/(62*62)%26], base62[n/62%62], base62[n%62]})
}

func (o *Org) newRowID(t *table) string {
	if t.generated > 0 {
		return MakeID(t.KeyPrefix, t.size())
	}
	o.rowSerial++
	return makeID(t.KeyPrefix, instances[t.size()%len(instances)], o.rowSerial*7)
}
