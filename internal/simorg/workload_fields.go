package simorg

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

type generatedField struct {
	Field
	generator
}

// cellMaker makes a cell from the dice of one row and field.
type cellMaker func(*dice) string

func oneOf(choices ...string) cellMaker { return func(d *dice) string { return pick(d, choices) } }

func (m cellMaker) nullIn(percent int) cellMaker {
	return func(d *dice) string {
		if d.below(100) < percent {
			return ""
		}
		return m(d)
	}
}

func integers(limit int) cellMaker {
	return func(d *dice) string { return strconv.Itoa(d.below(limit)) }
}

// decimals makes numbers of 1 to limit, shifted right by scale digits.
func decimals(limit, scale int) cellMaker {
	return func(d *dice) string {
		digits := strconv.Itoa(1 + d.below(limit))
		return decimal{digits: strings.TrimRight(digits, "0"), point: len(digits) - scale}.java()
	}
}

func references(keyPrefix string, limit int) cellMaker {
	return func(d *dice) string { return MakeID(keyPrefix, d.below(limit)) }
}

func texts(size int) cellMaker { return func(d *dice) string { return d.text(size/2 + d.below(size)) } }

func moments(end time.Time, layout string) cellMaker {
	return func(d *dice) string { return end.Add(-time.Duration(d.below(50_000_000)) * time.Second).Format(layout) }
}

func workloadFields(w Workload, keyPrefix string, end time.Time) []generatedField {
	var fields []generatedField
	stamps := func(earlier time.Duration) func(int) string {
		step := 730 * day / time.Duration(max(w.Rows, 1))
		return func(i int) string { return dateTimeCell(end.Add(-earlier - time.Duration(w.Rows-i)*step)) }
	}
	sorted := map[string]func(int) string{
		idField:     func(i int) string { return MakeID(keyPrefix, i) },
		isDeleted:   func(int) string { return "false" },
		createdDate: stamps(400*day + 7*time.Hour), lastModifiedDate: stamps(0), systemModstamp: stamps(0),
	}
	var seed uint64
	for _, c := range keyPrefix {
		seed = mix(seed, int(c))
	}
	// Fields of one group share their dice, so that a city matches its country.
	addTo := func(group int, f Field, cell cellMaker) {
		fields = append(fields, generatedField{f, generator{cell: func(i int) string { return cell(new(dice(mix(mix(seed, group), i)))) }}})
	}
	add := func(f Field, cell cellMaker) { addTo(len(fields), f, cell) }
	for _, f := range systemFields {
		if cell := sorted[f.Name]; cell != nil {
			fields = append(fields, generatedField{f, generator{cell, true}})
		} else {
			add(f, references("005", 40))
		}
	}
	address := Field{Name: "BillingAddress", Type: Address}
	for i, f := range components(address) {
		addTo(-1, f, cellMaker(func(d *dice) string { return d.addressPart(i) }).nullIn(5))
	}
	add(address, oneOf(""))
	parents := references(keyPrefix, max(w.Rows, 1)).nullIn(80)
	if w.Parents > 0 {
		parents = references(standardPrefixes["account"], w.Parents)
	}
	addBusinessFields(add, parents, end)
	for i, left := 1, w.TextBytes; left > 0; i, left = i+1, left-longestText {
		size := min(left, longestText)
		add(Field{Name: fmt.Sprintf("Text_%d__c", i), Type: TextArea, Length: longestText}, func(d *dice) string { return d.text(size) })
	}
	return fields
}

// addressPart follows the order of components.
func (d *dice) addressPart(i int) string {
	at := pick(d, cities)
	near := func(degrees float64) string {
		number := strings.TrimRight(strconv.FormatFloat(degrees+float64(d.below(900))/1e4, 'f', 4, 64), "0")
		if strings.HasSuffix(number, ".") {
			return number + "0"
		}
		return number
	}
	switch i {
	case 0:
		return d.street()
	case 3:
		return strconv.Itoa(100_000 + d.below(99_999))[1:]
	case 5:
		return near(at.latitude)
	case 6:
		return near(at.longitude)
	}
	return [...]string{1: at.name, 2: at.state, 4: at.country, 7: "Address"}[i]
}

