package simorg

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func defineFamily(o *Org, formulas ...Field) (parent, child string) {
	o.Define(
		Object{Name: "Account", Fields: []Field{{Name: "Name"}, {Name: "Secret__c", Hidden: true}}},
		Object{Name: "Contact", Fields: append([]Field{
			{Name: "AccountId", Type: Reference, ReferenceTo: []string{"Account"}},
			{Name: "Title"}, {Name: "Price__c", Type: Currency}, {Name: "Share__c", Type: Percent},
			{Name: "None__c", Type: Double}, {Name: "Due__c", Type: Date},
			{Name: "Third__c", Type: Double, Formula: "1 / 3", Computed: true},
		}, formulas...)},
	)
	parent = o.Insert("Account", Values{"Id": MakeID("001", 7), "Name": "Acme", "Secret__c": "x"})
	child = o.Insert("Contact", Values{"AccountId": parent, "Price__c": 2.01, "Share__c": 50, "Due__c": "2024-02-28"})
	return parent, child
}

func TestComputedFieldsFollowTheLanguage(t *testing.T) {
	o := New(t, func(s *Settings) { s.TimeZone = "Asia/Tokyo" })
	o.Freeze()
	o.SetClock(time.Date(2024, 3, 1, 20, 0, 0, 0, time.UTC))
	for _, c := range []struct {
		field Field
		want  string
	}{
		{Field{Formula: `Account.Name & " / " & Title & account.secret__c`}, "Acme / x"},
		{Field{Formula: `AccountId & ' ' & CASESAFEID(AccountId)`}, MakeID("001", 7)[:15] + " " + MakeID("001", 7)},
		{Field{Formula: `Price__c * Share__c`, Type: Currency}, "1.01"},
		{Field{Formula: `Share__c / 4`, Type: Percent}, "12.5"},
		{Field{Formula: `Third__c * 3`, Type: Double}, "1"},
		{Field{Formula: `None__c + 1`, Type: Double}, ""},
		{Field{Formula: `None__c + 1`, Type: Double, BlankAsZero: true}, "1"},
		{Field{Formula: `BLANKVALUE(1 / 0, 5)`, Type: Double}, ""},
		{Field{Formula: `IF(None__c > 0 || Title = "", 1, 1 / 0) /* lazy */`, Type: Double}, "1"},
		{Field{Formula: `NOT(None__c > 0)`, Type: Boolean}, "false"},
		{Field{Formula: `CASE(MONTH(Due__c + 2), 2, "February", 3, TEXT(-Share__c), "later")`}, "-.5"},
		{Field{Formula: `TODAY()`, Type: Date}, "2024-03-02"},
		{Field{Formula: `CreatedDate + 0.5`, Type: DateTime}, "2024-03-02T08:00:00.000Z"},
		{Field{Formula: `Title`, ComputedAs: `UPPER(LEFT(Account.Name, 2))`}, "AC"},
	} {
		c.field.Name, c.field.Computed = "Result__c", true
		defineFamily(o, c.field)
		assert.Equal(t, c.want, o.Live("Contact")[0]["Result__c"], c.field.Formula)
	}
	assert.Panics(t, func() { o.AddField("Contact", Field{Name: "Bad__c", Formula: "GETSESSIONID()", Computed: true}) })
}

func TestAComputedFieldChangesWithNoStamp(t *testing.T) {
	c := newClient(t)
	parent, child := defineFamily(c.Org, Field{Name: "Employer__c", Formula: "Account.Name", Computed: true})
	const soql = "SELECT Employer__c FROM Contact"
	before, _ := c.Row("Contact", child)
	job := c.jobPath(soql)

	c.Advance(time.Minute)
	c.Update("Account", parent, Values{"Name": "Apex"})
	require.Equal(t, []string{"Apex"}, c.values(soql+" WHERE Employer__c = 'Apex'", "Employer__c"))
	assert.Contains(t, c.get(job+"/results").body, "Acme", "a job keeps its snapshot of the parents")

	c.ChangeField("Contact", "Employer__c", func(f *Field) { f.Formula = "LOWER(Account.Name)" })
	assert.Equal(t, []string{"apex"}, c.values(soql, "Employer__c"))

	c.Delete("Account", parent)
	after, _ := c.Row("Contact", child)
	assert.Empty(t, after["Employer__c"])
	assert.Equal(t, before[systemModstamp], after[systemModstamp])
}

func TestAWorkloadsCachedPagesFollowItsParents(t *testing.T) {
	c := newClient(t)
	c.DefineWorkload(Workload{Rows: 1}, Workload{Name: "Contact", Rows: 2, Parents: 1})
	c.AddField("Contact", Field{Name: "Employer__c", Formula: "Parent.Name", Computed: true})
	for _, name := range []string{"Acme", "Apex"} {
		c.Update("Account", MakeID("001", 0), Values{"Name": name})
		assert.Equal(t, []string{name, name}, c.values("SELECT Employer__c FROM Contact", "Employer__c"))
	}
}

func TestTheUsersTimeZoneIsServed(t *testing.T) {
	c := newClient(t, func(s *Settings) { s.TimeZone = "Asia/Tokyo" })
	assert.Equal(t, []string{"Asia/Tokyo"}, c.values("SELECT TimeZoneSidKey FROM User WHERE Id = '"+UserID+"'", "TimeZoneSidKey"))
	assert.Contains(t, c.get("/services/oauth2/userinfo").body, `"zoneinfo":"Asia/Tokyo"`)
}
