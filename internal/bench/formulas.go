package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"source-salesforce/internal/simorg"
)

// workloadFormulas are of the kinds that orgs have most: flags, buckets, sums, dates, links and a parent's field.
var workloadFormulas = []simorg.Field{
	{Type: simorg.Boolean, Formula: `Active__c && NOT(Do_Not_Call__c)`},
	{Type: simorg.Boolean, Formula: `ISPICKVAL(Type, "Customer") && Key_Account__c`},
	{Type: simorg.Boolean, Formula: `ISBLANK(Billing_Email__c)`},
	{Type: simorg.Boolean, Formula: `INCLUDES(Products__c, "Analytics")`},
	{Type: simorg.Boolean, Formula: `CONTAINS(Name, "Group")`},
	{Type: simorg.Currency, Formula: `Credit_Limit__c - Open_Balance__c`, BlankAsZero: true},
	{Type: simorg.Currency, Formula: `Open_Balance__c * (1 - Discount__c)`},
	{Type: simorg.Currency, Formula: `IF(NumberOfEmployees > 0, AnnualRevenue / NumberOfEmployees, 0)`},
	{Type: simorg.Double, Precision: 8, Formula: `ROUND(Health_Score__c, 0)`},
	{Type: simorg.Double, Precision: 8, Formula: `MAX(Seats__c - Open_Cases__c, 0)`, BlankAsZero: true},
	{Type: simorg.Double, Precision: 8, Formula: `YEAR(Renewal_Date__c)`},
	{Type: simorg.Double, Precision: 8, Formula: `Renewal_Date__c - LastActivityDate`},
	{Type: simorg.Double, Precision: 8, Formula: `CASE(Tier__c, "Gold", 3, "Silver", 2, 1)`},
	{Type: simorg.Date, Formula: `Renewal_Date__c - 90`},
	{Type: simorg.Date, Formula: `DATEVALUE(Last_Contacted__c)`},
	{Formula: `IF(NumberOfEmployees > 5000, "Large", IF(NumberOfEmployees > 500, "Medium", "Small"))`},
	{Formula: `TEXT(Tier__c) & "-" & LEFT(AccountNumber, 4)`},
	{Formula: `UPPER(LEFT(Name, 3))`},
	{Formula: `CASESAFEID(Id)`},
	{Formula: `Parent.AccountNumber`},
}

// addFormulas gives the workload its formulas. Unless isDeclared, the org computes
// the same values, and describes them as ordinary fields.
func addFormulas(org *simorg.Org, isDeclared bool) {
	for i, field := range workloadFormulas {
		field.Name = fmt.Sprintf("Formula_%d__c", i)
		field.ComputedAs = field.Formula
		if !isDeclared {
			field.Formula = ""
		}
		org.AddField(workload, field)
	}
}

// formulas times a first sync with 20 formulas against one without them, and against
// one that reads the same values as ordinary fields, which leaves the cost of the proof.
func (b *bench) formulas() error {
	var first [3]sample
	for i, add := range []func(*simorg.Org){
		func(*simorg.Org) {},
		func(org *simorg.Org) { addFormulas(org, false) },
		func(org *simorg.Org) { addFormulas(org, true) },
	} {
		org, err := b.serve(b.rows, true)
		if err != nil {
			return err
		}
		add(org)
		config, _, _, err := b.warmRead(org, "auto", b.rows)
		if err == nil {
			first[i], err = b.firstLoad(workload, b.rows, b.syncCommand(config))
		}
		var idle sample
		if err == nil {
			idle, err = b.pipeline(b.syncCommand(config))
		}
		org.Close()
		if err != nil {
			return err
		}
		say("%-32s first sync %v, %.0f MB; with no change %v\n", []string{"no formula:", "20 more ordinary fields:", "20 formulas:"}[i], first[i], first[i].peakMB, idle)
	}
	limit := target{1.3, 1.1, "%.2fx"}
	b.report("20 formulas, against no such columns", first[2].seconds/first[0].seconds, limit, "")
	b.report("  against as many ordinary columns", first[2].seconds/first[1].seconds, limit, "")
	return b.requireProved(len(workloadFormulas))
}

func (b *bench) requireProved(want int) error {
	proved, err := integers(b.db(), "SELECT count(*) FROM meta.formulas WHERE status = 'proved'")
	if err != nil || proved[0] != want {
		return fmt.Errorf("%v formulas are proved instead of %d: %w", proved, want, err)
	}
	return nil
}

// renamedParent counts what is read for a million contacts whose formula shows their account's name.
func (b *bench) renamedParent() error {
	const accounts, contacts = 20_000, 1_000_000
	org, err := b.serve(accounts, false)
	if err != nil {
		return err
	}
	defer org.Close()
	org.DefineWorkload(simorg.Workload{Name: "Contact", Rows: contacts, Parents: accounts})
	org.AddField("Contact", simorg.Field{Name: "Employer__c", Formula: "Parent.Name", Computed: true})
	config, err := b.configure(org, nil)
	if err == nil {
		_, err = b.firstLoad("contact", contacts, b.syncCommand(config))
	}
	if err = errors.Join(err, b.requireProved(1)); err != nil {
		return err
	}
	syncAfter := func(what string, pause time.Duration) error {
		org.Advance(pause)
		org.ResetLog()
		s, err := b.pipeline(b.syncCommand(config))
		rows := 0
		for _, request := range org.Requests(simorg.KindQuery, simorg.KindQueryMore, simorg.KindJobResults) {
			rows += request.Rows
		}
		say("%s: %d rows read in %d calls, %v\n", what, rows, org.APICalls(), s)
		return err
	}
	org.Update(workload, slices.Min(org.LiveIDs(workload)), simorg.Values{"Name": "Renamed"})
	if err := errors.Join(syncAfter("one account renamed", time.Hour), syncAfter("an idle day", 25*time.Hour)); err != nil {
		return err
	}
	renamed, err := integers(b.db(), "SELECT count(*) FROM contact WHERE employer__c = 'Renamed'")
	say("contacts that show the new name: %v\n", renamed)
	return err
}
