package salesforce

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"source-salesforce/internal/fault"
)

// Flag is a describe property that counts as true unless the org says false.
type Flag struct{ off bool }

// On reports the flag's value.
func (f Flag) On() bool { return !f.off }

// UnmarshalJSON implements json.Unmarshaler.
func (f *Flag) UnmarshalJSON(text []byte) error {
	f.off = string(text) == "false"
	return nil
}

// Summary is an entry of the global describe.
type Summary struct {
	Name          string `json:"name"`
	Label         string `json:"label"`
	KeyPrefix     string `json:"keyPrefix"`
	Custom        bool   `json:"custom"`
	Queryable     Flag   `json:"queryable"`
	Retrieveable  Flag   `json:"retrieveable"`
	Replicateable bool   `json:"replicateable"`
	Hidden        bool   `json:"deprecatedAndHidden"`
}

// Describe is what a read needs to know of an object.
type Describe struct {
	Summary
	Fields []Field `json:"fields"`
	Scopes []struct {
		Name string `json:"name"`
	} `json:"supportedScopes"`
	RecordTypes []RecordType `json:"recordTypeInfos"`
	Children    []Child      `json:"childRelationships"`
}

// RecordType is one of an object's record types, which the user may be unable to choose.
type RecordType struct {
	ID            string `json:"recordTypeId"`
	Name          string `json:"name"`
	DeveloperName string `json:"developerName"`
	Active        Flag   `json:"active"`
	// Master marks the placeholder for no record type, which has one Id on every object.
	Master bool `json:"master"`
}

// Child is an object that has a reference to the described one.
type Child struct {
	Object        string `json:"childSObject"`
	CascadeDelete bool   `json:"cascadeDelete"`
}

// Field is a field's describe.
type Field struct {
	Name       string `json:"name"`
	Label      string `json:"label"`
	HelpText   string `json:"inlineHelpText"`
	Type       string `json:"type"`
	SOAPType   string `json:"soapType"`
	Length     int    `json:"length"`
	Precision  int    `json:"precision"`
	Scale      int    `json:"scale"`
	Filterable Flag   `json:"filterable"`
	Sortable   Flag   `json:"sortable"`
	Nillable   bool   `json:"nillable"`
	Calculated bool   `json:"calculated"`
	Formula    string `json:"calculatedFormula"`
	// Encrypted is set for a field under Shield Platform Encryption, which the API gives in clear.
	Encrypted bool `json:"encrypted"`
	// BlanksAsZero says that the formula reads a blank number as 0.
	BlanksAsZero bool `json:"formulaTreatNullNumberAsZero"`
	// Compound names the field that this one is a part of.
	Compound string `json:"compoundFieldName"`
	// ReferenceTo lists the objects that a reference may lead to.
	ReferenceTo      []string `json:"referenceTo"`
	RelationshipName string   `json:"relationshipName"`
	// PicklistValues may be shared with other fields, and is never changed.
	PicklistValues []PicklistValue `json:"picklistValues"`

	// describedType is set where Type is not the describe's own word.
	describedType string
}

// DescribedType is the field's type as the describe spells it.
func (f *Field) DescribedType() string { return cmp.Or(f.describedType, f.Type) }

// identifier is what a name must look like before it goes into SOQL or a URL.
var identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)

// Objects lists every object of the org.
func (c *Client) Objects(ctx context.Context) ([]Summary, error) {
	var global struct {
		Objects []Summary `json:"sobjects"`
	}
	err := c.get(ctx, c.root+"/sobjects", &global)
	if IsNotFound(err) {
		return nil, fault.Configf("the org does not serve API version %s", c.config.APIVersion).Fix("Set api_version to an earlier one, such as 66.0.")
	}
	return global.Objects, err
}

// Described is the outcome of describing one object.
type Described struct {
	Describe *Describe
	Err      error
	// Refused is set when Err is Salesforce's refusal of this very object.
	Refused bool
}

// Describes describes the objects, 25 to a call. raw, if set, also gets each
// reply as it came, from several goroutines.
func (c *Client) Describes(ctx context.Context, names []string, raw func(name string, reply json.RawMessage)) []Described {
	described := make([]Described, len(names))
	var askable []int
	for i, name := range names {
		if identifier.MatchString(name) {
			askable = append(askable, i)
		} else {
			described[i].Err = fault.Configf("%q is not an API name of an object", name).Fix("Use a name that discover prints, such as Account or Invoice__c.")
		}
	}
	// outage is set once the org has answered nothing of a whole batch.
	var outage atomic.Pointer[error]
	describe := func(paths []string) ([]Answer, error) {
		if err := outage.Load(); err != nil {
			return nil, *err
		}
		answers, err := c.composite(ctx, paths)
		if err != nil {
			outage.Store(&err)
		}
		return answers, err
	}
	var picklists picklistPool
	var group errgroup.Group
	group.SetLimit(2)
	for chunk := range slices.Chunk(askable, MaxSubrequests) {
		group.Go(func() error {
			paths := make([]string, len(chunk))
			for k, i := range chunk {
				paths[k] = c.root + "/sobjects/" + names[i] + "/describe"
			}
			answers, err := describe(paths)
			for k, i := range chunk {
				if err != nil {
					described[i].Err = err
					continue
				}
				described[i] = parseDescribe(answers[k])
				if described[i].Err != nil {
					continue
				}
				picklists.share(described[i].Describe)
				if raw != nil {
					raw(names[i], answers[k].Body)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // failures are in described
	return described
}

func parseDescribe(answer Answer) Described {
	var describe Describe
	if err := answer.decode(&describe); err != nil {
		return Described{Err: err, Refused: IsRefusal(err)}
	}
	if !identifier.MatchString(describe.Name) {
		return Described{Err: fmt.Errorf("the describe has the unusable object name %q", describe.Name)}
	}
	for i := range describe.Fields {
		field := &describe.Fields[i]
		if !identifier.MatchString(field.Name) {
			return Described{Err: fmt.Errorf("the describe has the unusable field name %q", field.Name)}
		}
		if strings.EqualFold(field.Type, "junctionidlist") || field.SOAPType == "urn:JunctionIdListNames" {
			field.describedType = field.Type
			field.Type = "junctionidlist"
		}
	}
	return Described{Describe: &describe}
}
