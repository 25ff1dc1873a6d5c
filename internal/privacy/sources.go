package privacy

import (
	"slices"
	"strings"

	"source-salesforce/internal/schema"
)

// sources is the fields whose values one field shows at first hand.
type sources struct {
	// nodes have only the verb of their route, such as "reads".
	nodes []node
	// unresolved completes "it ..." if the field may show others, which cannot be told.
	unresolved string
}

func (s *sources) add(verb, object, field string) {
	s.nodes = append(s.nodes, node{object: object, field: field, route: verb})
}

func (s *sources) doubt(what string) {
	if s.unresolved == "" {
		s.unresolved = what
	}
}

func (t *tracer) sourcesOf(n node) sources {
	var found sources
	o := t.object(n.object)
	for _, twin := range t.twinsOf(o, n.field) {
		twin.asWhole = n.asWhole
		found.nodes = append(found.nodes, twin)
	}
	if n.asWhole {
		return found
	}
	if whole := compoundOf(o, n.field); whole != "" {
		found.nodes = append(found.nodes, node{object: o.name, field: whole, asWhole: true, route: "is part of"})
	}
	for _, part := range partsOf(o, n.field) {
		found.add("holds", o.name, part)
	}
	for _, mirrored := range mirroredBy(o, n.field) {
		found.add("shows", mirrored.Object, mirrored.Field)
	}
	switch field := o.field(n.field); {
	case field == nil:
	case field.Formula != "":
		t.addReferences(&found, o, field.Formula)
	case field.Calculated && isCustom(field.Name):
		t.addSummarised(&found, o, field)
	}
	return found
}

func isCustom(name string) bool { return strings.Contains(name, "__") }

var (
	nameParts    = []string{"Salutation", "FirstName", "MiddleName", "LastName", "Suffix"}
	addressParts = []string{"Street", "City", "State", "StateCode", "PostalCode", "Country", "CountryCode", "Latitude", "Longitude", "GeocodeAccuracy"}
)

// compoundOf names the field that this one is a part of, or returns "". Not
// every describe says so of a name's parts, and so the names count too.
func compoundOf(o *object, name string) string {
	field := o.field(name)
	if field != nil && field.Compound != "" {
		if strings.EqualFold(field.Compound, name) {
			return ""
		}
		return field.Compound
	}
	whole := compoundByName(name)
	if field != nil && o.field(whole) == nil {
		return ""
	}
	return whole
}

func compoundByName(name string) string {
	if containsFold(nameParts, name) {
		return "Name"
	}
	for _, part := range addressParts {
		if stem, found := cutSuffixFold(name, "__"+part+"__s"); found {
			return stem + "__c"
		}
		if stem, found := cutSuffixFold(name, part); found && !isCustom(name) {
			return stem + "Address"
		}
	}
	return ""
}

// partsOf lists the parts of a compound, and nothing for any other field.
func partsOf(o *object, name string) []string {
	if o.describe == nil {
		return partsByName(name)
	}
	if o.parts == nil {
		o.parts = map[string][]string{}
		for _, field := range o.describe.Fields {
			if whole := strings.ToLower(compoundOf(o, field.Name)); whole != "" {
				o.parts[whole] = append(o.parts[whole], field.Name)
			}
		}
	}
	return o.parts[strings.ToLower(name)]
}

func partsByName(name string) []string {
	if strings.EqualFold(name, "Name") {
		return nameParts
	}
	stem, found := cutSuffixFold(name, "Address")
	if !found {
		return nil
	}
	var parts []string
	for _, part := range addressParts {
		parts = append(parts, stem+part)
	}
	return parts
}

// sharedWithContact is the fields that a person account and its contact have
// under one name. The first five exist on Account only with person accounts.
var sharedWithContact = slices.Concat(nameParts, []string{"Phone", "Fax", "Description"})

// twinsOf returns the field that holds the same value on the other half of a person account.
func (t *tracer) twinsOf(o *object, name string) []node {
	const verb = "is, for a person account, the same as"
	switch {
	case strings.EqualFold(o.name, "Account"):
		if twin := contactField(o, name); twin != "" {
			return []node{{object: "Contact", field: twin, route: verb}}
		}
	case strings.EqualFold(o.name, "Contact") && len(t.policy.rulesOf("Account")) > 0:
		account := t.object("Account")
		stem, custom := cutSuffixFold(name, "__c")
		for _, twin := range []string{"Person" + name, stem + "__pc", name} {
			if (custom || twin != stem+"__pc") && account.field(twin) != nil && strings.EqualFold(contactField(account, twin), name) {
				return []node{{object: account.name, field: twin, route: verb}}
			}
		}
	}
	return nil
}

