package simorg

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	account      = "Account"
	contact      = "Contact"
	opportunity  = "Opportunity"
	subscription = "Subscription__c"
)

var (
	// The open stages come first, in the order that a deal passes them.
	stages        = []string{"Prospecting", "Qualification", "Proposal", "Negotiation", "Closed Won", "Closed Lost"}
	probabilities = []int{10, 25, 50, 80, 100, 0}
	plans         = []string{"Starter", "Team", "Enterprise"}
	titles        = []string{"Chief Executive", "Head of Finance", "Operations Manager", "Data Engineer", "Buyer", "IT Director"}
)

const stageWon, stageLost = 4, 5

func crmObjects() []Object {
	owner := Field{Name: "OwnerId", Label: "Owner ID", Type: Reference, ReferenceTo: []string{"User"}}
	parent := Field{Name: "AccountId", Label: "Account ID", Type: Reference, ReferenceTo: []string{account}}
	mine := []string{"mine"}
	return []Object{
		{Name: account, Scopes: mine, Fields: []Field{
			{Name: "Name", Label: "Account Name", Required: true}, owner,
			{Name: "Type", Type: Picklist, Picklist: []string{"Customer", "Prospect", "Partner"}},
			{Name: "Industry", Type: Picklist, Picklist: industries},
			{Name: "BillingAddress", Label: "Billing Address", Type: Address},
			{Name: "Phone", Type: Phone}, {Name: "Website", Type: URL},
			{Name: "AnnualRevenue", Label: "Annual Revenue", Type: Currency, Precision: 18},
			{Name: "NumberOfEmployees", Label: "Employees", Type: Int},
			{Name: "Description", Type: TextArea, Length: 32_000},
		}},
		{Name: contact, Scopes: mine, Fields: []Field{
			parent, owner, {Name: "Name", Label: "Full Name", Length: 121},
			{Name: "FirstName", Label: "First Name", Length: 40, Compound: "Name"},
			{Name: "LastName", Label: "Last Name", Length: 80, Compound: "Name", Required: true},
			{Name: "Title"}, {Name: "Email", Type: Email}, {Name: "Phone", Type: Phone},
			{Name: "HasOptedOutOfEmail", Label: "Email Opt Out", Type: Boolean},
		}},
		{Name: opportunity, Scopes: mine, Fields: []Field{
			parent, owner, {Name: "Name", Length: 120, Required: true},
			{Name: "StageName", Label: "Stage", Type: Picklist, Picklist: stages, Required: true},
			{Name: "Amount", Type: Currency}, {Name: "Probability", Label: "Probability (%)", Type: Percent, Precision: 3},
			{Name: "CloseDate", Label: "Close Date", Type: Date, Required: true},
			{Name: "IsClosed", Label: "Closed", Type: Boolean}, {Name: "IsWon", Label: "Won", Type: Boolean},
			{Name: "LeadSource", Label: "Lead Source", Type: Picklist, Picklist: sources},
			{Name: "Weighted_Amount__c", Type: Currency, Formula: "Amount * Probability", Help: "The amount, weighted by the chance of winning."},
		}},
		{Name: subscription, Fields: []Field{
			{Name: "Name", Label: "Subscription Number", Length: 80},
			{Name: "Account__c", Type: Reference, ReferenceTo: []string{account}},
			{Name: "Plan__c", Type: Picklist, Picklist: plans}, {Name: "Seats__c", Type: Double, Precision: 6},
			{Name: "Monthly_Fee__c", Type: Currency, Help: "Before tax."},
			{Name: "Renewal_Date__c", Type: Date}, {Name: "Auto_Renew__c", Type: Boolean},
		}},
	}
}

