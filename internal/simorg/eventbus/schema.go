package eventbus

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/simorg"
)

// changeTypes are the symbols of the header's enum, in order.
var changeTypes = []string{
	"CREATE", "UPDATE", "DELETE", "UNDELETE",
	"GAP_CREATE", "GAP_UPDATE", "GAP_DELETE", "GAP_UNDELETE", "GAP_OVERFLOW", "SNAPSHOT",
}

// column is a top-level field of an event: a plain one, or a compound of parts.
type column struct {
	simorg.Field
	parts []simorg.Field
}

// eventSchema is the layout of an object's events. Its columns follow the header.
type eventSchema struct {
	id      string
	columns []column
}

func eventName(object string) string {
	if strings.HasSuffix(object, "__c") {
		object = strings.TrimSuffix(object, "c")
	}
	return object + "ChangeEvent"
}

// schemaOf returns the schema of an object's present fields.
func (b *Bus) schemaOf(object string) eventSchema {
	columns := columnsOf(b.org.Fields(object))
	return eventSchema{id: b.register(schemaJSON(object, columns)), columns: columns}
}

// register makes a schema known under an id that follows from its text.
func (b *Bus) register(text string) string {
	sum := sha256.Sum256([]byte(text))
	id := base64.RawURLEncoding.EncodeToString(sum[:16])
	b.mu.Lock()
	defer b.mu.Unlock()
	b.schemas[id] = text
	return id
}

func columnsOf(fields []simorg.Field) (columns []column) {
	for _, f := range fields {
		absent := slices.Contains([]string{"Id", "IsDeleted", "SystemModstamp", "LastActivityDate"}, f.Name)
		if absent || f.Type == simorg.Base64 || f.Compound != "" && f.Compound != f.Name {
			continue
		}
		c := column{Field: f}
		for _, part := range fields {
			if part.Compound == f.Name && part.Name != f.Name {
				c.parts = append(c.parts, part)
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// avroType gives a field's Avro type, and the doc that alone tells dates apart.
func avroType(f simorg.Field) (name, doc string) {
	switch f.Type {
	case simorg.Boolean:
		return "boolean", "Data:Boolean"
	case simorg.Int:
		return "int", "Data:Integer"
	case simorg.Long:
		return "long", "Data:Long"
	case simorg.Double, simorg.Currency, simorg.Percent:
		return "double", "Data:Double"
	case simorg.Date:
		return "long", "Data:DateOnly"
	case simorg.DateTime:
		return "long", "Data:DateTime"
	case simorg.Time:
		return "long", "Data:TimeOnly"
	case simorg.Reference:
		return "string", "ForeignKey:EntityId"
	default:
		return "string", "Data:Text"
	}
}

// partName is Street for BillingStreet of BillingAddress, and Latitude for
// Site__Latitude__s of Site__c.
func (c column) partName(part simorg.Field) string {
	stem := strings.TrimSuffix(c.Name, "Address")
	if strings.HasSuffix(c.Name, "__c") {
		stem = strings.TrimSuffix(c.Name, "c")
	}
	return strings.TrimSuffix(strings.TrimPrefix(part.Name, stem), "__s")
}

const headerJSON = `{"name":"ChangeEventHeader","type":{"type":"record","name":"ChangeEventHeader","fields":[
{"name":"entityName","type":"string"},
{"name":"recordIds","type":{"type":"array","items":"string"}},
{"name":"changeType","type":{"type":"enum","name":"ChangeType","symbols":%s}},
{"name":"changeOrigin","type":"string"},
{"name":"transactionKey","type":"string"},
{"name":"sequenceNumber","type":"int"},
{"name":"commitTimestamp","type":"long"},
{"name":"commitNumber","type":"long"},
{"name":"commitUser","type":"string"},
{"name":"nulledFields","type":{"type":"array","items":"string"}},
{"name":"diffFields","type":{"type":"array","items":"string"}},
{"name":"changedFields","type":{"type":"array","items":"string"}}]}}`

func schemaJSON(object string, columns []column) string {
	optional := func(name, typeJSON, doc string) string {
		return fmt.Sprintf(`{"name":%q,"type":["null",%s],"doc":%q,"default":null}`, name, typeJSON, doc)
	}
	plain := func(name string, f simorg.Field) string {
		typeName, doc := avroType(f)
		return optional(name, `"`+typeName+`"`, doc)
	}
	record := func(name string, fields []string) string {
		return fmt.Sprintf(`{"type":"record","name":%q,"namespace":"com.sforce.eventbus","fields":[%s]}`, name, strings.Join(fields, ","))
	}
	symbols, _ := json.Marshal(changeTypes) // Strings always marshal.
	fields := []string{fmt.Sprintf(headerJSON, symbols)}
	for _, c := range columns {
		if c.parts == nil {
			fields = append(fields, plain(c.Name, c.Field))
			continue
		}
		var parts []string
		for _, part := range c.parts {
			parts = append(parts, plain(c.partName(part), part))
		}
		fields = append(fields, optional(c.Name, record(c.Name+"Parts", parts), "Data:Compound"))
	}
	return record(eventName(object), fields)
}
