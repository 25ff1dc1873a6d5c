package acceptance

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// private is in every value that protectPeople's rules cover.
const private = "qzprivate"

// protectPeople sets the usual rules of these tests, and any further settings.
func (w *world) protectPeople(extra settings) {
	w.t.Helper()
	w.set(peopleRules(extra))
}

func peopleRules(extra settings) settings {
	all := settings{
		"block_fields": []string{"*.ssn*", "contact.mailingstreet"},
		"hash_fields":  []string{"type:email", "Contact.Birthdate", "Contact.Income__c"},
		"allow_fields": []string{"Lead.Company", "Lead.Email"},
		"hash_key":     firstKey,
	}
	maps.Copy(all, extra)
	return all
}

// fillPeople makes a contact whose values also show in other fields and objects,
// then one with no values, and a lead with the first one's email.
func (w *world) fillPeople() (contact string) {
	w.Define(
		simorg.Object{Name: "Contact", Fields: []simorg.Field{
			{Name: "Title"}, {Name: "Email", Type: simorg.Email}, {Name: "SSN__c"}, {Name: "Birthdate", Type: simorg.Date},
			{Name: "Income__c", Type: simorg.Currency}, {Name: "MailingAddress", Type: simorg.Address},
			{Name: "Loud__c", Formula: "UPPER(Email)", Computed: true}, {Name: "Role__c", Formula: "UPPER(Title)", Computed: true},
		}},
		simorg.HistoryObject("Contact"),
		simorg.Object{Name: "Case", Fields: []simorg.Field{
			{Name: "ContactId", Type: simorg.Reference, ReferenceTo: []string{"Contact"}},
			{Name: "Caller__c", Formula: "Contact.SSN__c", Computed: true},
		}},
		simorg.Object{Name: "Lead", Fields: []simorg.Field{{Name: "Company"}, {Name: "Email", Type: simorg.Email}, {Name: "Notes__c"}}},
	)
	contact = w.Insert("Contact", simorg.Values{
		"Title": "Boss", "Email": "Ann@QZprivate.example", "SSN__c": private + " 1", "Birthdate": "1980-02-29", "Income__c": "1200.50",
		"MailingStreet": private + " Road", "MailingCity": "Rome",
	})
	w.Insert("Contact", nil)
	w.Insert("ContactHistory", simorg.Values{"ContactId": contact, "Field": "Email", "NewValue": "ann@qzprivate.example"})
	w.Insert("ContactHistory", simorg.Values{"ContactId": contact, "Field": "SSN__c", "OldValue": private + " 0", "NewValue": private + " 1"})
	w.Insert("ContactHistory", simorg.Values{"ContactId": contact, "Field": "Title", "NewValue": "Boss"})
	w.Insert("Case", simorg.Values{"ContactId": contact})
	w.Insert("Lead", simorg.Values{"Company": "Acme", "Email": "ANN@qzprivate.example", "Notes__c": private})
	w.Advance(time.Hour)
	return contact
}

func (s *transcript) recordWith(stream, key, value string) record {
	s.t.Helper()
	records := s.records(stream)
	i := slices.IndexFunc(records, func(r record) bool { return r.text(key) == value })
	require.NotEqual(s.t, -1, i, "no record of %s has the %s %q", stream, key, value)
	return records[i]
}

// boss is the record of fillPeople's first contact.
func (s *transcript) boss() record { return s.recordWith("Contact", "title", "Boss") }

func showsPrivate(text string) bool { return strings.Contains(strings.ToLower(text), private) }

// keepsPrivate requires that an ended process printed neither a protected value nor the key.
func (p *process) keepsPrivate() *process {
	p.t.Helper()
	require.False(p.t, showsPrivate(p.output()), p.tail())
	require.NotContains(p.t, p.output(), firstKey)
	return p
}