// contactField names the field of Contact that one of Account stands for, or returns "".
func contactField(account *object, name string) string {
	if stem, found := cutSuffixFold(name, "__pc"); found {
		return stem + "__c"
	}
	if stem, found := cutSuffixFold(name, "__ps"); found {
		return stem + "__s"
	}
	if rest, found := cutPrefixFold(name, "Person"); found && !isCustom(name) && !strings.EqualFold(rest, "ContactId") {
		return rest
	}
	hasPersons := account.field("IsPersonAccount") != nil || account.field("PersonContactId") != nil
	if containsFold(nameParts, name) || hasPersons && containsFold(sharedWithContact, name) {
		return name
	}
	return ""
}

// copies lists the standard fields that show another's value, beyond those that
// schema.DerivedFields has to refresh. Its keys are in lower case.
var copies = map[string][]schema.ParentField{
	"campaignmember.companyoraccount":     {{Object: "Lead", Field: "Company"}, {Object: "Account", Field: "Name"}},
	"contentdocument.description":         {{Object: "ContentVersion", Field: "Description"}},
	"contentdocument.title":               {{Object: "ContentVersion", Field: "Title"}},
	"contentnote.content":                 {{Object: "ContentVersion", Field: "VersionData"}},
	"contentnote.textpreview":             {{Object: "ContentNote", Field: "Content"}},
	"contentnote.title":                   {{Object: "ContentVersion", Field: "Title"}},
	"contentversion.description":          {{Object: "ContentDocument", Field: "Description"}},
	"contentversion.textpreview":          {{Object: "ContentVersion", Field: "VersionData"}, {Object: "ContentNote", Field: "TextPreview"}},
	"contentversion.title":                {{Object: "ContentDocument", Field: "Title"}},
	"deleteevent.recordname":              onPeople("Name"),
	"opportunity.expectedrevenue":         {{Object: "Opportunity", Field: "Amount"}},
	"opportunityhistory.amount":           {{Object: "Opportunity", Field: "Amount"}},
	"opportunityhistory.prevamount":       {{Object: "Opportunity", Field: "Amount"}},
	"opportunityhistory.closedate":        {{Object: "Opportunity", Field: "CloseDate"}},
	"opportunityhistory.prevclosedate":    {{Object: "Opportunity", Field: "CloseDate"}},
	"opportunityhistory.expectedrevenue":  {{Object: "Opportunity", Field: "ExpectedRevenue"}},
	"opportunityhistory.forecastcategory": {{Object: "Opportunity", Field: "ForecastCategory"}},
	"opportunityhistory.probability":      {{Object: "Opportunity", Field: "Probability"}},
	"opportunityhistory.stagename":        {{Object: "Opportunity", Field: "StageName"}},
}

// onPeople returns the field of that name on each object whose rows may be people.
func onPeople(field string) []schema.ParentField {
	var fields []schema.ParentField
	for _, object := range []string{"Account", "Contact", "Lead", "User"} {
		fields = append(fields, schema.ParentField{Object: object, Field: field})
	}
	return fields
}

// mirroredBy returns the fields of other rows that a standard field shows.
func mirroredBy(o *object, name string) []schema.ParentField {
	mirrored := slices.Clone(copies[strings.ToLower(o.name+"."+name)])
	for _, derived := range schema.DerivedFields(o.name) {
		if strings.EqualFold(derived.Name, name) {
			mirrored = append(mirrored, derived.Mirrors...)
		}
	}
	if strings.EqualFold(o.name, "RecentlyViewed") && containsFold([]string{"Name", "FirstName", "LastName", "Alias", "Title", "Email", "Phone"}, name) {
		mirrored = append(mirrored, onPeople(name)...)
	}
	// A campaign's member may be an account, if the org has turned that on.
	if strings.EqualFold(o.name, "CampaignMember") && o.field("AccountId") != nil {
		if containsFold(addressParts, name) {
			mirrored = append(mirrored, schema.ParentField{Object: "Account", Field: "Billing" + name})
		} else if containsFold([]string{"Name", "Phone", "Fax", "Description"}, name) {
			mirrored = append(mirrored, schema.ParentField{Object: "Account", Field: name})
		}
	}
	return mirrored
}
