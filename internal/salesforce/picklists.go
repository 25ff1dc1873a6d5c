package salesforce

import (
	"slices"
	"sync"
)

// PicklistValue is one entry of a picklist. Records hold its Value.
type PicklistValue struct {
	Value  string `json:"value"`
	Label  string `json:"label"`
	Active Flag   `json:"active"`
}

// picklistPool lets equal picklists share their memory. An org repeats its
// longest ones, such as countries, time zones and currencies, on hundreds of objects.
type picklistPool struct {
	mutex sync.Mutex
	// lists holds each distinct picklist under its last value.
	lists map[string][][]PicklistValue
}

// share replaces each picklist of the describe with the pool's copy.
func (p *picklistPool) share(describe *Describe) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i := range describe.Fields {
		if field := &describe.Fields[i]; len(field.PicklistValues) > 0 {
			field.PicklistValues = p.copyOf(field.PicklistValues)
		}
	}
}

func (p *picklistPool) copyOf(values []PicklistValue) []PicklistValue {
	last := values[len(values)-1].Value
	for _, known := range p.lists[last] {
		if slices.Equal(known, values) {
			return known
		}
	}
	// The decoder leaves spare capacity, and a second string for a label that is the value.
	values = slices.Clone(values)
	for i := range values {
		if values[i].Label == values[i].Value {
			values[i].Label = values[i].Value
		}
	}
	if p.lists == nil {
		p.lists = map[string][][]PicklistValue{}
	}
	p.lists[last] = append(p.lists[last], values)
	return values
}