// filesShowing lists the files in the world's folder, which is also its home and its temporary folder, that hold a text.
func (w *world) filesShowing(text string) (paths []string) {
	w.t.Helper()
	require.NoError(w.t, filepath.WalkDir(w.dir, func(path string, _ fs.DirEntry, _ error) error {
		// A running sync removes files as it goes.
		if content, err := os.ReadFile(path); err == nil && strings.Contains(strings.ToLower(string(content)), text) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func (w *world) requireNeverAskedFor(fields ...string) {
	w.t.Helper()
	for _, request := range w.Requests() {
		for _, field := range fields {
			require.NotContains(w.t, request.SOQL, field)
		}
	}
}

var blockedOfPeople = []string{"SSN__c", "MailingStreet", "MailingAddress", "Loud__c", "Caller__c", "Notes__c"}

func TestSyncStoresHashesThatJoinAndNothingThatShowsAProtectedValue(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		if api == "rest" {
			longtest.SkipUnlessAsked(t)
		}
		w := newWorld(t)
		contact := w.fillPeople()
		w.protectPeople(settings{"api": api})
		w.sync("--objects", "Contact,ContactHistory,Case,Lead").keepsPrivate().says(
			"Contact: blocked SSN__c, because block_fields has *.ssn*",
			"Case: blocked Caller__c, because it reads Contact.SSN__c, which is blocked",
			"blocked Loud__c, because it reads Contact.Email, which is hashed",
			"ContactHistory: hashed the old and new values of Contact.Email",
		)
		w.requireNeverAskedFor(blockedOfPeople...)
		require.Empty(t, w.filesShowing(private))

		email := keyedHash(firstKey, "ann@qzprivate.example")
		require.Equal(t, []simorg.Row{{
			"id": contact, "email": email, "birthdate": keyedHash(firstKey, "1980-02-29"), "income__c": keyedHash(firstKey, "1200.5"),
			"mailingcity": "Rome", "role__c": "BOSS", "company": "Acme", "without": "1", "changes": email + ",,Boss", "blocked": "0",
		}}, w.query(`SELECT c.id, email, birthdate, income__c, mailingcity, role__c, company,
			(SELECT count(*) FROM contact WHERE coalesce(email, birthdate, income__c) IS NULL) AS "without",
			(SELECT string_agg(concat(oldvalue, newvalue), ',' ORDER BY field) FROM contacthistory) AS changes,
			(SELECT count(*) FROM duckdb_columns() WHERE column_name IN ('%s')) AS blocked
			FROM contact c JOIN lead USING (email)`, strings.ToLower(strings.Join(blockedOfPeople, "', '"))))
	})
}

func TestACatalogFromBeforeTheRulesBringsNoFieldBack(t *testing.T) {
	w := newWorld(t)
	w.fillPeople()
	before := w.readAll()
	require.True(t, showsPrivate(before.output()))

	w.protectPeople(nil)
	w.ResetLog()
	after := w.read(before.states(), 0)
	after.keepsPrivate().says("earlier reads sent Birthdate, Email, Income__c, Loud__c", "another type than text to the hashed fields birthdate, income__c")
	w.requireNeverAskedFor(blockedOfPeople...)
	require.Len(t, after.records("Contact"), 2, "the hashed fields are sent again")
	require.Equal(t, keyedHash(firstKey, "1200.5"), after.boss().text("income__c"))
	require.NotContains(t, after.boss(), "ssn__c")
	require.JSONEq(t, "null", string(after.recordWith("Contact", "title", "")["email"]))
}

func TestReadSendsTheRowsAgainAfterAnotherKeyOrALoosenedRule(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fillPeople()
	w.configure(airbyte.Incremental)
	w.protectPeople(nil)
	kept := w.read(nil, 0).states()
	readOn := func() *transcript {
		w.Advance(time.Hour)
		read := w.read(kept, 0)
		kept.take(t, read.messages)
		return read
	}
	unchanged := readOn()
	require.Empty(t, unchanged.records("Contact"))
	require.NotContains(t, unchanged.output(), "earlier reads")

	w.protectPeople(settings{"hash_key": secondKey})
	rekeyed := readOn()
	email := keyedHash(secondKey, "ann@qzprivate.example")
	require.Equal(t, email, rekeyed.boss().text("email"))
	require.Equal(t, email, rekeyed.recordWith("ContactHistory", "field", "Email").text("newvalue"))
	require.Empty(t, rekeyed.records("Case"))

	w.set(nil)
	loosened := readOn()
	for _, object := range []string{"ContactHistory", "Case", "Lead"} {
		w.requireRead(loosened, object)
	}
	require.Equal(t, private+" 1", loosened.boss().text("ssn__c"))
}

func TestDiscoverOffersHashesAsTextAndWriteStoresThem(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	for _, catalog := range []string{"new", "old"} {
		t.Run(catalog, func(t *testing.T) {
			w := newWorld(t)
			w.fillPeople()
			w.configure(airbyte.Incremental, "Contact")
			w.protectPeople(settings{"block_fields": []string{"*.SSN*"}, "hash_fields": []string{"Contact.Email", "Contact.Birthdate", "Contact.MailingAddress"}})
			if catalog == "new" {
				w.configure(airbyte.Incremental, "Contact")
				streams := w.discover()
				schema := streams[slices.IndexFunc(streams, func(s airbyte.Stream) bool { return s.Name == "Contact" })].JSONSchema
				properties := decode[struct{ Properties map[string]record }](t, string(schema)).Properties
				require.NotContains(t, properties, "ssn__c")
				require.NotContains(t, properties, "mailingcity")
				require.JSONEq(t, `["string","null"]`, string(properties["birthdate"]["type"]))
				require.NotContains(t, properties["birthdate"], "format")
			}
			read := w.read(nil, 0)
			w.write(read).keepsPrivate()
			sent := read.boss()
			require.Len(t, sent.text("mailingaddress"), 64)
			require.Equal(t, keyedHash(firstKey, "1980-02-29")+sent.text("mailingaddress"), w.value("SELECT birthdate || mailingaddress FROM contact WHERE title = 'Boss'"))
			require.Empty(t, w.filesShowing(private))
		})
	}
}

func TestAMistypedRuleReadsNoRow(t *testing.T) {
	w := newWorld(t)
	w.fillPeople()
	w.configure(airbyte.Incremental, "Contact")
	w.set(settings{"block_fields": []string{"Contact.SNN__c"}})
	require.Equal(t, fault.Config, w.read(nil, exitConfig).failures()[0].FailureType)
	require.Equal(t, fault.Config, checkResult(w.run("check", "--config", w.config)))
	w.local("sync", "--objects", "Case").exits(exitConfig).says("fits no field of Contact", "Did you mean SSN__c?")
	require.Zero(t, w.served())
}

func TestEveryCommandRefusesARuleThatDoesNotFit(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	for name, rules := range map[string]settings{
		"field":  {"allow_fields": []string{"Contact.Emial"}},
		"object": {"block_fields": []string{"Contacts.Email"}},
		"cursor": {"hash_fields": []string{"Contact.SystemModstamp"}, "hash_key": firstKey},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fillPeople()
			w.sync("--objects", "Contact")
			w.set(rules)
			w.ResetLog()
			w.run("discover", "--config", w.config).exits(exitConfig).says("_fields Contact")
			w.run("describe", "--config", w.config, "Contact").exits(0).says("it would fail", "_fields Contact")
			for _, command := range []string{"sync", "verify", "plan"} {
				w.local(command).exits(exitConfig).says("_fields Contact")
			}
			// A follower outlives the failure of one object.
			follower := w.local("sync", "--follow")
			eventually(t, "the follower names the rule", func() bool { return strings.Contains(follower.output(), "_fields Contact") })
			follower.kill()
			doctor := w.run("doctor", "--config", w.config)
			require.NotZero(t, doctor.wait())
			doctor.says("_fields Contact")
			require.Empty(t, w.Queries("Contact"))
		})
	}
}

