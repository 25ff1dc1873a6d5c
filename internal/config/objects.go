package config

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"source-salesforce/internal/fault"
)

var identifierPattern = regexp.MustCompile(`^[A-Za-z]\w{0,254}$`)

// identifier reports whether name can go into SOQL as it is.
func (d *decoder) identifier(key, name string) bool {
	plain := identifierPattern.MatchString(name)
	if !plain {
		d.refuse(key, fault.Configf("has %.80q, which is not an API name", name).Fix("Give one name of letters, digits and underscores."))
	}
	return plain
}

func (d *decoder) patterns(key string, patterns []string) {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			d.refuse(key, fault.Configf("has the malformed pattern %.80q", pattern).Fix("Use * for any text, ? for one character, and close every [."))
		}
	}
}

// objects decodes the objects setting.
func (d *decoder) objects(key string, value json.RawMessage) objectMap {
	objects := objectMap{}
	doc, _ := d.nested(key, value)
	for _, m := range doc {
		var object Object
		name := strings.TrimSpace(m.key)
		if d.identifier(key, name) && d.entry(key+"."+name, m.value, &object) {
			d.addObject(objects, key+"."+name, namedObject{name, object})
		}
	}
	return objects
}

// allObjects joins the two ways of writing per-object settings.
func (d *decoder) allObjects(s objectSettings) objectMap {
	objects := s.Objects
	if objects == nil {
		objects = objectMap{}
	}
	for i, object := range s.ObjectSettings {
		key := fmt.Sprintf("object_settings[%d]", i)
		if d.identifier(key+".name", object.Name) {
			d.addObject(objects, key, object)
		}
	}
	return objects
}

func (d *decoder) addObject(objects objectMap, key string, object namedObject) {
	var problem *fault.Error
	object.Where, problem = checkWhere(object.Where)
	d.refuse(key+".where", problem)
	if object.Cursor != "" {
		d.identifier(key+".cursor", object.Cursor)
	}
	for _, field := range object.ExcludeFields {
		d.identifier(key+".exclude_fields", field)
	}
	for _, field := range object.DerivedFields {
		d.identifier(key+".derived_fields", field)
	}
	// An entry that sets nothing is dropped: under an earlier spec, Airbyte's
	// form saved the sample entry even when the user never touched it.
	if object.Where == "" && object.Cursor == "" && len(object.ExcludeFields) == 0 && len(object.DerivedFields) == 0 && !object.History && !object.QueryBlobs {
		return
	}
	name := strings.ToLower(object.Name)
	if _, taken := objects[name]; taken {
		d.refuse(key, fault.Configf("gives settings for %s a second time", object.Name).Fix("Merge the two entries."))
	}
	objects[name] = object.Object
}
