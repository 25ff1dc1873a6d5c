package cli_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// answers holds an answer for each query of the docs, by page and heading, in the page's order.
var answers = map[string][]answer{
	"README.md: With your org":                                {amountByStage},
	"cookbook.md: Pipeline by owner":                          {pipelineByOwner},
	"cookbook.md: Win rate by record type":                    {winRateByRecordType},
	"cookbook.md: Time in each stage":                         {timeInStage},
	"cookbook.md: Deals that keep slipping":                   {slippingDeals},
	"cookbook.md: The pipeline on the first of last month":    {pipelineOnTheFirst},
	"cookbook.md: What became of that pipeline":               {outcomesSinceTheFirst},
	"cookbook.md: Deleted this week":                          {deletedThisWeek},
	"cookbook.md: Overdue tasks, through a polymorphic field": {overdueTasks},
	"cookbook.md: Picklist labels":                            {dealsBySource},
	"cookbook.md: Renewals that nobody is working on":         {neglectedRenewals},
	"cookbook.md: Which columns lead to an account":           {columnsLeadingToAccount},
	"duckdb.md: The DuckDB file":                              {liveRows("Account", "Name", "AnnualRevenue"), deletedContacts},
	"duckdb.md: History":                                      {dealsAnHourAgo},
	"files.md: Where files go":                                {elsewhere},
	"formulas.md: Formulas":                                   {provedFormulas},
	"formulas.md: The views":                                  {noContactDiffers},
	"meta.md: Metadata":                                       {subscriptionFields},
	"past.md: Looking at the past":                            {dealsByStageLastMonth},
	"readers.md: Reading the file while it syncs":             {liveRows("Account", "Name", "Industry")},
	"publish-files.md: A DuckDB snapshot":                     {amountByStage},
	"publish-files.md: Parquet":                               {accountCount},
	"publish-postgres.md: Setting up":                         {accountCount},
	"sql.md: sql":                                             {liveRows("Account", "Name", "Industry")},
	"sync.md: Local commands":                                 {accountCount},
}

// elsewhere stands for the answer to a query that needs what the demo's file cannot have. Its feature's tests check it.
var elsewhere answer

// demoAnswers holds an answer for each of demoReports.
var demoAnswers = []answer{contactsByKindOfDelete, contactsOfRenamedAccounts, topOwners, forecast, pipelineBesideLastMonths}

func liveRows(object string, fields ...string) answer {
	return func(o truth) [][]string { return columns(o.Live(object), fields...) }
}

func accountCount(o truth) [][]string { return [][]string{line(len(o.LiveIDs("Account")))} }

func provedFormulas(o truth) (lines [][]string) {
	for _, object := range []string{"Contact", "Opportunity"} {
		for _, field := range o.Fields(object) {
			if field.Formula != "" {
				lines = append(lines, line(object, field.Name, "proved", ""))
			}
		}
	}
	return lines
}

func noContactDiffers(o truth) [][]string { return [][]string{line(0, len(o.LiveIDs("Contact")))} }

func subscriptionFields(o truth) (lines [][]string) {
	for _, field := range o.Fields("Subscription__c") {
		lines = append(lines, line(field.Name, strings.ToLower(field.Name), field.Type))
	}
	return lines
}

func dealsByStageLastMonth(o truth) [][]string {
	return perGroup(o.liveAt("Opportunity", o.monthAgo()), "StageName", func(stage string, deals []row) []string { return line(stage, len(deals)) })
}

func deletedContacts(o truth) [][]string {
	return columns(o.deleted("Contact"), "Id", "SystemModstamp", "By")
}

func dealsAnHourAgo(o truth) [][]string {
	return columns(o.liveAt("Opportunity", o.now.Add(-time.Hour)), "Name", "StageName", "Amount")
}

func amountByStage(o truth) [][]string {
	return perGroup(o.Live("Opportunity"), "StageName", func(stage string, deals []row) []string { return line(stage, sum(deals, "Amount")) })
}

func pipelineByOwner(o truth) [][]string {
	return largestFirst(3, perGroup(o.openDeals(), "OwnerId", func(id string, deals []row) []string {
		owner := o.get("User", id)
		return line(owner["Name"], owner["IsActive"], len(deals), sum(deals, "Amount"))
	}))
}

func winRateByRecordType(o truth) [][]string {
	closed := where(o.Live("Opportunity"), func(r row) bool { return r["IsClosed"] == "true" && r["CloseDate"] >= o.day(-180) })
	return sorted(perGroup(closed, "RecordTypeId", func(id string, deals []row) []string {
		won := groups(deals, "StageName")["Closed Won"]
		return line(o.recordType(id), len(deals), tenths(100*(float64(len(won))/float64(len(deals)))))
	}))
}

func timeInStage(o truth) (lines [][]string) {
	spent := map[string]float64{}
	stays := map[string]int{}
	for _, id := range o.LiveIDs("Opportunity") {
		versions := o.versions["Opportunity"][id]
		entry := versions[0]
		for _, version := range versions {
			if stage := entry["StageName"]; version["StageName"] != stage {
				spent[stage] += instant(version["SystemModstamp"]).Sub(instant(entry["SystemModstamp"])).Seconds()
				stays[stage]++
				entry = version
			}
		}
	}
	for stage, n := range stays {
		lines = append(lines, line(stage, n, tenths(spent[stage]/float64(n)/86400)))
	}
	return sorted(lines)
}

