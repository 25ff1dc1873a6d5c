package acceptance

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

const (
	firstKey  = "the first key, which is long enough"
	secondKey = "the second key, which is long enough"
)

func keyedHash(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// setRules keeps the contacts' history.
func (w *world) setRules(rules settings) {
	all := settings{"objects": contactsWithHistory}
	maps.Copy(all, rules)
	w.set(all)
}

// storeAPast syncs two contacts, of which the first has had another email and the second is purged.
func (w *world) storeAPast() {
	w.setRules(nil)
	ids := w.fillContacts("Ann@Example.com", "bob@example.com")
	w.Insert("ContactHistory", simorg.Values{"ContactId": ids[0], "Field": "Phone", "OldValue": "555 0199"})
	w.Insert("ContactHistory", simorg.Values{"ContactId": ids[0], "Field": "Name", "NewValue": "someone"})
	w.fill("Lead", 1)
	w.sync("--objects", "Contact*,Lead")
	w.Update("Contact", ids[0], simorg.Values{"Email": "ann@example.org"})
	w.Purge("Contact", ids[1])
	w.Purge("ContactHistory", w.value("SELECT id FROM contacthistory WHERE contactid = '%s'", ids[1]))
	w.Advance(time.Hour)
	w.sync()
}

const (
	emailVersions = "SELECT email FROM history.contact ORDER BY name, _valid_from"
	changedValues = "SELECT concat(oldvalue, newvalue) FROM contacthistory ORDER BY field, isdeleted"
)

func TestANewRuleReachesBackIntoObjectsOutsideTheRun(t *testing.T) {
	w := newWorld(t)
	w.storeAPast()
	w.setRules(settings{"block_fields": []string{"type:phone"}, "hash_fields": []string{"Contact.Email", "Contact.Birthdate", "Contact.Income__c"}, "hash_key": firstKey})
	w.runVerify(exitDiffers, "--objects", "Lead").says("drop the column history.contact.phone", "hash the values of main.contact.email (2)")

	w.sync("--objects", "Lead")
	ann := keyedHash(firstKey, "ann@example.com")
	bob := keyedHash(firstKey, "bob@example.com")
	requireScrubbed := func() {
		t.Helper()
		require.Equal(t, []string{ann, keyedHash(firstKey, "ann@example.org"), bob, bob}, w.values(emailVersions))
		require.Equal(t, []string{ann, bob, "someone", ""}, w.values(changedValues))
		require.Equal(t, keyedHash(firstKey, "1980-02-29")+keyedHash(firstKey, "1200.5"), w.value("SELECT DISTINCT birthdate || income__c FROM history.contact"))
		require.Empty(t, w.values("SELECT table_name FROM duckdb_columns() WHERE column_name = 'phone'"))
	}
	requireScrubbed()

	// What the org now sends has the same hashes, so it makes no new version.
	require.NotContains(t, w.sync().output(), "Rewriting")
	requireScrubbed()
}

func TestAnotherKeyAndALoosenedRuleReadTheColumnsAgain(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.storeAPast()
	rules := settings{"block_fields": []string{"Contact.Phone"}, "hash_fields": []string{"Contact.Email", "Contact.Birthdate"}, "hash_key": firstKey}
	w.setRules(rules)
	w.local("plan").exits(0).says("drop the column main.contact.phone")
	w.sync()
	w.runVerify(0, "--deep")

	rules["hash_key"] = secondKey
	w.setRules(rules)
	w.sync()
	require.Equal(t, []string{"", keyedHash(secondKey, "ann@example.org"), "", ""}, w.values(emailVersions))
	require.Equal(t, []string{keyedHash(secondKey, "ann@example.com"), "", "someone", ""}, w.values(changedValues))

	w.tamper("UPDATE history.contact SET email = 'put@back.example' WHERE email IS NULL")
	w.runVerify(exitDiffers).says("history.contact.email")
	w.sync()
	putBack := keyedHash(secondKey, "put@back.example")
	require.Equal(t, []string{putBack, keyedHash(secondKey, "ann@example.org"), putBack, putBack}, w.values(emailVersions))

	// The columns are emptied by a run that then fails, and the rules come back before the next.
	w.setRules(nil)
	outage := w.Inject(simorg.Fault{Object: "Contact", SOQL: "Birthdate", Status: 400, Code: "MALFORMED_QUERY", Times: simorg.Always})
	require.NotZero(t, w.local("sync").wait())
	require.NotZero(t, outage.Fired())
	outage.Remove()
	w.setRules(rules)
	w.sync()
	require.Equal(t, keyedHash(secondKey, "ann@example.org"), w.value("SELECT email FROM live.contact"))
	w.runVerify(0, "--deep")

	w.setRules(nil)
	w.sync()
	w.requireMirrored("Contact", "ContactHistory")
	require.Equal(t, "DATE", w.value("SELECT typeof(birthdate) FROM live.contact"))
}

func TestARuleReachesWhatTheOrgNoLongerDescribes(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"field_names": "label"})
	w.fill("Lead", 1, simorg.Field{Name: "SSN__c", Label: "Tax Number"}, simorg.Field{Name: "Fax", Type: simorg.Phone}, simorg.Field{Name: "Mobile", Type: simorg.Phone})
	w.fill("Gone__c", 1, simorg.Field{Name: "Desk__c", Label: "Desk", Type: simorg.Phone})
	w.sync()
	w.HideField("Lead", "SSN__c", true)
	w.HideField("Lead", "Fax", true)
	w.sync()
	const personal = "SELECT lower(column_name) FROM duckdb_columns() WHERE schema_name = 'main' AND regexp_matches(column_name, '(?i)tax|fax|mobile|desk') ORDER BY 1"
	require.Len(t, w.values(personal), 4)

	w.HideField("Lead", "Mobile", true)
	w.RemoveObject("Gone__c")
	w.set(settings{"field_names": "label", "block_fields": []string{"*.SSN*", "type:phone"}, "exclude_objects": []string{"Gone__c"}})
	w.sync().says("no rule on a type is applied to them")
	require.Equal(t, []string{"fax"}, w.values(personal), "its type was forgotten before the rule came")
}
