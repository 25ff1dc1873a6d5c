package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/invopop/jsonschema"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

// foreignKeys belong to the configs of other Salesforce sources, and change nothing here.
var foreignKeys = []string{"stream_slice_step", "preserve_na_values", "num_workers", "sourceType"}

// decoder fills the settings structs from a document and gathers every problem.
type decoder struct {
	path string
	log  logs.Logger
	// ignored holds the keys that are no settings, yet get no warning.
	ignored  []string
	problems []error
	// refused holds the keys that have a problem, so that each gets only one.
	refused map[string]bool
	// strictOnPrivacy makes an error of an unknown key that resembles a setting on personal data.
	strictOnPrivacy bool
}

func newDecoder(path string, log logs.Logger, ignored ...string) *decoder {
	return &decoder{path: path, log: log, ignored: ignored, refused: map[string]bool{}}
}

// refuse records a problem with a setting. The message is the key followed by
// the problem's cause, as in "api cannot be ...". A nil problem is ignored.
func (d *decoder) refuse(key string, problem *fault.Error) {
	if problem != nil && !d.refused[key] {
		d.refused[key] = true
		d.problems = append(d.problems, fault.Configf("config %s: %s %w", d.path, key, problem.Cause).Fix("%s", problem.Remedy))
	}
}

func (d *decoder) err() error { return errors.Join(d.problems...) }

// decode fills the struct that target points to. prefix is its place in the config.
func (d *decoder) decode(prefix string, doc document, target any) {
	value := reflect.ValueOf(target).Elem()
	schema := schemaOf(value.Type())
	for _, field := range reflect.VisibleFields(value.Type()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property, described := schema.Properties.Get(key)
		if !described {
			continue
		}
		into := value.FieldByIndex(field.Index).Addr().Interface()
		if property.Default != nil {
			d.set(prefix+key, quote(fmt.Sprint(property.Default)), property, into)
		}
		given := doc.values(key)
		switch {
		case len(given) > 1:
			d.refuse(prefix+key, fault.Configf("is set more than once").Fix("Keep one."))
		case len(given) == 1:
			d.set(prefix+key, given[0], property, into)
		case key == "value" && slices.ContainsFunc(doc, func(m member) bool { return m.is(key) }):
			// A criterion's value has to be there, but may be empty.
		case property.Default == nil && slices.Contains(schema.Required, key):
			d.refuse(prefix+key, fault.Configf("is missing").Fix("Add it, or remove the entry."))
		}
	}
	d.warnOfUnknown(prefix, doc, slices.Collect(schema.Properties.KeysFromOldest()))
}

func (d *decoder) warnOfUnknown(prefix string, doc document, known []string) {
	for _, m := range doc {
		if slices.ContainsFunc(known, m.is) || slices.ContainsFunc(d.ignored, m.is) || strings.HasPrefix(m.key, "_") {
			continue
		}
		if d.strictOnPrivacy && d.refuseNearMiss(prefix, m) {
			continue
		}
		key := strings.ToLower(fmt.Sprintf("%.80s", m.key))
		nearest := slices.MinFunc(known, func(a, b string) int {
			return levenshtein.ComputeDistance(key, a) - levenshtein.ComputeDistance(key, b)
		})
		d.log.Warnf("config %s: %.80q is not a setting and has no effect. Did you mean %q?", d.path, prefix+m.key, nearest)
	}
}

func (d *decoder) set(key string, value json.RawMessage, property *jsonschema.Schema, into any) {
	switch into := into.(type) {
	case *[]string:
		*into = d.names(key, value)
	case *targetList:
		*into = d.targets(key, value)
	case *[]Criterion:
		*into = decodeList[Criterion](d, key, value)
	case *[]namedObject:
		*into = decodeList[namedObject](d, key, value)
	case *objectMap:
		*into = d.objects(key, value)
	default:
		text, ok := scalar(value)
		// A secret or a name that was typed as a bare number is still text; true is not.
		isBool := value[0] == 't' || value[0] == 'f'
		if !ok || isBool && property.Type != "boolean" {
			d.refuse(key, fault.Configf("has the wrong type").Fix("Make it a JSON %s.", property.Type))
			return
		}
		d.refuse(key, setScalar(text, property, into))
	}
}

func setScalar(text string, property *jsonschema.Schema, into any) (problem *fault.Error) {
	switch into := into.(type) {
	case parser:
		return into.parse(text)
	case *string:
		*into, problem = choose(text, property.Enum)
	case *bool:
		*into, problem = parseBool(text)
	case *float64:
		*into, problem = parsePercent(text)
	case *int:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || number != math.Trunc(number) || number < 1 || number > math.MaxInt32 {
			return invalidValue(text).Fix("Give a whole number from 1 to %d, in digits only.", math.MaxInt32)
		}
		*into = int(number)
	}
	return problem
}

// names takes a list of strings, or one string with commas.
func (d *decoder) names(key string, value json.RawMessage) []string {
	var items, names []string
	if value[0] == '"' {
		text, _ := scalar(value)
		items = []string{text}
	} else if json.Unmarshal(value, &items) != nil {
		d.refuse(key, fault.Configf("is not a list of names").Fix(`Write it like ["Name", "Other"].`))
		return nil
	}
	for name := range strings.SplitSeq(strings.Join(items, ","), ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// targets takes a list of strings, or one string.
func (d *decoder) targets(key string, value json.RawMessage) targetList {
	if value[0] == '"' {
		text, _ := scalar(value)
		return targetList{text}
	}
	var targets targetList
	if json.Unmarshal(value, &targets) != nil {
		d.refuse(key, fault.Configf("is not a list of targets").Fix(`Write it like ["parquet:out", "postgres://USER@HOST/DB"].`))
	}
	return targets
}

func decodeList[T any](d *decoder, key string, value json.RawMessage) []T {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		d.refuse(key, fault.Configf("is not a list").Fix("Write it like [{...}, {...}]."))
	}
	var list []T
	for i, item := range items {
		var entry T
		if d.entry(fmt.Sprintf("%s[%d]", key, i), item, &entry) {
			list = append(list, entry)
		}
	}
	return list
}

// entry decodes a nested object, and reports whether it is one.
func (d *decoder) entry(key string, value json.RawMessage, target any) bool {
	doc, ok := d.nested(key, value)
	if ok {
		d.decode(key+".", doc, target)
	}
	return ok
}

func (d *decoder) nested(key string, value json.RawMessage) (document, bool) {
	doc, ok := parseDocument(value)
	if !ok && !isUnset(value) {
		d.refuse(key, fault.Configf("is not a JSON object").Fix(`Write it like {"key": value}.`))
	}
	return doc, ok
}
