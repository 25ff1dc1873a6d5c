package privacy

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/shareddata"
)

// expectations maps rules, joined by commas, to all the fields that they protect.
type expectations map[string]string

func (e expectations) holdIn(t *testing.T, org *fakeOrg) {
	t.Helper()
	for rules, want := range e {
		assert.ElementsMatch(t, strings.Fields(want), org.protected(t, strings.Split(rules, ", ")...), rules)
	}
}

func TestRulesFollowTheValue(t *testing.T) {
	const ofEmail = " Contact.Domain__c Contact.Loud__c Account.Mail__c Case.Far__c Case.ContactEmail"
	expectations{
		"block CONTACT.email":                            "Contact.Email" + ofEmail,
		"hash Contact.Email":                             "Contact.Email#" + ofEmail,
		"block *.ssn*":                                   "Contact.SSN__c",
		"hash type:phone":                                "Contact.Phone# Account.Phone#",
		"block Contact.Domain__c":                        "Contact.Domain__c Contact.Loud__c",
		"block Contact.Name":                             "Contact.Name Contact.FirstName Contact.LastName",
		"hash Contact.LastName":                          "Contact.LastName# Contact.Name",
		"block Account.Name":                             "Account.Name",
		"block Contact.MailingStreet":                    "Contact.MailingStreet Contact.MailingAddress",
		"hash Contact.MailingAddress":                    "Contact.MailingAddress# Contact.MailingStreet Contact.MailingCity Contact.Town__c",
		"block Account.Spot__c":                          "Account.Spot__c Account.Spot__Latitude__s Account.Spot__Longitude__s",
		"block User.Email":                               "User.Email Case.Boss__c Case.Me__c",
		"block Group.Email":                              "Group.Email",
		"block Account.Main__c":                          "Account.Main__c Account.Mail__c Case.Far__c",
		"block Opportunity.Amount":                       "Opportunity.Amount OpportunityHistory.Amount OpportunityHistory.PrevAmount Account.Best__c",
		"block Opportunity.CloseDate":                    "Opportunity.CloseDate OpportunityHistory.CloseDate",
		"block type:boolean, block *.?d, hash *.System*": "",
	}.holdIn(t, crm())
}

func TestBlockWinsOverHashAndHashOverAllow(t *testing.T) {
	org := newOrg().define("Lead", "Name", "LastName<Name", "Email:email", "Other__c:email", "Copy__c=Email", "Again__c=Copy__c").
		define("Task", "WhoId>Lead", "Mail__c=Who.Email", "Called__c=Who.Name")
	const rest = " Lead.Copy__c Lead.Again__c Task.Mail__c"
	expectations{
		"hash Lead.Email, block Lead.Email":                  "Lead.Email" + rest,
		"hash Lead.Email, hash Lead.Again__c":                "Lead.Email# Lead.Again__c# Lead.Copy__c Task.Mail__c",
		"block Lead.Email, hash Lead.Copy__c":                "Lead.Email" + rest,
		"allow Lead.*, hash Lead.Email":                      "Lead.Email#" + rest,
		"allow Lead.Name":                                    "Lead.LastName Lead.Email Lead.Other__c" + rest,
		"allow Lead.Name, hash Lead.Email":                   "Lead.LastName Lead.Email# Lead.Other__c" + rest,
		"allow Lead.Name, allow Lead.Email, hash type:email": "Lead.LastName Lead.Email# Lead.Other__c" + rest,
		"allow Lead.Name, allow Lead.Copy__c":                "Lead.LastName Lead.Email Lead.Other__c Lead.Again__c Task.Mail__c",
		"allow Lead.*, block Lead.LastName":                  "Lead.LastName Lead.Name Task.Called__c",
	}.holdIn(t, org)
}

