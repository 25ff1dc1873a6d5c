package privacy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

func withHistories() *fakeOrg {
	values := []string{"Field:picklist", "OldValue:anyType", "NewValue:anyType"}
	org := crm().define("Pet__c", "Chip__c", "Weight__c:double", "Name").define("FieldHistoryArchive", append(values, "FieldHistoryType")...)
	for _, name := range []string{"ContactHistory", "AccountHistory", "CaseHistory", "Pet__History", "OpportunityFieldHistory"} {
		org.define(name, values...)
	}
	return org
}

func hashOf(text string) string {
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func build(t *testing.T, org *fakeOrg, cfg *config.Source, name string) *schema.Object {
	t.Helper()
	object, err := org.protect(t, cfg, name).Build(schema.KeyAsDescribed, logs.Logger{})
	require.NoError(t, err)
	return object
}

// project reads one column alone from a row, and returns its text or "null".
func project(t *testing.T, object *schema.Object, column string, row map[string]string) string {
	t.Helper()
	object.Select(map[string]string{column: ""})
	projection := object.Project(object.Columns, "")
	in, out := &rows.Batch{Width: len(projection.Fields)}, &rows.Batch{}
	for _, field := range projection.Fields {
		cell := rows.Null
		if text, set := row[field.Name]; set {
			cell = in.Store([]byte(text))
		}
		in.Cells = append(in.Cells, cell)
	}
	projection.Apply(in, out)
	table := object.Table("", "")
	if cell := out.Row(0)[table.Index(column)]; !cell.IsNull() {
		return string(out.Text(cell))
	}
	return "null"
}

func TestOnlyTheHistoryRowsOfAProtectedFieldLoseTheirValues(t *testing.T) {
	for _, test := range []struct{ rule, history, object, field, value, want string }{
		{"block Contact.Email", "ContactHistory", "", "Email", "a@b.c", "null"},
		{"block Contact.Email", "ContactHistory", "", "Title", "Boss", "Boss"},
		{"block Contact.Email", "ContactHistory", "", "contactMerged", "x", "x"},
		{"block Contact.Email", "ContactHistory", "", "", "x", "null"},
		{"hash Contact.Email", "ContactHistory", "", "EMAIL", " A@B.c", hashOf("a@b.c")},
		{"block Contact.MailingAddress", "ContactHistory", "", "MailingCity", "Rome", "null"},
		{"block Contact.AccountId", "ContactHistory", "", "Account", "001", "null"},
		{"block Contact.LastName", "CaseHistory", "", "Contact", "Ann Lee", "null"},
		{"block Case.OwnerId", "CaseHistory", "", "ownerAssignment", "Ann Lee", "null"},
		{"block Account.Name", "AccountHistory", "", "TextName", "Acme", "null"},
		{"block *.Gone*", "ContactHistory", "", "Gone__c", "x", "null"},
		{"block type:phone", "ContactHistory", "", "Gone__c", "x", "null"},
		{"allow Contact.Title", "ContactHistory", "", "Email", "a@b.c", "null"},
		{"allow Contact.Title", "ContactHistory", "", "Title", "Boss", "Boss"},
		{"hash Pet__c.Weight__c", "Pet__History", "", "Weight__c", "1.20E1", hashOf("12")},
		{"block Opportunity.Amount", "OpportunityFieldHistory", "", "Amount", "5", "null"},
		{"hash Pet__c.Chip__c", "FieldHistoryArchive", "Pet__c", "Chip__c", "7", hashOf("7")},
		{"block Contact.Phone", "FieldHistoryArchive", "Contact", "Phone", "7", "null"},
		{"block Contact.Phone", "FieldHistoryArchive", "Account", "Phone", "7", "7"},
		{"block Contact.Phone", "FieldHistoryArchive", "", "Phone", "7", "null"},
		{"hash ContactHistory.NewValue", "ContactHistory", "", "Title", "Boss", hashOf("Boss")},
	} {
		object := build(t, withHistories(), configOf(t, test.rule), test.history)
		row := map[string]string{"Id": "1", "Field": test.field, "FieldHistoryType": test.object, "NewValue": test.value}
		assert.Equal(t, test.want, project(t, object, "newvalue", row), "%+v", test)
	}
}

func TestHistoryValuesAreBlockedWhereTheirFieldIsNotRead(t *testing.T) {
	object := build(t, withHistories(), configOf(t, "block Contact.Email", "block ContactHistory.Field"), "ContactHistory")
	assert.Equal(t, []string{"id", "isdeleted", "systemmodstamp"}, schema.ColumnNames(object.Columns))
	assert.Equal(t, "block_fields has ContactHistory.Field", object.WhyLeftOut("field"))
}

func TestAHashIsOfTheCanonicalTextAndNullStaysNull(t *testing.T) {
	cfg := configOf(t, "hash Contact.Email", "hash Contact.Title", "hash Contact.MailingAddress")
	row := map[string]string{"Id": "1", "Email": " Änn@Example.COM\t", "Title": " Boss", "MailingCity": "Rome"}
	for column, want := range map[string]string{
		"email": hashOf("änn@example.com"), "title": hashOf(" Boss"), "mailingaddress": hashOf(`{"city":"Rome","street":null}`),
	} {
		assert.Equal(t, want, project(t, build(t, crm(), cfg, "Contact"), column, row), column)
		assert.Equal(t, "null", project(t, build(t, crm(), cfg, "Contact"), column, map[string]string{"Id": "1"}), column)
	}
}

func TestADefinitionChangesWithTheTreatmentAndTheKeyAlone(t *testing.T) {
	definition := func(key, object, field string, rules ...string) string {
		cfg := configOf(t, rules...)
		cfg.Privacy.HashKey = key
		return build(t, withHistories(), cfg, object).Definitions()[field]
	}
	for _, name := range []string{"Contact.Email", "ContactHistory.OldValue"} {
		object, field, _ := strings.Cut(name, ".")
		plain := definition("", object, field)
		hashed := definition("one secret", object, field, "hash Contact.Email")
		assert.NotEqual(t, plain, hashed)
		assert.NotContains(t, hashed, "secret")
		assert.NotEqual(t, hashed, definition("another", object, field, "hash Contact.Email"))
		assert.NotEqual(t, hashed, definition("one secret", object, field, "block Contact.Email"))
		assert.Equal(t, hashed, definition("one secret", object, field, "hash contact.email", "block Pet__c.Chip__c"))
		assert.Equal(t, plain, definition("one secret", object, field, "hash Pet__c.Chip__c"))
	}
}
