package config

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"
)

// group is a section of Airbyte's form.
type group struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	settings any
}

var groups = []group{
	{"login", "Login", loginSettings{}},
	{"objects", "Objects and fields", objectSettings{}},
	{"privacy", "Personal data", privacySettings{}},
	{"rows", "Rows", rowSettings{}},
	{"api", "API and quota", apiSettings{}},
	{"sync", "For the sync command only", syncSettings{}},
}

// Spec returns the source's Airbyte ConnectorSpecification.
func Spec() json.RawMessage {
	// Nothing is required, since each login flow needs other keys.
	form := &jsonschema.Schema{
		Type:       "object",
		Properties: jsonschema.NewProperties(),
		Extras:     map[string]any{"groups": groups},
	}
	for _, g := range groups {
		for key, property := range schemaOf(reflect.TypeOf(g.settings)).Properties.FromOldest() {
			annotate(property, "group", g.ID)
			keepOpenKeys(property)
			form.Properties.Set(key, property)
		}
	}
	return specification("Salesforce source", form, nil)
}

// keepOpenKeys protects a map from Airbyte's form. A save drops every key that
// a plain object does not list, but leaves a value with a list of types whole.
func keepOpenKeys(property *jsonschema.Schema) {
	if property.Type == "object" && property.AdditionalProperties == jsonschema.TrueSchema {
		property.Type = ""
		annotate(property, "type", []string{"object", "null"})
	}
}

// specification completes a connector's form, and wraps it as the protocol asks.
// Only a destination has sync modes.
func specification(title string, form *jsonschema.Schema, syncModes []string) json.RawMessage {
	form.Version = "http://json-schema.org/draft-07/schema#"
	form.Title = title
	form.AdditionalProperties = jsonschema.TrueSchema
	numberFields(form)
	// A schema holds only plain values, so this cannot fail.
	spec, _ := json.Marshal(struct {
		ProtocolVersion     string             `json:"protocol_version"`
		SupportsIncremental bool               `json:"supportsIncremental"`
		SyncModes           []string           `json:"supported_destination_sync_modes,omitempty"`
		Form                *jsonschema.Schema `json:"connectionSpecification"`
	}{"0.2.0", true, syncModes, form})
	return spec
}

// numberFields gives the form's fields the order in which they are declared.
func numberFields(schema *jsonschema.Schema) {
	if schema.Items != nil {
		numberFields(schema.Items)
	}
	if schema.Properties == nil {
		return
	}
	for order, property := range slices.Collect(schema.Properties.ValuesFromOldest()) {
		annotate(property, "order", order)
		numberFields(property)
	}
}

func annotate(schema *jsonschema.Schema, keyword string, value any) {
	if schema.Extras == nil {
		schema.Extras = map[string]any{}
	}
	schema.Extras[keyword] = value
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		Anonymous:                  true,
		DoNotReference:             true,
		AllowAdditionalProperties:  true,
		RequiredFromJSONSchemaTags: true,
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			if t == reflect.TypeFor[byteCount]() {
				return &jsonschema.Schema{Type: "integer"}
			}
			if reflect.PointerTo(t).Implements(reflect.TypeFor[parser]()) {
				return &jsonschema.Schema{Type: "string"}
			}
			if t == reflect.TypeFor[objectMap]() {
				return objectMapSchema()
			}
			return nil
		},
	}
	schema := reflector.ReflectFromType(t)
	schema.Version = ""
	return schema
}

// objectMapSchema describes one entry as a sample: Airbyte allows neither a
// schema for arbitrary keys nor an object without properties.
func objectMapSchema() *jsonschema.Schema {
	sample := schemaOf(reflect.TypeFor[Object]())
	sample.Title = "Account"
	sample.Description = "Any other object takes the same settings under its own name."
	schema := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.TrueSchema}
	schema.Properties.Set(sample.Title, sample)
	return schema
}