func TestAPersonAccountAndItsContactAreProtectedTogether(t *testing.T) {
	org := newOrg().
		define("Contact", "Name", "LastName<Name", "Email:email", "Phone:phone", "SSN__c", "MailingAddress:address",
			"MailingCity<MailingAddress", "MailingStreet<MailingAddress").
		define("Account", "Name<Name", "LastName<Name", "IsPersonAccount:boolean", "PersonEmail:email", "Phone:phone", "SSN__pc", "SSN__c",
			"PersonMailingAddress:address", "PersonMailingCity<PersonMailingAddress", "PersonMailingStreet<PersonMailingAddress")
	expectations{
		"hash Contact.Email":        "Contact.Email# Account.PersonEmail",
		"hash type:email":           "Contact.Email# Account.PersonEmail#",
		"block Account.PersonEmail": "Contact.Email Account.PersonEmail",
		"block Contact.SSN__c":      "Contact.SSN__c Account.SSN__pc",
		"block Account.SSN__pc":     "Contact.SSN__c Account.SSN__pc",
		"block Account.SSN__c":      "Account.SSN__c",
		"block Contact.Phone":       "Contact.Phone Account.Phone",
		"block Contact.Name":        "Contact.Name Contact.LastName Account.Name Account.LastName",
		"block Contact.MailingCity": "Contact.MailingCity Contact.MailingAddress Account.PersonMailingCity Account.PersonMailingAddress",
	}.holdIn(t, org)
}

func TestStandardObjectsThatRepeatARecordsFieldsFollowThem(t *testing.T) {
	org := newOrg().
		define("Lead", "Name", "LastName<Name", "Email:email").
		define("RecentlyViewed", "Name", "Email:email", "Type").
		define("DeleteEvent", "RecordName").
		define("ContentDocument", "Title").
		define("ContentVersion", "Title", "VersionData:base64", "TextPreview").
		define("ContentNote", "Title", "Content:base64", "TextPreview")
	expectations{
		"hash Lead.Email":                 "Lead.Email# RecentlyViewed.Email",
		"block Lead.LastName":             "Lead.LastName Lead.Name RecentlyViewed.Name DeleteEvent.RecordName",
		"block ContentDocument.Title":     "ContentDocument.Title ContentVersion.Title ContentNote.Title",
		"hash ContentVersion.VersionData": "ContentVersion.VersionData ContentVersion.TextPreview ContentNote.Content ContentNote.TextPreview",
	}.holdIn(t, org)
}

func TestWhatCannotBeResolvedIsBlocked(t *testing.T) {
	org := newOrg().define("Lead", "Email:email", "Title", "Gone__c>Secret__c", "A__c=Hidden__c", "B__c=Nowhere__r.Name", "C__c=Gone__r.Code__c",
		`D__c="open & Title`, "E__c=", "F__c=A__c", "Loop__c=Loop__c & Title", "Plain__c=Fax & $Setup.Flags__c.On__c")
	const unresolved = " Lead.A__c Lead.B__c Lead.C__c Lead.D__c Lead.E__c Lead.F__c"
	expectations{
		"block Lead.Email": "Lead.Email" + unresolved,
		"block Lead.Fax*":  "Lead.Plain__c" + unresolved,
		"hash type:phone":  "Lead.Plain__c" + unresolved,
		"allow Lead.*":     "",
	}.holdIn(t, org)
}

func TestAVerdictSaysWhatWasFollowed(t *testing.T) {
	verdict := crm().protect(t, configOf(t, "hash Contact.Email"), "Case").Field("far__c")
	assert.Equal(t, "it reads Account.Mail__c, which reads Contact.Email, which is hashed (hash_fields Contact.Email)", verdict.Reason)
	assert.Equal(t, "Contact.Email", verdict.Follows)
}

func TestAFieldIsJudgedByItsNameAlone(t *testing.T) {
	policy := New(configOf(t, "block Contact.MailingAddress", "hash *.SSN*", "block Lead.LastName", "allow Case.Subject", "block type:email"))
	for name, want := range map[string]Treatment{
		"contact.mailingcity": Blocked, "account.personmailingcity": Blocked, "contact.ssn__c": Hashed, "lead.name": Blocked, "lead.firstname": Kept,
		"case.subject": Kept, "case.origin": Blocked, "case.id": Kept, "case.systemmodstamp": Kept, "contact.email": Kept,
	} {
		object, field, _ := strings.Cut(name, ".")
		assert.Equal(t, want, policy.ByName(object, field).Treatment, name)
	}
}