func TestPlanListsWhatEachRuleDoesAndWhatIsUnprotected(t *testing.T) {
	w := newWorld(t)
	w.fillPeople()
	w.AddField("Contact", simorg.Field{Name: "Phone", Type: simorg.Phone})
	w.AddField("Contact", simorg.Field{Name: "Card__c", Type: simorg.Encrypted})
	w.protectPeople(settings{"block_fields": []string{"*.SSN*", "*.Passport*", "*.System*"}})
	w.run("plan", "--config", w.config).exits(0).keepsPrivate().says(
		"block_fields *.SSN*:\n", "  blocked: Contact.SSN__c\n", "  blocked: Contact.SSN__c in the rows of ContactHistory\n",
		"  blocked: Case.Caller__c, because it reads Contact.SSN__c", "block_fields *.Passport* fits no field",
		"  kept: Contact.SystemModstamp, because the key, the cursor and IsDeleted are always read",
		"hash_fields type:email:\n", "  hashed: Lead.Email\n", "Lead.Notes__c, because allow_fields does not list it",
		"  Contact.Phone (phone), Contact.Card__c (encrypted)\n",
	)
	require.Zero(t, w.served())
}

func TestVerifyDoctorAndDescribeKeepToTheRules(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	contact := w.fillPeople()
	w.protectPeople(nil)
	w.sync()
	w.runVerify(0, "--deep")
	w.UpdateSilently("Contact", contact, simorg.Values{"Email": "new@qzprivate.example"})
	w.local("verify", "--deep", "--json").exits(exitDiffers).keepsPrivate().says(contact, `"email"`)
	w.local("verify", "--deep", "--repair").exits(0).keepsPrivate()
	require.Equal(t, keyedHash(firstKey, "new@qzprivate.example"), w.value("SELECT email FROM contact WHERE id = '%s'", contact))

	doctor := w.run("doctor", "--config", w.config)
	doctor.wait()
	doctor.keepsPrivate()
	w.run("describe", "--config", w.config, "Contact").exits(0).says("block_fields has *.ssn*", "hashed")
	require.Equal(t, "block_fields has *.ssn*", w.value("SELECT reason FROM meta.fields WHERE field = 'SSN__c' AND NOT synced"))
	w.requireNeverAskedFor(blockedOfPeople...)
	require.Empty(t, w.filesShowing(private))
}

