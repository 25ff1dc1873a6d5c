package destination

import (
	"encoding/json"
	"slices"
	"strings"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/scan"
)

// property is as much of a JSON Schema as decides a column's type.
type property struct {
	Type        json.RawMessage   `json:"type"`
	Format      string            `json:"format"`
	AirbyteType string            `json:"airbyte_type"`
	OneOf       []json.RawMessage `json:"oneOf"`
	AnyOf       []json.RawMessage `json:"anyOf"`
	Properties  json.RawMessage   `json:"properties"`
	airbyte.Hints
	Object *airbyte.ObjectHints `json:"salesforce_object"`
}

// parseProperty takes what it can. A schema that says nothing usable gives a JSON column.
func parseProperty(schema json.RawMessage) (p property) {
	_ = json.Unmarshal(schema, &p)
	return p
}

// members calls each for the members of a JSON object, in order. Any other value has none.
func members(object []byte, each func(key string, value []byte)) {
	j := scan.JSON{Buf: object}
	j.Expect('{')
	for first := true; j.More('}', first); first = false {
		key := string(j.Key())
		j.Peek()
		start := j.Pos
		if j.Value(); j.Err == nil {
			each(key, object[start:j.Pos])
		}
	}
}

// at returns the schema of a nested property.
func (p property) at(path []string) (found property, ok bool) {
	if len(path) == 0 {
		return p, true
	}
	members(p.Properties, func(key string, value []byte) {
		if key == path[0] {
			found, ok = parseProperty(value).at(path[1:])
		}
	})
	return found, ok
}

// types returns the JSON types that the property allows, and whether null is the only one.
func (p property) types() (types []string, onlyNull bool) {
	if json.Unmarshal(p.Type, &types) != nil && len(p.Type) > 0 {
		types = []string{strings.Trim(string(p.Type), `"`)}
	}
	listed := len(types)
	types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })
	slices.Sort(types)
	return types, listed > 0 && len(types) == 0
}

func (p property) kind() rows.Kind {
	if p.SalesforceType != "" {
		return rows.KindOfSalesforce(p.SalesforceType)
	}
	types, _ := p.types()
	switch strings.Join(types, " ") {
	case "":
		return p.unionKind()
	case "boolean":
		return rows.Boolean
	case "integer":
		return rows.Integer
	case "number", "integer number":
		if p.AirbyteType == "integer" {
			return rows.Integer
		}
		return rows.Double
	case "string":
		return p.stringKind()
	}
	return rows.JSON
}

func (p property) stringKind() rows.Kind {
	switch {
	case p.Format == "date":
		return rows.Date
	case p.Format == "time":
		return rows.Time
	case p.Format == "date-time" && p.AirbyteType == "timestamp_without_timezone":
		return rows.LocalTimestamp
	case p.Format == "date-time":
		return rows.Timestamp
	}
	return rows.Text
}

// unionKind is the kind that all options other than null share, or else JSON.
func (p property) unionKind() rows.Kind {
	var kinds []rows.Kind
	for _, schema := range slices.Concat(p.OneOf, p.AnyOf) {
		option := parseProperty(schema)
		if _, onlyNull := option.types(); !onlyNull {
			kinds = append(kinds, option.kind())
		}
	}
	if kinds = slices.Compact(kinds); len(kinds) == 1 {
		return kinds[0]
	}
	return rows.JSON
}
