package config

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// document is a JSON object that keeps the order and the spelling of its
// members, so that saving a token changes nothing else.
type document []member

type member struct {
	key   string
	value json.RawMessage
	// exactKey means that blanks around the key make it another key.
	exactKey bool
}

// parseDocument reports false for anything but a JSON object.
func parseDocument(text []byte) (document, bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, false
	}
	var doc document
	for decoder.More() {
		token, err := decoder.Token()
		key, isKey := token.(string)
		var value json.RawMessage
		if err != nil || !isKey || decoder.Decode(&value) != nil {
			return nil, false
		}
		doc = append(doc, member{key: key, value: value})
	}
	return doc, true
}

func (m member) is(key string) bool {
	if m.exactKey {
		return strings.EqualFold(m.key, key)
	}
	return strings.EqualFold(strings.TrimSpace(m.key), key)
}

// plainJSON returns the members as encoding/json would match them: a repeated
// key takes its last value other than null, and blanks around a key count.
// The destination's configs are read by these rules.
func (d document) plainJSON() document {
	var kept document
	position := map[string]int{}
	for _, m := range d {
		m.exactKey = true
		key := strings.ToLower(m.key)
		i, repeated := position[key]
		if !repeated {
			position[key] = len(kept)
			kept = append(kept, m)
		} else if string(m.value) != "null" {
			kept[i] = m
		}
	}
	return kept
}

// values returns the different values that are set under key, in any letter case.
func (d document) values(key string) []json.RawMessage {
	var values []json.RawMessage
	for _, m := range d {
		repeated := len(values) > 0 && bytes.Equal(values[0], m.value)
		if m.is(key) && !isUnset(m.value) && !repeated {
			values = append(values, m.value)
		}
	}
	return values
}

func (d document) has(key string) bool { return len(d.values(key)) > 0 }

// with returns a copy in which key holds text.
func (d document) with(key, text string) document {
	d = slices.Clone(d)
	if !slices.ContainsFunc(d, func(m member) bool { return m.is(key) }) {
		d = append(d, member{key: key})
	}
	for i := range d {
		if d[i].is(key) {
			d[i].value = quote(text)
		}
	}
	return d
}

// without returns a copy that lacks key.
func (d document) without(key string) document {
	return slices.DeleteFunc(slices.Clone(d), func(m member) bool { return m.is(key) })
}

func (d document) json() json.RawMessage {
	members := make([]string, len(d))
	for i, m := range d {
		members[i] = string(quote(m.key)) + ":" + string(m.value)
	}
	// One line, as a protocol message needs. Every member was parsed, so this cannot fail.
	var line bytes.Buffer
	_ = json.Compact(&line, []byte("{"+strings.Join(members, ",")+"}"))
	return line.Bytes()
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text)
	return quoted
}

// scalar returns a string, number or boolean as text, without blanks around it.
func scalar(value json.RawMessage) (text string, ok bool) {
	if json.Unmarshal(value, &text) == nil {
		return strings.TrimSpace(text), true
	}
	return string(value), value[0] != '{' && value[0] != '['
}

// isUnset is true of null and of blank text, which is what forms send for an empty field.
func isUnset(value json.RawMessage) bool {
	text, ok := scalar(value)
	return ok && text == ""
}
