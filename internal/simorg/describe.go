package simorg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

type objectSummary struct {
	Name                string            `json:"name"`
	Label               string            `json:"label"`
	LabelPlural         string            `json:"labelPlural"`
	KeyPrefix           *string           `json:"keyPrefix"`
	Custom              bool              `json:"custom"`
	CustomSetting       bool              `json:"customSetting"`
	Queryable           bool              `json:"queryable"`
	Retrieveable        bool              `json:"retrieveable"`
	Replicateable       bool              `json:"replicateable"`
	Deletable           bool              `json:"deletable"`
	Undeletable         bool              `json:"undeletable"`
	DeprecatedAndHidden bool              `json:"deprecatedAndHidden"`
	URLs                map[string]string `json:"urls,omitempty"`
}

type globalDescription struct {
	Encoding     string          `json:"encoding"`
	MaxBatchSize int             `json:"maxBatchSize"`
	Objects      []objectSummary `json:"sobjects"`
}

type objectDescription struct {
	objectSummary
	Fields             []fieldDescription `json:"fields"`
	ChildRelationships []struct{}         `json:"childRelationships"`
	RecordTypeInfos    []recordTypeInfo   `json:"recordTypeInfos"`
	SupportedScopes    []scopeDescription `json:"supportedScopes"`
}

type scopeDescription struct {
	Label string `json:"label"`
	Name  string `json:"name"`
}

type fieldDescription struct {
	Name              string          `json:"name"`
	Label             string          `json:"label"`
	Type              Type            `json:"type"`
	SOAPType          string          `json:"soapType"`
	Length            int             `json:"length"`
	ByteLength        int             `json:"byteLength"`
	Digits            int             `json:"digits"`
	Precision         int             `json:"precision"`
	Scale             int             `json:"scale"`
	Calculated        bool            `json:"calculated"`
	CalculatedFormula *string         `json:"calculatedFormula"`
	BlankAsZero       bool            `json:"formulaTreatNullNumberAsZero"`
	CompoundFieldName *string         `json:"compoundFieldName"`
	InlineHelpText    *string         `json:"inlineHelpText"`
	RelationshipName  *string         `json:"relationshipName"`
	Custom            bool            `json:"custom"`
	Filterable        bool            `json:"filterable"`
	Sortable          bool            `json:"sortable"`
	Nillable          bool            `json:"nillable"`
	ReferenceTo       []string        `json:"referenceTo"`
	Polymorphic       bool            `json:"polymorphicForeignKey"`
	PicklistValues    []picklistEntry `json:"picklistValues"`
}

type picklistEntry struct {
	Active   bool    `json:"active"`
	Default  bool    `json:"defaultValue"`
	Label    string  `json:"label"`
	ValidFor *string `json:"validFor"`
	Value    string  `json:"value"`
}

func (t *table) summary() objectSummary {
	binned := t.byName["isdeleted"] != nil
	prefix := nullable(t.KeyPrefix)
	if t.NoKeyPrefix {
		prefix = nil
	}
	return objectSummary{
		Name: t.Name, Label: t.Label, LabelPlural: t.Label + "s", KeyPrefix: prefix,
		Custom:    slices.ContainsFunc([]string{"__c", "__b", "__e", "__x", "__mdt"}, func(s string) bool { return strings.HasSuffix(t.Name, s) }),
		Queryable: !t.NotQueryable, Retrieveable: !t.NotRetrieveable, Replicateable: !t.NotReplicateable,
		Deletable: binned, Undeletable: binned,
	}
}

func (t *table) description() objectDescription {
	d := objectDescription{objectSummary: t.summary(), ChildRelationships: []struct{}{}, RecordTypeInfos: t.recordTypeInfos()}
	for _, scope := range slices.Compact(slices.Sorted(slices.Values(append([]string{"everything"}, t.Scopes...)))) {
		d.SupportedScopes = append(d.SupportedScopes, scopeDescription{scope, scope})
	}
	for _, c := range t.visibleColumns() {
		d.Fields = append(d.Fields, c.description())
	}
	return d
}

func (c *column) description() fieldDescription {
	d := fieldDescription{
		Name: c.Name, Label: c.Label, Type: c.Type, SOAPType: c.Type.traits().soapType,
		Length: c.Length, ByteLength: 3 * c.Length, Precision: c.Precision, Scale: c.Scale,
		Calculated: c.RollUp || c.Formula != "", CalculatedFormula: nullable(c.Formula), BlankAsZero: c.BlankAsZero,
		CompoundFieldName: nullable(c.Compound), InlineHelpText: nullable(c.Help), Custom: isCustom(c.Name),
		Filterable: c.filterable(), Sortable: c.sortable(), Nillable: !c.Required && c.class != classBool,
		ReferenceTo: append([]string{}, c.ReferenceTo...), Polymorphic: len(c.ReferenceTo) > 1, PicklistValues: []picklistEntry{},
	}
	if c.class == classInt {
		d.Digits, d.Precision = c.Precision, 0
	}
	if c.class == classID {
		d.ByteLength = c.Length
	}
	if c.Type == Reference {
		d.RelationshipName = nullable(c.relationship())
	}
	for _, value := range c.Picklist {
		d.PicklistValues = append(d.PicklistValues, picklistEntry{
			Active: !slices.Contains(c.InactiveValues, value), Label: cmp.Or(c.PicklistLabels[value], value), Value: value,
		})
	}
	return d
}

func (o *Org) describe(c *call) reply {
	defer o.lock()()
	t := o.visibleTable(c.args[0])
	if t == nil {
		return notFound().reply()
	}
	if t.describe == nil {
		t.describe = must(json.Marshal(t.description()))
	}
	return o.unlessCurrent(c, t.schemaTime, t.describe)
}

func (o *Org) globalDescribe(c *call) reply {
	defer o.lock()()
	if o.rawGlobal != nil {
		return o.unlessCurrent(c, o.schemaTime, o.rawGlobal)
	}
	global := globalDescription{Encoding: "UTF-8", MaxBatchSize: 200, Objects: []objectSummary{}}
	for _, t := range o.visibleTables() {
		summary, path := t.summary(), c.basePath()+"/sobjects/"+t.Name
		summary.URLs = map[string]string{"sobject": path, "describe": path + "/describe", "rowTemplate": path + "/{ID}"}
		global.Objects = append(global.Objects, summary)
	}
	return o.unlessCurrent(c, o.schemaTime, must(json.Marshal(global)))
}

func (o *Org) unlessCurrent(c *call, modified time.Time, body []byte) reply {
	o.schemaSeen = true
	r := rawReply(http.StatusOK, jsonType, body)
	if since, err := http.ParseTime(c.Header.Get("If-Modified-Since")); err == nil && !modified.After(since) {
		r = rawReply(http.StatusNotModified, "", nil)
	}
	r.header.Set("Last-Modified", modified.UTC().Format(http.TimeFormat))
	r.header["ETag"] = []string{fmt.Sprintf(`"%x"`, modified.Unix())}
	return r
}

func (*Org) versions(*call) reply {
	var versions []map[string]string
	for v := 31; v <= newestVersion; v++ {
		versions = append(versions, map[string]string{
			"label":   fmt.Sprintf("%s '%d", []string{"Spring", "Summer", "Winter"}[v%3], (v+13)/3),
			"url":     fmt.Sprintf("/services/data/v%d.0", v),
			"version": fmt.Sprintf("%d.0", v),
		})
	}
	return jsonReply(http.StatusOK, versions)
}
