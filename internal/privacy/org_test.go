package privacy

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/salesforce"
)

// fakeOrg serves describes from memory.
type fakeOrg struct {
	describes map[string]*salesforce.Describe
	failures  map[string]salesforce.Described
	calls     int
}

func (o *fakeOrg) Objects(context.Context) (objects []salesforce.Summary, err error) {
	o.calls++
	for name := range o.describes {
		objects = append(objects, salesforce.Summary{Name: name})
	}
	return objects, nil
}

func (o *fakeOrg) Describes(_ context.Context, names []string, _ func(string, json.RawMessage)) (found []salesforce.Described) {
	o.calls++
	for _, name := range names {
		described, fails := o.failures[name]
		if !fails {
			described.Describe = o.describes[name]
		}
		found = append(found, described)
	}
	return found
}

func (*fakeOrg) Halted() error { return nil }

// define adds an object with the system fields. A field is written as its name,
// then any of ":type", "<Compound", ">Parent|Other" and "=formula". A bare "=" makes a roll-up.
func (o *fakeOrg) define(name string, fields ...string) *fakeOrg {
	describe := &salesforce.Describe{Summary: salesforce.Summary{Name: name}}
	for _, text := range append([]string{"Id:id", "IsDeleted:boolean", "SystemModstamp:datetime"}, fields...) {
		var field salesforce.Field
		var parents string
		text, field.Formula, field.Calculated = strings.Cut(text, "=")
		text, parents, _ = strings.Cut(text, ">")
		text, field.Compound, _ = strings.Cut(text, "<")
		field.Name, field.Type, _ = strings.Cut(text, ":")
		if parents != "" {
			field.Type = "reference"
			field.ReferenceTo = strings.Split(parents, "|")
			field.RelationshipName = strings.TrimSuffix(strings.Replace(field.Name, "__c", "__r", 1), "Id")
		} else if field.Type == "" {
			field.Type = "string"
		}
		describe.Fields = append(describe.Fields, field)
	}
	o.describes[name] = describe
	return o
}

func newOrg() *fakeOrg { return &fakeOrg{describes: map[string]*salesforce.Describe{}} }

func crm() *fakeOrg {
	return newOrg().
		define("Contact", "Name", "FirstName<Name", "LastName<Name", "Email:email", "Phone:phone", "Birthdate:date", "SSN__c", "Title",
			"MailingAddress:address", "MailingCity<MailingAddress", "MailingStreet<MailingAddress", "AccountId>Account",
			`Domain__c=MID(Email, FIND("@", Email), 80)`, "Loud__c=UPPER(domain__c)", "Town__c=MailingCity",
			`Quoted__c="Email" & Title /* Phone */ & $Label.Email`).
		define("Account", "Name<Name", "Phone:phone", "Main__c>Contact", "Mail__c=Main__r.Email", "Spot__c:location",
			"Spot__Latitude__s:double<Spot__c", "Spot__Longitude__s:double<Spot__c", "Best__c:currency=").
		define("Case", "ContactId>Contact", "AccountId>Account", "OwnerId>Group|User", "ContactEmail:email", "Far__c=Account.Mail__c",
			"Boss__c=Owner:User.Email", "Me__c=$User.Email").
		define("Opportunity", "AccountId>Account", "Amount:currency", "CloseDate:date").
		define("OpportunityHistory", "Amount:currency", "PrevAmount:currency", "CloseDate:date").
		define("User", "Email:email").
		define("Group", "Email:email")
}

// configOf takes rules as "block Contact.Email".
func configOf(t *testing.T, rules ...string) *config.Source {
	t.Helper()
	cfg := &config.Source{Privacy: config.Privacy{HashKey: "key"}}
	for _, text := range rules {
		verb, text, _ := strings.Cut(text, " ")
		rule, problem := config.ParseRule(verb+"_fields", text)
		require.Nil(t, problem)
		cfg.Privacy.Rules = append(cfg.Privacy.Rules, rule)
	}
	return cfg
}

func (o *fakeOrg) protect(t *testing.T, cfg *config.Source, object string) *Protection {
	t.Helper()
	outcomes, err := NewGuard(cfg, o).Protect(t.Context(), []*salesforce.Describe{o.describes[object]})
	require.NoError(t, err)
	require.NoError(t, outcomes[0].Err)
	return outcomes[0].Protection
}

// protected judges each object in a run of its own, and lists the protected fields. A hashed one ends in #.
func (o *fakeOrg) protected(t *testing.T, rules ...string) (fields []string) {
	t.Helper()
	for _, object := range slices.Sorted(maps.Keys(o.describes)) {
		for _, effect := range o.protect(t, configOf(t, rules...), object).Effects() {
			name := effect.Object + "." + effect.Field
			if effect.Treatment == Hashed {
				name += "#"
			}
			fields = append(fields, name)
		}
	}
	return fields
}