// DefineCRM adds a sales team's data: 500 Account, 1,500 Contact, 1,200
// Opportunity and 300 Subscription__c rows, stamped over the past two years.
func (o *Org) DefineCRM(seed uint64) {
	o.Define(crmObjects()...)
	d, now := new(dice(seed)), o.Now()
	aged := func(object string, n int, row func(i int) Values) {
		o.InsertMany(object, n, func(i int) Values {
			values, age := row(i), 3600+d.below(700*86_400)
			changed := now.Add(-time.Duration(3600+d.below(age)/2) * time.Second)
			maps.Copy(values, Values{createdDate: now.Add(-time.Duration(age+3600) * time.Second), lastModifiedDate: changed, systemModstamp: changed})
			return values
		})
	}
	aged(account, 500, func(int) Values { return d.account() })
	accounts := o.Live(account)
	aged(contact, 1500, func(int) Values { return d.contact(pick(d, accounts)) })
	aged(opportunity, 1200, func(int) Values {
		return d.opportunity(pick(d, accounts), pick(d, []int{0, 0, 0, 1, 1, 2, 2, 3, stageWon, stageWon, stageWon, stageLost, stageLost}), now)
	})
	aged(subscription, 300, func(i int) Values {
		plan, seats := d.below(len(plans)), 5*(1+d.below(40))
		return Values{
			"Name": fmt.Sprintf("SUB-%05d", i+1), "Account__c": pick(d, accounts)[idField], "Plan__c": plans[plan], "Seats__c": seats,
			"Monthly_Fee__c": float64(seats*(plan+1)) * 12.5, "Renewal_Date__c": now.AddDate(0, 0, d.below(365)), "Auto_Renew__c": d.below(4) > 0,
		}
	})
}

func (d *dice) account() Values {
	name, at, staff := d.company(), pick(d, cities), 5+d.below(70)*d.below(70)
	return Values{
		"Name": name, "Type": pick(d, []string{"Customer", "Customer", "Prospect", "Partner"}), "Industry": pick(d, industries),
		"BillingStreet": d.street(), "BillingCity": at.name, "BillingState": at.state, "BillingCountry": at.country,
		"BillingPostalCode": fmt.Sprintf("%05d", d.below(100_000)), "BillingLatitude": at.latitude, "BillingLongitude": at.longitude,
		"Phone": d.phone(), "Website": "https://" + strings.ToLower(strings.Join(strings.Fields(name)[:2], "")) + ".example",
		"NumberOfEmployees": staff, "AnnualRevenue": staff * (80 + d.below(200)) * 1000,
		"Description": "Met through " + strings.ToLower(pick(d, sources)) + " contacts.\r\nInterested in the " + pick(d, plans) + " plan.",
	}
}

func (d *dice) contact(employer Row) Values {
	first, last := pick(d, firstNames), pick(d, lastNames)
	mailbox := strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(first+last))
	return Values{
		"AccountId": employer[idField], "FirstName": first, "LastName": last, "Name": first + " " + last, "Title": pick(d, titles),
		"Email": mailbox + "@" + strings.TrimPrefix(employer["Website"], "https://"), "Phone": d.phone(), "HasOptedOutOfEmail": d.below(10) == 0,
	}
}

func (d *dice) opportunity(buyer Row, stage int, now time.Time) Values {
	closes := now.AddDate(0, 0, 7+d.below(170))
	if stage >= stageWon {
		closes = now.AddDate(0, 0, -1-d.below(360))
	}
	values := deal(stage, 500*(4+d.below(16)*d.below(16)))
	maps.Copy(values, Values{
		"AccountId": buyer[idField], "CloseDate": closes, "LeadSource": pick(d, sources),
		"Name": buyer["Name"] + " - " + pick(d, []string{"New business", "Expansion", "Renewal"}),
	})
	return values
}

// deal gives the fields that follow from a stage and an amount.
func deal(stage, amount int) Values {
	return Values{
		"StageName": stages[stage], "Probability": probabilities[stage], "IsClosed": stage >= stageWon, "IsWon": stage == stageWon,
		"Amount": amount, "Weighted_Amount__c": float64(amount*probabilities[stage]) / 100,
	}
}

func stageOf(row Row) int { return slices.Index(stages, row["StageName"]) }