func TestARuleThatDoesNotFitTheOrgFailsWhatItMayConcern(t *testing.T) {
	for rule, want := range map[string]string{
		"block Contact.Emial":         "Did you mean Email?",
		"allow Contact.Nothing__c":    "fits no field of Contact",
		"hash Contcat.Email":          "Did you mean Contact?",
		"block Contcat.*":             "names no object",
		"block Contact.Id":            "keeps the copy right",
		"hash Contact.systemmodstamp": "keeps the copy right",
		"block Contact.IsDeleted":     "keeps the copy right",
	} {
		org := crm()
		for _, object := range []string{"Contact", "Case", "Group"} {
			outcomes, err := NewGuard(configOf(t, rule), org).Protect(t.Context(), []*salesforce.Describe{org.describes[object]})
			if err == nil {
				err = outcomes[0].Err
			}
			require.ErrorContains(t, err, want, "%s for %s", rule, object)
			assert.Equal(t, fault.Config, fault.KindOf(err))
		}
	}
}

func TestAMistypedFieldStopsNoUnrelatedObjectOfTheSameRun(t *testing.T) {
	org := crm()
	outcomes, err := NewGuard(configOf(t, "block Contact.Emial"), org).Protect(t.Context(), []*salesforce.Describe{org.describes["Contact"], org.describes["Group"]})
	require.NoError(t, err)
	assert.Error(t, outcomes[0].Err)
	assert.NoError(t, outcomes[1].Err)
}

func TestACursorThatShowsAProtectedValueIsRefused(t *testing.T) {
	org := newOrg().define("Lead", "Born__c:date", "Next__c:date=Born__c + 1")
	cfg := configOf(t, "block Lead.Born__c")
	cfg.Objects = map[string]config.Object{"lead": {Cursor: "next__c"}}
	_, err := NewGuard(cfg, org).Redo(t.Context(), org.describes["Lead"])
	assert.ErrorContains(t, err, "the cursor Lead.Next__c")
}

func TestAParentThatIsRefusedBlocksAndAnOutageFails(t *testing.T) {
	org := crm()
	cfg := configOf(t, "block *.SSN*")
	org.failures = map[string]salesforce.Described{"Account": {Err: errors.New("no access"), Refused: true}}
	assert.Equal(t, Blocked, org.protect(t, cfg, "Case").Field("Far__c").Treatment)
	org.failures = map[string]salesforce.Described{"Account": {Err: errors.New("down")}}
	_, err := NewGuard(cfg, org).Redo(t.Context(), org.describes["Case"])
	assert.ErrorContains(t, err, "cannot describe Account")
}

func TestNoRuleMeansNoCall(t *testing.T) {
	org := crm()
	assert.Empty(t, org.protected(t))
	assert.Zero(t, org.calls)
}

func TestRecordedPersonAccountsAreFollowed(t *testing.T) {
	org := newOrg()
	for name, file := range map[string]string{"Account": "Account_person_accounts", "Contact": "Contact"} {
		text, err := os.ReadFile(shareddata.Find("recordings/describe/" + file + ".json"))
		if err != nil {
			t.Skip("the recorded describes are absent")
		}
		org.describes[name] = new(salesforce.Describe)
		require.NoError(t, json.Unmarshal(text, org.describes[name]))
	}
	account := org.protect(t, configOf(t, "block Contact.MailingStreet"), "Account")
	for _, field := range []string{"PersonMailingStreet", "PersonMailingAddress", "npe01__Home_Address__pc"} {
		assert.Equal(t, "Contact.MailingStreet", account.Field(field).Follows, field)
	}
	for _, field := range []string{"PersonMailingCity", "BillingStreet", "npsp__Membership_Status__c", "npe01__Type_of_Account__pc"} {
		assert.Equal(t, kept, account.Field(field), field)
	}
}