func slippingDeals(o truth) (lines [][]string) {
	closes := func(r row) time.Time { return instant(r["CloseDate"] + "T00:00:00Z") }
	for _, deal := range o.openDeals() {
		versions := o.versions["Opportunity"][deal["Id"]]
		slips, days := 0, 0.0
		for i, version := range versions[1:] {
			if moved := closes(version).Sub(closes(versions[i])); moved > 0 {
				slips++
				days += moved.Hours() / 24
			}
		}
		if slips >= 2 {
			lines = append(lines, line(deal["Id"], deal["Name"], slips, days))
		}
	}
	return largestFirst(3, lines)
}

func pipelineOnTheFirst(o truth) [][]string {
	return perGroup(o.openDealsAt(o.firstOfLastMonth()), "StageName", func(stage string, deals []row) []string {
		return line(stage, len(deals), sum(deals, "Amount"))
	})
}

func outcomesSinceTheFirst(o truth) [][]string {
	var deals []row
	for _, past := range o.openDealsAt(o.firstOfLastMonth()) {
		today := o.get("Opportunity", past["Id"])
		outcome := cmp.Or(map[string]string{"Closed Won": "won", "Closed Lost": "lost"}[today["StageName"]], "open")
		if today["IsDeleted"] == "true" {
			outcome = "deleted"
		}
		deals = append(deals, row{"outcome": outcome, "then": past["Amount"], "now": today["Amount"]})
	}
	return perGroup(deals, "outcome", func(outcome string, deals []row) []string {
		return line(outcome, len(deals), sum(deals, "then"), sum(deals, "now"))
	})
}

// deletedThisWeek is every delete, as the demo makes them all on its last day.
func deletedThisWeek(o truth) (lines [][]string) {
	for _, object := range []string{"Contact", "Opportunity"} {
		for _, r := range o.deleted(object) {
			lines = append(lines, line(strings.ToLower(object), r["Name"], r["SystemModstamp"], r["By"]))
		}
	}
	slices.SortStableFunc(sorted(lines), func(a, b []string) int { return instant(a[2]).Compare(instant(b[2])) })
	return lines
}

func overdueTasks(o truth) (lines [][]string) {
	for _, task := range where(o.Live("Task"), func(r row) bool { return r["Status"] != "Completed" && r["ActivityDate"] < o.day(0) }) {
		cells := line(task["ActivityDate"], task["Subject"], "", "")
		for _, object := range o.Objects() {
			if parent, exists := o.Row(object, task["WhatId"]); exists {
				cells[2] = object
				if parent["IsDeleted"] == "false" {
					cells[3] = parent["Name"]
				}
			}
		}
		lines = append(lines, cells)
	}
	slices.SortStableFunc(lines, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return lines
}

func dealsBySource(o truth) [][]string {
	return largestFirst(1, perGroup(o.Live("Opportunity"), "LeadSource", func(value string, deals []row) []string {
		return line(o.label("LeadSource", value), len(deals))
	}))
}

func neglectedRenewals(o truth) (lines [][]string) {
	deals := groups(o.openDeals(), "AccountId")
	for _, s := range o.Live("Subscription__c") {
		ends := s["Renewal_Date__c"]
		if o.day(0) <= ends && ends <= o.day(30) && s["Auto_Renew__c"] == "false" && deals[s["Account__c"]] == nil {
			lines = append(lines, line(s["Name"], o.get("Account", s["Account__c"])["Name"], ends, s["Monthly_Fee__c"]))
		}
	}
	slices.SortStableFunc(sorted(lines), func(a, b []string) int { return strings.Compare(a[2], b[2]) })
	return lines
}

func columnsLeadingToAccount(o truth) (lines [][]string) {
	for _, object := range o.Objects() {
		for _, field := range o.Fields(object) {
			if slices.Contains(field.ReferenceTo, "Account") {
				lines = append(lines, line(strings.ToLower(object), strings.ToLower(field.Name), field.Label))
			}
		}
	}
	return sorted(lines)
}

func contactsByKindOfDelete(o truth) [][]string {
	return perGroup(o.deleted("Contact"), "By", func(by string, contacts []row) []string {
		return line(by, len(contacts), sorted(columns(contacts, "Name"))[0][0])
	})
}

func topOwners(o truth) [][]string {
	return largestFirst(1, perGroup(o.openDeals(), "OwnerId", func(id string, deals []row) []string {
		kinds := map[string]int{}
		for _, deal := range deals {
			kinds[o.recordType(deal["RecordTypeId"])]++
		}
		return line(o.get("User", id)["Name"], len(deals), kinds["Expansion"], kinds["New Business"], kinds["Renewal"])
	}))[:3]
}

func contactsOfRenamedAccounts(o truth) (lines [][]string) {
	contacts := groups(o.Live("Contact"), "AccountId")
	for id, versions := range o.versions["Account"] {
		if was, is := versions[0]["Name"], last(versions)["Name"]; was != is {
			lines = append(lines, line(was, is, len(contacts[id])))
		}
	}
	return lines
}

func total(rows []row, field string) string {
	return message.NewPrinter(language.English).Sprint(int64(math.Round(sum(rows, field))))
}

func forecast(o truth) (lines [][]string) {
	categories := groups(o.openDeals(), "ForecastCategory")
	for _, value := range o.field("Opportunity", "ForecastCategory").Picklist {
		if deals := categories[value]; deals != nil {
			lines = append(lines, line(value, o.label("ForecastCategory", value), len(deals), total(deals, "Weighted_Amount__c")))
		}
	}
	return lines
}

func pipelineBesideLastMonths(o truth) (lines [][]string) {
	today := groups(o.Live("Opportunity"), "StageName")
	past := groups(o.liveAt("Opportunity", o.monthAgo()), "StageName")
	for _, stage := range o.field("Opportunity", "StageName").Picklist {
		lines = append(lines, line(stage, len(today[stage]), total(today[stage], "Amount"), len(past[stage]), total(past[stage], "Amount")))
	}
	return lines
}
