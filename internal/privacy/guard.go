package privacy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// Org is what a Guard needs of a *salesforce.Client.
type Org interface {
	Objects(ctx context.Context) ([]salesforce.Summary, error)
	Describes(ctx context.Context, names []string, raw func(name string, reply json.RawMessage)) []salesforce.Described
	Halted() error
}

// Guard holds a policy to one org, for one run. It is safe for concurrent use.
type Guard struct {
	policy *Policy
	org    Org

	mu sync.Mutex
	// known is nil until the org's objects are listed.
	known *knowledge
}

// NewGuard returns a Guard that has asked the org nothing yet.
func NewGuard(cfg *config.Source, org Org) *Guard { return &Guard{policy: New(cfg), org: org} }

// CheckObjects refuses the rules that name no object of the org. It also saves
// Protect the call that lists them.
func (g *Guard) CheckObjects(objects []salesforce.Summary) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.checkObjects(objects)
}

func (g *Guard) checkObjects(objects []salesforce.Summary) error {
	if g.policy.Empty() {
		return nil
	}
	known := newKnowledge(objects)
	var problems []error
	for _, rule := range g.policy.rules {
		if rule.NamesObject() && !known.has(rule.Object) {
			problems = append(problems, fault.Configf("%s names no object that the user can see", rule).
				Fix("%sMend the name, or give the user access to the object.", suggest(rule.Object, slices.Sorted(maps.Values(known.names)))))
		}
	}
	if len(problems) == 0 {
		g.known = known
	}
	return errors.Join(problems...)
}

// maxTypos is the most edits between a name and the one that is suggested for it.
const maxTypos = 3

// suggest returns a sentence that offers the nearest name, or "".
func suggest(typed string, names []string) string {
	suggestion := ""
	fewest := maxTypos + 1
	for _, name := range names {
		if edits := levenshtein.ComputeDistance(typed, strings.ToLower(name)); edits < fewest {
			fewest = edits
			suggestion = fmt.Sprintf("Did you mean %s? ", name)
		}
	}
	return suggestion
}

// Outcome is one object's protection, or the reason why none of its rows may be read.
type Outcome struct {
	Protection *Protection
	Err        error
}

// Build shapes the object with the key that its describe suggests.
func (o Outcome) Build(log logs.Logger) (*schema.Object, error) {
	if o.Err != nil {
		return nil, o.Err
	}
	return o.Protection.Build(schema.KeyAsDescribed, log)
}

// Protect judges the described objects, and fetches the other describes that this takes.
//
// A rule that does not fit its object is in the Err of that object, and of each
// that may show its values. If there is none such, it is in the error, which
// fails them all.
func (g *Guard) Protect(ctx context.Context, describes []*salesforce.Describe) ([]Outcome, error) {
	outcomes := make([]Outcome, len(describes))
	if g.policy.Empty() {
		for i, describe := range describes {
			outcomes[i].Protection = &Protection{Describe: describe, policy: g.policy}
		}
		return outcomes, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.listObjects(ctx); err != nil {
		return nil, err
	}
	for _, describe := range describes {
		g.known.describes[strings.ToLower(describe.Name)] = describe
	}
	for {
		t := newTracer(g.policy, g.known)
		unclaimed := t.protectAll(describes, outcomes)
		if len(t.lacked) == 0 {
			return outcomes, unclaimed
		}
		if err := g.describe(ctx, t.lacks()); err != nil {
			return nil, err
		}
	}
}

// Redo judges an object whose describe has changed since Protect.
func (g *Guard) Redo(ctx context.Context, describe *salesforce.Describe) (*Protection, error) {
	outcomes, err := g.Protect(ctx, []*salesforce.Describe{describe})
	if outcomes == nil {
		return nil, err
	}
	// Protect has reported the problems of other objects.
	return outcomes[0].Protection, outcomes[0].Err
}

func (g *Guard) listObjects(ctx context.Context) error {
	if g.known != nil {
		return nil
	}
	objects, err := g.org.Objects(ctx)
	if err != nil {
		return err
	}
	return g.checkObjects(objects)
}

func (g *Guard) describe(ctx context.Context, names []string) error {
	for i, described := range g.org.Describes(ctx, names, nil) {
		if described.Err != nil && (!described.Refused || g.org.Halted() != nil) {
			return fmt.Errorf("cannot describe %s, which the rules on personal data depend on: %w", names[i], described.Err)
		}
		g.known.describes[strings.ToLower(names[i])] = described.Describe
	}
	return nil
}

// protectAll fills in the outcomes, and returns the problems with the rules that concern none of the objects.
func (t *tracer) protectAll(describes []*salesforce.Describe, outcomes []Outcome) error {
	problems := map[string][]error{}
	for _, rule := range t.policy.rules {
		if !rule.NamesField() {
			continue
		}
		if err := checkField(rule, t.object(t.known.names[rule.Object])); err != nil {
			problems[rule.Object] = append(problems[rule.Object], err)
		}
	}
	faulty := slices.Sorted(maps.Keys(problems))
	claimed := map[string]bool{}
	for i, describe := range describes {
		t.consulted = map[string]bool{strings.ToLower(describe.Name): true}
		protection, err := t.protect(describe.Name)
		for _, object := range faulty {
			if t.consulted[object] {
				claimed[object] = true
				err = errors.Join(append(slices.Clone(problems[object]), err)...)
			}
		}
		outcomes[i] = Outcome{Protection: protection, Err: err}
	}
	var unclaimed []error
	for _, object := range faulty {
		if !claimed[object] {
			unclaimed = append(unclaimed, problems[object]...)
		}
	}
	return errors.Join(unclaimed...)
}
