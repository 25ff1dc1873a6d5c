package schema

import (
	"slices"
	"strings"

	"source-salesforce/internal/salesforce"
)

// DerivedField is a standard field that changes without moving its row's
// cursor, although no describe calls it calculated.
type DerivedField struct {
	Name string
	// Mirrors lists the parents whose value the field shows, of which a row has
	// one. It is empty for a field that follows the date or other rows.
	Mirrors []ParentField
}

// ParentField is a field of the row that a reference leads to.
type ParentField struct {
	// Reference is the child's field that holds the parent's Id.
	Reference string
	Object    string
	Field     string
}

// DerivedFields returns the standard fields of an object that are known to be
// derived. Salesforce publishes no full list, so derived_fields names more.
func DerivedFields(object string) []DerivedField { return derivedFields[object] }

var derivedFields = map[string][]DerivedField{
	"AccountTeamMember": mirroring("UserId", "User", "Title"),
	"Asset":             mirroring("Product2Id", "Product2", "ProductCode", "ProductDescription=Description", "ProductFamily=Family", "StockKeepingUnit"),
	"CampaignMember":    campaignMemberFields(),
	"Case":              mirroring("ContactId", "Contact", "ContactEmail=Email", "ContactPhone=Phone", "ContactMobile=MobilePhone", "ContactFax=Fax"),
	"CaseMilestone": unmirrored("TimeRemainingInDays", "TimeRemainingInHrs", "TimeRemainingInMins",
		"TimeSinceTargetInDays", "TimeSinceTargetInHrs", "TimeSinceTargetInMins"),
	"Contract":              unmirrored("Status"),
	"ContractLineItem":      slices.Concat(listPrice, unmirrored("Status")),
	"Entitlement":           unmirrored("Status"),
	"Opportunity":           unmirrored("HasOpenActivity", "HasOverdueTask", "AgeInDays", "LastActivityInDays", "LastStageChangeInDays"),
	"OpportunityLineItem":   slices.Concat(listPrice, mirroring("Product2Id", "Product2", "ProductCode")),
	"OpportunityTeamMember": mirroring("UserId", "User", "Name", "Title"),
	"PricebookEntry":        mirroring("Product2Id", "Product2", "Name", "ProductCode"),
	"QuoteLineItem":         listPrice,
	"ServiceContract":       unmirrored("Status"),
}

var listPrice = mirroring("PricebookEntryId", "PricebookEntry", "ListPrice=UnitPrice")

// mirroring takes each field as "Name", or as "Name=NameOnTheParent".
func mirroring(reference, parent string, fields ...string) []DerivedField {
	var derived []DerivedField
	for _, field := range fields {
		name, parentField, renamed := strings.Cut(field, "=")
		if !renamed {
			parentField = name
		}
		derived = append(derived, DerivedField{Name: name, Mirrors: []ParentField{{reference, parent, parentField}}})
	}
	return derived
}

func unmirrored(fields ...string) []DerivedField {
	var derived []DerivedField
	for _, name := range fields {
		derived = append(derived, DerivedField{Name: name})
	}
	return derived
}

// campaignMemberFields follow the member's contact or, failing that, its lead.
// Those of a member that is an account follow the account, which is not listed.
func campaignMemberFields() []DerivedField {
	shared := []string{
		"Name", "Salutation", "FirstName", "LastName", "Title", "Email", "Phone", "MobilePhone", "Fax", "Description",
		"DoNotCall", "HasOptedOutOfEmail", "HasOptedOutOfFax", "LeadSource", "LeadOrContactOwnerId=OwnerId",
	}
	ofContact := slices.Clone(shared)
	ofLead := slices.Clone(shared)
	for _, part := range []string{"Street", "City", "State", "PostalCode", "Country"} {
		ofContact = append(ofContact, part+"=Mailing"+part)
		ofLead = append(ofLead, part)
	}
	fields := mirroring("ContactId", "Contact", ofContact...)
	for i, field := range mirroring("LeadId", "Lead", ofLead...) {
		fields[i].Mirrors = append(fields[i].Mirrors, field.Mirrors...)
	}
	return append(fields, unmirrored("CompanyOrAccount")...)
}

// viewDates record only the calling user's own views, and move no cursor.
var viewDates = set(`LastViewedDate LastReferencedDate`)

// Derived lists the fields to refresh because their values can change without
// moving the cursor. The view dates are not worth a read of every row, so they
// only come along with other fields, unless derived_fields names them.
func (o *Object) Derived() []string { return o.DerivedBeside(nil) }

// DerivedBeside is Derived for a caller that keeps some fields fresh by other means.
func (o *Object) DerivedBeside(fresh []string) []string {
	var derived []string
	worthARead := false
	for _, column := range o.Columns {
		if slices.Contains(fresh, column.Field.Name) {
			continue
		}
		changes := o.changesUnseen(column.Field) || slices.ContainsFunc(column.parts, func(p part) bool { return o.changesUnseen(p.field) })
		if changes || viewDates[column.Field.Name] {
			derived = append(derived, column.Field.Name)
		}
		worthARead = worthARead || changes
	}
	if !worthARead {
		return nil
	}
	return derived
}

// HasUnrefreshedViewDates reports that the object has a view date that stays as of each row's last edit.
func (o *Object) HasUnrefreshedViewDates() bool {
	hasViewDate := slices.ContainsFunc(o.Columns, func(column Column) bool { return viewDates[column.Field.Name] })
	return hasViewDate && o.Cursor != nil && o.ID != nil && len(o.Derived()) == 0
}

// IsViewDate reports that a field is LastViewedDate or LastReferencedDate.
func IsViewDate(field *salesforce.Field) bool { return viewDates[field.Name] }

// LeavesUnrefreshed reports that the field is such a view date.
func (o *Object) LeavesUnrefreshed(field *salesforce.Field) bool {
	return viewDates[field.Name] && o.HasUnrefreshedViewDates()
}

func (o *Object) changesUnseen(field *salesforce.Field) bool {
	if field.Calculated {
		return true
	}
	listed := slices.ContainsFunc(DerivedFields(o.Name), func(known DerivedField) bool { return strings.EqualFold(known.Name, field.Name) })
	// Naming an address or a location names its parts, which have columns of their own.
	named := Named(o.Settings.DerivedFields, field.Name) || Named(o.Settings.DerivedFields, field.Compound)
	return (listed || named) && !o.needs(field)
}
