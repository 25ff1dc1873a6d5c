package privacy

import (
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// knowledge is what has been learnt of an org. Its keys are in lower case.
type knowledge struct {
	// names holds every object that the user can see.
	names map[string]string
	// describes holds nil for an object that Salesforce refuses to describe.
	describes map[string]*salesforce.Describe
}

func newKnowledge(objects []salesforce.Summary) *knowledge {
	k := &knowledge{names: map[string]string{}, describes: map[string]*salesforce.Describe{}}
	for _, object := range objects {
		k.names[strings.ToLower(object.Name)] = object.Name
	}
	return k
}

func (k *knowledge) has(object string) bool { return k.names[strings.ToLower(object)] != "" }

// object is one object as a search sees it.
type object struct {
	name  string
	rules objectRules
	// describe is nil if it is not at hand. The fields are then known by name alone.
	describe *salesforce.Describe
	fields   map[string]*salesforce.Field
	// parts holds those of each compound, once partsOf has needed them.
	parts map[string][]string
	// essential names the key, the cursor and IsDeleted.
	essential []string
}

// field returns the described field of that name, or nil.
func (o *object) field(name string) *salesforce.Field { return o.fields[strings.ToLower(name)] }

// tracer judges fields by what is known, and notes the describes that it lacked.
// Its verdicts hold only once it lacks none.
type tracer struct {
	policy  *Policy
	known   *knowledge
	objects map[string]*object
	// lacked and consulted are sets of objects. The second has those whose rules were looked at.
	lacked, consulted map[string]bool
}

// newTracer takes nil to judge by names alone.
func newTracer(policy *Policy, known *knowledge) *tracer {
	if known == nil {
		known = newKnowledge(nil)
	}
	return &tracer{policy: policy, known: known, objects: map[string]*object{}, lacked: map[string]bool{}, consulted: map[string]bool{}}
}

func (t *tracer) lacks() []string { return slices.Sorted(maps.Keys(t.lacked)) }

func (t *tracer) object(name string) *object {
	key := strings.ToLower(name)
	if o := t.objects[key]; o != nil {
		return o
	}
	describe, asked := t.known.describes[key]
	if !asked && t.known.has(key) {
		t.lacked[t.known.names[key]] = true
	}
	o := &object{name: name, rules: t.policy.rulesOf(name), describe: describe}
	if describe != nil {
		o.name = describe.Name
		o.fields = make(map[string]*salesforce.Field, len(describe.Fields))
		for i := range describe.Fields {
			o.fields[strings.ToLower(describe.Fields[i].Name)] = &describe.Fields[i]
		}
	}
	o.essential = t.essentialFields(o)
	t.objects[key] = o
	return o
}

func (t *tracer) essentialFields(o *object) []string {
	essential := []string{"Id", "IsDeleted"}
	if o.describe == nil {
		return append(essential, schema.PossibleCursors(t.policy.config.Objects[strings.ToLower(o.name)])...)
	}
	// Settings that do not fit the object fail it elsewhere.
	if shaped, err := schema.Build(o.describe, t.policy.config, logs.Logger{}); err == nil && shaped.Cursor != nil {
		essential = append(essential, shaped.Cursor.Name)
	}
	return essential
}
