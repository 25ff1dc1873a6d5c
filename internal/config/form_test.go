package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/logs"
)

// formField is what Airbyte's form reads of a schema.
type formField struct {
	// Type is a name, a list of names, or nil.
	Type       any
	Properties map[string]formField
	Items      *formField
	Default    any
	Examples   []any
	Hidden     bool `json:"airbyte_hidden"`
}

func formOf(t *testing.T, spec json.RawMessage) formField {
	t.Helper()
	var wrapped struct{ ConnectionSpecification formField }
	require.NoError(t, json.Unmarshal(spec, &wrapped))
	return wrapped.ConnectionSpecification
}

func endsListItem(r rune) bool { return r == ',' || r == ';' }

// save returns what Airbyte stores when someone opens the form and saves it.
func (f formField) save(value any) any {
	switch f.Type {
	case "object":
		given, _ := value.(map[string]any)
		saved := map[string]any{}
		for key, field := range f.Properties {
			member := given[key]
			if member == nil {
				member = field.Default
			}
			if member = field.save(member); member != nil {
				saved[key] = member
			}
		}
		return saved
	case "array":
		items, _ := value.([]any)
		saved := []any{}
		for _, item := range items {
			text, isText := item.(string)
			if !isText {
				saved = append(saved, f.Items.save(item))
			}
			for part := range strings.FieldsFuncSeq(text, endsListItem) {
				saved = append(saved, strings.TrimSpace(part))
			}
		}
		return saved
	case "string":
		if text, _ := value.(string); strings.TrimSpace(text) != "" {
			return strings.TrimSpace(text)
		}
		return nil
	}
	return value
}

func (f formField) saveText(t *testing.T, config string) string {
	t.Helper()
	var given any
	require.NoError(t, json.Unmarshal([]byte(config), &given))
	saved, err := json.Marshal(f.save(given))
	require.NoError(t, err)
	return string(saved)
}

// filled returns a value for every setting that a type declares, at every depth.
func filled(t reflect.Type) any {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[parser]()) {
		return "text"
	}
	switch t.Kind() {
	case reflect.Struct:
		members := map[string]any{}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
				members[key] = filled(field.Type)
			}
		}
		return members
	case reflect.Map:
		return map[string]any{"Account": filled(t.Elem()), "Contact": filled(t.Elem())}
	case reflect.Slice:
		return []any{filled(t.Elem()), filled(t.Elem())}
	case reflect.String:
		return "text"
	case reflect.Bool:
		return true
	}
	return 1
}

func TestASaveOfTheFormKeepsEverySettingThatIsDeclared(t *testing.T) {
	source := filled(reflect.TypeFor[settings]())
	assert.Equal(t, source, formOf(t, Spec()).save(source))
	destination := filled(reflect.TypeFor[destinationSettings]())
	assert.Equal(t, destination, formOf(t, DestinationSpec()).save(destination))
}

func TestASaveOfTheFormChangesNoConfigsMeaning(t *testing.T) {
	form := formOf(t, Spec())
	for name, members := range map[string]string{
		"the smallest":  login,
		"every setting": login + "," + everySetting,
		"several objects": login + `,"objects":{"Account":{"where":"Type = 'a;b,c'"},
			"Contact":{"where":"Email != null","exclude_fields":["Fax","Phone"]}}`,
		"both spellings": login + `,"objects":{"Lead":{"history":true}},"object_settings":[{"name":"Account","cursor":"CreatedDate"}]`,
		"no objects":     login + `,"objects":null`,
		"an sfdx URL":    `"sfdx_auth_url":"force://PlatformCLI::token@acme.my.salesforce.com"`,
		"only a session": `"access_token":"t","instance_url":"https://acme.my.salesforce.com"`,
	} {
		saved := form.saveText(t, "{"+members+"}")
		assert.Equal(t, clean(t, members), clean(t, saved[1:len(saved)-1]), name)
	}

	saved := formOf(t, DestinationSpec()).saveText(t, `{"destination_path":"a.duckdb","schema":"crm","delete_mode":"hard"}`)
	destination, err := LoadDestination(writeConfig(t, saved), logs.Logger{})
	require.NoError(t, err)
	assert.Equal(t, Destination{Path: "a.duckdb", Schema: "crm", HardDelete: true}, destination)
}

func TestASaveOfTheFormDropsTheOpenKeysOfAPlainObject(t *testing.T) {
	plain := formField{Type: "object", Properties: map[string]formField{"Account": {}}}
	assert.JSONEq(t, `{"Account":1}`, plain.saveText(t, `{"Account":1,"Contact":2}`))
}

// faults lists what the form could not show or keep of a field and those within it.
func (f formField) faults(path string) (faults []string) {
	_, plain := f.Type.(string)
	switch {
	case !plain && !f.Hidden:
		faults = append(faults, path+" has no single type, so it has to be hidden")
	case f.Type == "object" && len(f.Properties) == 0:
		faults = append(faults, path+" has open keys: make it a list of objects with a name")
	case f.Type == "array" && f.Items == nil:
		faults = append(faults, path+" has items of no type")
	case f.Type == "array":
		faults = f.Items.faults(path + "[]")
		if strings.ContainsFunc(fmt.Sprint(f.Examples, f.Items.Examples), endsListItem) {
			faults = append(faults, path+" has an example that the form would split")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.Properties)) {
		faults = append(faults, f.Properties[key].faults(path+"."+key)...)
	}
	return faults
}

func TestEverySettingHasAShapeThatTheFormTakes(t *testing.T) {
	assert.Empty(t, formOf(t, Spec()).faults("source"))
	assert.Empty(t, formOf(t, DestinationSpec()).faults("destination"))

	for name, field := range map[string]formField{
		"a map":                {Type: "object"},
		"an untyped list":      {Type: "array"},
		"a list of anything":   {Type: "array", Items: &formField{}},
		"a shown list of both": {Type: []any{"object", "null"}},
		"items with commas":    {Type: "array", Items: &formField{Type: "string", Examples: []any{"a,b"}}},
	} {
		assert.Len(t, field.faults(name), 1, name)
	}
}