func addBusinessFields(add func(Field, cellMaker), parents cellMaker, end time.Time) {
	flag := oneOf("true", "false", "false")
	add(Field{Name: "Name", Required: true}, (*dice).company)
	add(Field{Name: "Type", Type: Picklist}, oneOf("Customer", "Prospect", "Partner", "Reseller"))
	add(Field{Name: "ParentId", Type: Reference, ReferenceTo: []string{"Account"}}, parents)
	add(Field{Name: "OwnerId", Type: Reference, ReferenceTo: []string{"User"}}, references("005", 40))
	add(Field{Name: "RecordTypeId", Type: Reference, ReferenceTo: []string{"RecordType"}}, references("012", 3))
	add(Field{Name: "Phone", Type: Phone}, (*dice).phone)
	add(Field{Name: "Fax", Type: Phone}, cellMaker((*dice).phone).nullIn(75))
	add(Field{Name: "Website", Type: URL}, func(d *dice) string { return "https://www." + d.domain() })
	add(Field{Name: "AccountNumber", Length: 40}, func(d *dice) string { return strconv.Itoa(100_000_000 + d.below(9_000_000))[1:] })
	add(Field{Name: "Industry", Type: Picklist}, oneOf(industries...))
	add(Field{Name: "AnnualRevenue", Type: Currency, Precision: 18}, decimals(90_000, -4).nullIn(20))
	add(Field{Name: "NumberOfEmployees", Type: Int, Precision: 8}, integers(20_000).nullIn(15))
	add(Field{Name: "Ownership", Type: Picklist}, oneOf("Public", "Private", "Subsidiary", ""))
	add(Field{Name: "Rating", Type: Picklist}, oneOf("Hot", "Warm", "Cold", ""))
	add(Field{Name: "Site", Length: 80}, oneOf("Headquarters", "Branch", "", ""))
	add(Field{Name: "AccountSource", Type: Picklist}, oneOf(sources...))
	add(Field{Name: "Description", Type: TextArea, Length: 32_000}, texts(222).nullIn(25))
	add(Field{Name: "LastActivityDate", Type: Date}, moments(end, time.DateOnly).nullIn(30))
	add(Field{Name: "Active__c", Type: Boolean}, flag)
	add(Field{Name: "Key_Account__c", Type: Boolean}, flag)
	add(Field{Name: "Do_Not_Call__c", Type: Boolean}, flag)
	add(Field{Name: "Billing_Email__c", Type: Email}, cellMaker(func(d *dice) string { return "billing@" + d.domain() }).nullIn(30))
	add(Field{Name: "Credit_Limit__c", Type: Currency}, decimals(500, -3).nullIn(40))
	add(Field{Name: "Open_Balance__c", Type: Currency}, decimals(5_000_000, 2).nullIn(30))
	add(Field{Name: "Discount__c", Type: Percent}, decimals(400, 1).nullIn(50))
	add(Field{Name: "Health_Score__c", Type: Double, Precision: 5, Scale: 2}, decimals(10_000, 2))
	add(Field{Name: "Seats__c", Type: Double, Precision: 8}, decimals(2_000, 0).nullIn(30))
	add(Field{Name: "Open_Cases__c", Type: Int}, integers(12))
	add(Field{Name: "Renewal_Date__c", Type: Date}, moments(end.Add(500*day), time.DateOnly).nullIn(30))
	add(Field{Name: "Last_Contacted__c", Type: DateTime}, moments(end, dateTimeLayout).nullIn(50))
	add(Field{Name: "Call_Window__c", Type: Time}, oneOf("09:00:00.000Z", "13:30:00.000Z", "16:45:00.000Z", ""))
	add(Field{Name: "Products__c", Type: MultiPicklist}, oneOf("Platform", "Platform;Analytics", "Analytics;Support", ""))
	add(Field{Name: "Tier__c", Type: Picklist}, oneOf("Gold", "Silver", "Bronze"))
	add(Field{Name: "Next_Step__c"}, texts(50).nullIn(60))
}
