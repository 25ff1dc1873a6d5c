package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/config"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
)

const (
	draft07             = "http://json-schema.org/draft-07/schema#"
	defaultColumnLength = 256
	hashLength          = 64
)

// property is a nullable JSON Schema. The library's own type has room for one
// type name only, and Airbyte wants a list.
type property struct {
	Type        [2]string           `json:"type"`
	Format      string              `json:"format,omitempty"`
	AirbyteType string              `json:"airbyte_type,omitempty"`
	Items       *property           `json:"items,omitempty"`
	Properties  map[string]property `json:"properties,omitempty"`
	airbyte.Hints
	Object *airbyte.ObjectHints `json:"salesforce_object,omitempty"`
}

func nullable(jsonType string) property { return property{Type: [2]string{jsonType, "null"}} }

func propertyOf(kind rows.Kind) property {
	p := nullable("string")
	switch kind {
	case rows.Boolean:
		p = nullable("boolean")
	case rows.Integer:
		p = nullable("integer")
	case rows.Double, rows.Decimal:
		p = nullable("number")
	case rows.JSON:
		p = nullable("object")
	case rows.Date:
		p.Format = "date"
	case rows.Time:
		p.Format = "time"
		p.AirbyteType = "time_with_timezone"
	case rows.Timestamp:
		p.Format = "date-time"
		p.AirbyteType = "timestamp_with_timezone"
	}
	return p
}

func (c *Column) property(indexed, labelled bool) property {
	field := c.Field
	if c.Hashed {
		field = &salesforce.Field{Name: field.Name, Type: "string", Length: hashLength}
	}
	p := propertyOf(field.Kind())
	if field.Type == "junctionidlist" {
		id := nullable("string")
		p = nullable("array")
		p.Items = &id
	}
	if c.parts != nil && !c.Hashed {
		p.Properties = map[string]property{}
		for _, part := range c.parts {
			p.Properties[part.key] = propertyOf(part.field.Kind())
		}
	}
	// A multi-select picklist has a precision too, which counts its visible lines.
	length := cmp.Or(field.Length, field.Precision, defaultColumnLength)
	p.Hints = airbyte.Hints{SalesforceType: field.Type, ColumnLength: length, ColumnScale: c.scale(), Description: c.comment(), Indexed: indexed}
	if labelled {
		p.SalesforceName = field.Name
	}
	return p
}

// Stream describes the object for a catalog. indexed is a set of "Object.Field".
func (o *Object) Stream(cfg *config.Source, indexed map[string]bool) (airbyte.Stream, error) {
	properties := map[string]property{}
	if cfg.EmitPurged && o.ID != nil {
		properties[airbyte.DeletedAtKey] = propertyOf(rows.Timestamp)
		properties[airbyte.DeletedByKey] = propertyOf(rows.Text)
		if o.IsDeleted == nil {
			properties[airbyte.IsDeletedKey] = propertyOf(rows.Boolean)
		}
	}
	for _, column := range o.Columns {
		properties[column.Name] = column.property(indexed[o.Name+"."+column.Field.Name], cfg.FieldNames == config.NamesLabel)
	}
	o.addObjectHints(properties)
	text, err := objectSchema(o.Label, properties)
	stream := airbyte.Stream{Name: o.Name, JSONSchema: text, SupportedSyncModes: []string{airbyte.FullRefresh}}
	if o.ID != nil {
		stream.PrimaryKey = [][]string{{o.NameOf(o.ID)}}
	}
	if o.Cursor != nil {
		stream.SupportedSyncModes = append(stream.SupportedSyncModes, airbyte.Incremental)
		stream.SourceDefinedCursor = true
		stream.IsResumable = true
		stream.DefaultCursorField = []string{o.NameOf(o.Cursor)}
	}
	return stream, err
}

// addObjectHints copies the hints that shape a table into one property, which
// the platform then leaves alone.
func (o *Object) addObjectHints(properties map[string]property) {
	column := o.carrier()
	if column == nil {
		return
	}
	object := &airbyte.ObjectHints{Description: o.Label}
	for _, column := range o.Columns {
		hints := properties[column.Name].Hints
		hints.ColumnLength = 0
		hints.Indexed = false
		object.Fields = append(object.Fields, airbyte.FieldHints{Property: column.Name, Hints: hints})
	}
	carrier := properties[column.Name]
	carrier.Object = object
	if column.Kind() == rows.Text {
		carrier.Format = airbyte.CarrierFormat
	}
	properties[column.Name] = carrier
}

// carrier chooses the column for the object's hints: the Id, which users are least
// likely to deselect, or else the first that is text or JSON. The platform rebuilds
// every other type, so an object that has no such column gets nil.
func (o *Object) carrier() *Column {
	var first *Column
	for i := range o.Columns {
		column := &o.Columns[i]
		switch kind := column.Kind(); {
		case kind != rows.Text && kind != rows.JSON:
		case strings.EqualFold(column.Field.Name, "Id"):
			return column
		case first == nil:
			first = column
		}
	}
	return first
}

func objectSchema(description string, properties map[string]property) (json.RawMessage, error) {
	root := jsonschema.Schema{
		Version: draft07, Type: "object", Description: description,
		Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.TrueSchema,
	}
	names := slices.SortedFunc(maps.Keys(properties), func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	for _, name := range names {
		var keywords jsonschema.Schema
		text, err := json.Marshal(properties[name])
		if err == nil {
			err = json.Unmarshal(text, &keywords.Extras)
		}
		if err != nil {
			return nil, fmt.Errorf("encode the schema of %s: %w", name, err)
		}
		root.Properties.Set(name, &keywords)
	}
	return json.Marshal(&root)
}

// DescribeStream is the name of the stream of raw describes that Airbyte's own connector offers.
const DescribeStream = "Describe"

// Describes describes DescribeStream for a catalog.
func Describes() (airbyte.Stream, error) {
	properties := map[string]property{}
	for jsonType, names := range map[string]string{
		"array": `actionOverrides childRelationships fields namedLayoutInfos recordTypeInfos supportedScopes`,
		"boolean": `activateable compactLayoutable createable custom customSetting dataTranslationEnabled deepCloneable
			deletable deprecatedAndHidden feedEnabled hasSubtypes isInterface isSubtype layoutable mergeable mruEnabled
			queryable replicateable retrieveable searchLayoutable searchable triggerable undeletable updateable`,
		"object": `urls`,
		"string": `associateEntityType associateParentEntity defaultImplementation extendedBy extendsInterfaces
			implementedBy implementsInterfaces keyPrefix label labelPlural name networkScopeFieldName urlDetail urlEdit urlNew`,
	} {
		for name := range strings.FieldsSeq(names) {
			properties[name] = nullable(jsonType)
		}
	}
	text, err := objectSchema("The describe of each other stream in the catalog", properties)
	return airbyte.Stream{Name: DescribeStream, JSONSchema: text, SupportedSyncModes: []string{airbyte.FullRefresh}, PrimaryKey: [][]string{{"name"}}}, err
}
