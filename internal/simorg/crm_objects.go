package simorg

const (
	account      = "Account"
	contact      = "Contact"
	opportunity  = "Opportunity"
	recordType   = "RecordType"
	subscription = "Subscription__c"
	task         = "Task"
	user         = "User"
)

var (
	// The open stages come first, in the order that a deal passes them.
	stages         = []string{"Prospecting", "Qualification", "Proposal", "Negotiation", "Closed Won", "Closed Lost"}
	probabilities  = []int{10, 25, 50, 80, 100, 0}
	stageForecasts = []string{"Pipeline", "Pipeline", "BestCase", "Forecast", "Closed", "Omitted"}

	forecastCategories = []string{"Omitted", "Pipeline", "BestCase", "Forecast", "Closed"}
	forecastLabels     = map[string]string{"BestCase": "Best Case", "Forecast": "Commit"}
	sourceLabels       = map[string]string{"Web": "Website", "Trade Show": "Event"}
	plans              = []string{"Starter", "Team", "Enterprise"}
	subjects           = []string{"Call", "Email", "Send Quote", "Meeting"}

	dealTypes = []RecordType{
		{ID: MakeID("012", 1), Name: "New Business"},
		{ID: MakeID("012", 2), Name: "Expansion"},
		{ID: MakeID("012", 3), Name: "Renewal"},
	}
)

const stageWon, stageLost = 4, 5

// retiredSource is held by some deals, and is no longer in the picklist.
const retiredSource = "Purchased List"

func crmObjects() []Object {
	owner := Field{Name: "OwnerId", Label: "Owner ID", Type: Reference, ReferenceTo: []string{user}}
	parent := Field{Name: "AccountId", Label: "Account ID", Type: Reference, ReferenceTo: []string{account}}
	mine := []string{"mine"}
	return []Object{
		{Name: user, Omit: []string{isDeleted}, Fields: []Field{
			{Name: "Name", Label: "Full Name", Length: 121}, {Name: "Title"}, {Name: "Email", Type: Email},
			{Name: "IsActive", Label: "Active", Type: Boolean},
		}},
		{Name: recordType, Label: "Record Type", Omit: []string{isDeleted}, Fields: []Field{
			{Name: "Name", Length: 80}, {Name: "DeveloperName", Label: "Record Type Name", Length: 80},
			{Name: "SobjectType", Label: "SObject Type Name", Type: Picklist, Picklist: []string{opportunity}},
		}},
		{Name: account, Scopes: mine, OnlyMaster: true, Fields: []Field{
			{Name: "Name", Label: "Account Name", Required: true}, owner,
			{Name: "Type", Type: Picklist, Picklist: []string{"Customer", "Prospect", "Partner"}},
			{Name: "Industry", Type: Picklist, Picklist: industries},
			{Name: "BillingAddress", Label: "Billing Address", Type: Address},
			{Name: "Phone", Type: Phone}, {Name: "Website", Type: URL},
			{Name: "AnnualRevenue", Label: "Annual Revenue", Type: Currency, Precision: 18},
			{Name: "NumberOfEmployees", Label: "Employees", Type: Int},
			{Name: "Description", Type: TextArea, Length: 32_000},
		}},
		{Name: contact, Scopes: mine, OnlyMaster: true, Fields: []Field{
			parent, owner, {Name: "Name", Label: "Full Name", Length: 121},
			{Name: "FirstName", Label: "First Name", Length: 40, Compound: "Name"},
			{Name: "LastName", Label: "Last Name", Length: 80, Compound: "Name", Required: true},
			{Name: "Title"}, {Name: "Email", Type: Email}, {Name: "Phone", Type: Phone},
			{Name: "HasOptedOutOfEmail", Label: "Email Opt Out", Type: Boolean},
			{Name: "Employer__c", Formula: "Account.Name", Computed: true},
		}},
		{Name: opportunity, Scopes: mine, RecordTypes: dealTypes, Fields: []Field{
			parent, owner, {Name: "Name", Length: 120, Required: true},
			{Name: "StageName", Label: "Stage", Type: Picklist, Picklist: stages, Required: true},
			{Name: "Amount", Type: Currency}, {Name: "Probability", Label: "Probability (%)", Type: Percent, Precision: 3},
			{Name: "CloseDate", Label: "Close Date", Type: Date, Required: true},
			{Name: "IsClosed", Label: "Closed", Type: Boolean}, {Name: "IsWon", Label: "Won", Type: Boolean},
			{Name: "LeadSource", Label: "Lead Source", Type: Picklist, Picklist: sources, PicklistLabels: sourceLabels},
			{Name: "RecordTypeId", Label: "Record Type ID", Type: Reference, ReferenceTo: []string{recordType}},
			{Name: "ForecastCategory", Label: "Forecast Category", Type: Picklist, Picklist: forecastCategories, PicklistLabels: forecastLabels},
			{Name: "ExpectedRevenue", Label: "Expected Amount", Type: Currency},
			{Name: "Weighted_Amount__c", Type: Currency, Formula: "Amount * Probability", Computed: true, Help: "The amount, weighted by the chance of winning."},
		}},
		{Name: subscription, Fields: []Field{
			{Name: "Name", Label: "Subscription Number", Length: 80},
			{Name: "Account__c", Type: Reference, ReferenceTo: []string{account}},
			{Name: "Plan__c", Type: Picklist, Picklist: plans}, {Name: "Seats__c", Type: Double, Precision: 6},
			{Name: "Monthly_Fee__c", Type: Currency, Help: "Before tax."},
			{Name: "Renewal_Date__c", Type: Date}, {Name: "Auto_Renew__c", Type: Boolean},
		}},
		{Name: task, OnlyMaster: true, Fields: []Field{
			owner, {Name: "Subject", Type: ComboBox, Picklist: subjects},
			{Name: "WhatId", Label: "Related To ID", Type: Reference, ReferenceTo: []string{account, opportunity, subscription}},
			{Name: "ActivityDate", Label: "Due Date Only", Type: Date},
			{Name: "Status", Type: Picklist, Picklist: []string{"Not Started", "Completed"}},
			{Name: "IsClosed", Label: "Closed", Type: Boolean},
		}},
	}
}
