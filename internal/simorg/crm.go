package simorg

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const salesTitle = "Account Executive"

var titles = []string{"Chief Executive", "Head of Finance", "Operations Manager", "Data Engineer", "Buyer", "IT Director"}

// crm fills the objects of crmObjects. Each add method fills one, from the rows of those before it.
type crm struct {
	*Org
	dice *dice
	now  time.Time
}

// DefineCRM adds a sales team's data: 9 users, 500 accounts, 1,500 contacts, 300
// subscriptions, 600 tasks, and 1,200 opportunities of three record types with a
// year of stage history. All times are set back from the org's clock.
func (o *Org) DefineCRM(seed uint64) {
	o.Define(crmObjects()...)
	o.KeepStageHistory()
	c := crm{Org: o, dice: new(dice(seed)), now: o.Now()}
	c.addUsers()
	c.addRecordTypes()
	c.addAccounts()
	c.addContacts()
	c.addDeals()
	c.addSubscriptions()
	c.addTasks()
}

// aged inserts rows that were created in the past two years, and last changed two hours ago or earlier.
func (c crm) aged(object string, n int, row func(i int) Values) {
	c.InsertMany(object, n, func(i int) Values {
		values := row(i)
		created := c.dice.between(c.now.Add(-700*day), c.now.Add(-3*time.Hour))
		values[createdDate] = created
		return stamped(values, c.dice.between(created, c.now.Add(-2*time.Hour)))
	})
}

func stamped(values Values, at time.Time) Values {
	maps.Copy(values, Values{lastModifiedDate: at, systemModstamp: at})
	return values
}

func (d *dice) between(from, to time.Time) time.Time {
	return from.Add(time.Duration(d.below(1+int(to.Sub(from)/time.Second))) * time.Second)
}

// addUsers adds the user who logs in, and eight who sell, of whom one has left.
func (c crm) addUsers() {
	c.aged(user, 1, func(int) Values {
		return Values{idField: UserID, "Name": "Integration User", "Email": "integration@seller.example", "IsActive": true}
	})
	c.aged(user, 8, func(i int) Values {
		name := firstNames[3*i] + " " + pick(c.dice, lastNames)
		return Values{"Name": name, "Title": salesTitle, "Email": mailbox(name) + "@seller.example", "IsActive": i > 0}
	})
}

// sellers returns the users who own accounts.
func (o *Org) sellers() []Row {
	return slices.DeleteFunc(o.Live(user), func(row Row) bool { return row["Title"] != salesTitle })
}

func (c crm) addRecordTypes() {
	c.aged(recordType, len(dealTypes), func(i int) Values {
		return Values{idField: dealTypes[i].ID, "Name": dealTypes[i].Name, "DeveloperName": dealTypes[i].developerName(), "SobjectType": opportunity}
	})
}

func (c crm) addAccounts() {
	sellers := c.sellers()
	c.aged(account, 500, func(int) Values { return c.dice.account(pick(c.dice, sellers)[idField]) })
}

func (c crm) addContacts() {
	accounts := c.Live(account)
	c.aged(contact, 1500, func(int) Values { return c.dice.contact(pick(c.dice, accounts)) })
}

func (c crm) addSubscriptions() {
	d, accounts := c.dice, c.LiveIDs(account)
	c.aged(subscription, 300, func(i int) Values {
		plan, seats := d.below(len(plans)), 5*(1+d.below(40))
		return Values{
			"Name": fmt.Sprintf("SUB-%05d", i+1), "Account__c": pick(d, accounts), "Plan__c": plans[plan], "Seats__c": seats,
			"Monthly_Fee__c": float64(seats*(plan+1)) * 12.5, "Renewal_Date__c": c.now.AddDate(0, 0, d.below(365)), "Auto_Renew__c": d.below(4) > 0,
		}
	})
}

// addTasks relates each task to an account, a deal, a subscription or nothing.
func (c crm) addTasks() {
	d, sellers := c.dice, c.sellers()
	deals := c.LiveIDs(opportunity)
	related := [][]string{c.LiveIDs(account), deals, deals, c.LiveIDs(subscription), {""}}
	c.aged(task, 600, func(int) Values {
		values := Values{
			"OwnerId": pick(d, sellers)[idField], "Subject": pick(d, subjects), "WhatId": pick(d, pick(d, related)),
			"Status": "Completed", "IsClosed": true, "ActivityDate": c.now.AddDate(0, 0, -d.below(180)),
		}
		if d.below(4) == 0 {
			maps.Copy(values, Values{"Status": "Not Started", "IsClosed": false, "ActivityDate": c.now.AddDate(0, 0, d.below(40)-10)})
		}
		return values
	})
}

func (d *dice) account(owner string) Values {
	name, at, staff := d.company(), pick(d, cities), 5+d.below(70)*d.below(70)
	return Values{
		"OwnerId": owner, "Name": name, "Type": pick(d, []string{"Customer", "Customer", "Prospect", "Partner"}), "Industry": pick(d, industries),
		"BillingStreet": d.street(), "BillingCity": at.name, "BillingState": at.state, "BillingCountry": at.country,
		"BillingPostalCode": fmt.Sprintf("%05d", d.below(100_000)), "BillingLatitude": at.latitude, "BillingLongitude": at.longitude,
		"Phone": d.phone(), "Website": "https://" + strings.ToLower(strings.Join(strings.Fields(name)[:2], "")) + ".example",
		"NumberOfEmployees": staff, "AnnualRevenue": staff * (80 + d.below(200)) * 1000,
		"Description": "Met through " + strings.ToLower(pick(d, sources)) + " contacts.\r\nInterested in the " + pick(d, plans) + " plan.",
	}
}

func (d *dice) contact(employer Row) Values {
	first, last := pick(d, firstNames), pick(d, lastNames)
	return Values{
		"AccountId": employer[idField], "OwnerId": employer["OwnerId"],
		"FirstName": first, "LastName": last, "Name": first + " " + last, "Title": pick(d, titles),
		"Email": mailbox(first+last) + "@" + strings.TrimPrefix(employer["Website"], "https://"), "Phone": d.phone(), "HasOptedOutOfEmail": d.below(10) == 0,
	}
}

func mailbox(name string) string {
	return strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