func TestAFollowerProtectsStreamedChangesAndNewFields(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	contact := w.fillPeople()
	holds := func(query, want string) func() bool {
		return func() bool {
			found, err := tryQuery(w.db, query)
			return err == nil && len(found) == 1 && found[0]["value"] == want
		}
	}
	w.stream(peopleRules(nil), "Contact")
	follower := w.follow().says("Following change events of: Contact")
	w.Update("Contact", contact, simorg.Values{"Email": "new@qzprivate.example", "SSN__c": private + " 2"})
	eventually(t, "the event is applied", holds("SELECT email AS value FROM contact WHERE title = 'Boss'", keyedHash(firstKey, "new@qzprivate.example")))
	follower.signal(syscall.SIGTERM).exits(0).keepsPrivate()

	w.protectPeople(settings{"poll_interval": "PT1S"})
	follower = w.follow()
	w.AddField("Contact", simorg.Field{Name: "Home__c", Formula: "MailingStreet", Computed: true})
	w.AddField("Lead", simorg.Field{Name: "Diary__c"})
	w.AddField("Contact", simorg.Field{Name: "Other__c", Type: simorg.Email})
	w.Update("Contact", contact, simorg.Values{"Other__c": "other@qzprivate.example"})
	eventually(t, "the new field is read", holds("SELECT other__c AS value FROM contact WHERE title = 'Boss'", keyedHash(firstKey, "other@qzprivate.example")))
	follower.signal(syscall.SIGTERM).exits(0).keepsPrivate()
	w.requireNeverAskedFor(append(blockedOfPeople, "Home__c", "Diary__c")...)
	require.Empty(t, w.filesShowing(private))
}

func TestNoFailureQuotesAProtectedValue(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	garble := func(body []byte) []byte {
		return []byte(strings.Replace(string(body), "Ann@", `Ann@qzprivate"qzprivate`, 1))
	}
	for name, trouble := range map[string]simorg.Fault{
		"rest refusal": {Kind: simorg.KindQuery, Code: "UNKNOWN_EXCEPTION", Message: "cannot convert " + private},
		"rest html":    {Kind: simorg.KindQuery, Status: 500, Body: "<p>" + private + "</p>"},
		"rest page":    {Kind: simorg.KindQuery, Rewrite: garble},
		"bulk job":     {Kind: simorg.KindJobCreate, FailJob: "InvalidBatch : cannot convert " + private},
		"bulk page":    {Kind: simorg.KindJobResults, Rewrite: garble},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fillPeople()
			w.protectPeople(settings{"api": name[:4]})
			trouble.Object = "Contact"
			trouble.Times = simorg.Always
			trap := w.Inject(trouble)
			sync := w.local("sync", "--objects", "Contact")
			sync.wait()
			sync.keepsPrivate()
			require.NotZero(t, trap.Fired())
			require.Empty(t, w.filesShowing(private))
		})
	}
}

func TestTheSpoolHoldsOnlyHashes(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) { s.PageSizes, s.BulkPageRows = []int{2000}, 2000 })
		w.fillPeople()
		w.InsertMany("Lead", 6000, func(int) simorg.Values { return simorg.Values{"Email": "lead@qzprivate.example"} })
		w.protectPeople(settings{"api": api})
		// A link keeps each spool file's bytes after the sync has removed it.
		kept := t.TempDir()
		sync := w.local("sync", "--objects", "Lead")
		for ended := false; !ended; {
			select {
			case <-sync.ended:
				ended = true
			case <-time.After(time.Millisecond):
				spooled, _ := filepath.Glob(filepath.Join(w.db+".spool", "*"))
				for _, path := range spooled {
					_ = os.Link(path, filepath.Join(kept, filepath.Base(path))) // It may be gone, or linked already.
				}
			}
		}
		sync.exits(0)
		w.dir = kept
		if len(w.filesShowing(keyedHash(firstKey, "lead@qzprivate.example"))) == 0 {
			t.Skip("no spool file lived long enough to be seen")
		}
		require.Empty(t, w.filesShowing(private))
	})
}

func TestExcludeFieldsStillWarnsOfATypoAndFollowsNothing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fillPeople()
	w.set(settings{"objects": settings{"Contact": settings{"exclude_fields": []string{"Email", "Nothing__c"}}}, "block_fields": []string{"Lead.Notes__c"}})
	read := w.readAll()
	read.says(`exclude_fields names \"Nothing__c\"`)
	require.NotContains(t, read.boss(), "email")
	require.Equal(t, "ANN@QZPRIVATE.EXAMPLE", read.boss().text("loud__c"))
}
