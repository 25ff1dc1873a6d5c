package acceptance

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/doctor"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func (w *world) doctor(flags ...string) *process {
	w.t.Helper()
	return w.run(append([]string{"doctor", "--config", w.config}, flags...)...)
}

func TestDoctorPassesAHealthyOrgAndLeavesNothingBehind(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 3)
	w.doctor().exits(0).says("Permissions", "Daily API calls", "Clock drift", "holds: ", "could not be tested: ", "Nothing was found")
	require.Zero(t, w.Count(simorg.KindJobCreate))
	files, err := os.ReadDir(w.dir)
	require.NoError(t, err)
	for _, file := range files {
		require.NotContains(t, file.Name(), "duckdb")
	}
}

func TestDoctorAndSyncAgreeOnARefusedObject(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.fill("Account", 3)
	w.Define(simorg.Object{Name: "Gadget", Fields: []simorg.Field{{Name: "Name"}}, RequiresFilter: []string{"Name"}})
	w.doctor().exits(0).says("warning  Gadget is refused")
	w.sync().says("Gadget")
	w.doctor("--objects", "Gadget").exits(exitConfig).says("problem  Gadget is refused")
	w.local("sync", "--objects", "Gadget").exits(exitConfig)

	w.set(settings{"objects": settings{"Gadget": settings{"where": "Name = 'a'"}}})
	w.doctor("--objects", "Gadget").exits(0)
	w.sync("--objects", "Gadget")
}

func TestDoctorsJSONHasTheReportAndItsFailure(t *testing.T) {
	w := newWorld(t, simorg.OrdinaryUser)
	w.fill("Account", 3)
	report := decode[struct {
		doctor.Report
		FailureType string `json:"failure_type"`
	}](t, w.doctor("--json").exits(exitConfig).stdout.String())
	require.Equal(t, "config_error", report.FailureType)
	require.EqualValues(t, "View All Data", report.Permissions.Lacking[0].Permission)
	require.Equal(t, []string{"Account"}, report.Permissions.Lacking[0].Objects)

	w.set(settings{"client_secret": "wrong"})
	refused := decode[struct{ Error string }](t, w.doctor("--json").exits(exitConfig).stdout.String())
	require.Contains(t, refused.Error, "client_secret")
}

func TestDoctorsOutputHoldsNoRecordDataAndNoSecret(t *testing.T) {
	const private = "Zebedee"
	w := newWorld(t, simorg.OrdinaryUser)
	w.fill("Account", 0, simorg.Field{Name: "Revenue", Type: simorg.Currency}, simorg.Field{Name: "Salary__c", Hidden: true})
	w.fill("Contact", 0, simorg.Field{Name: "Email"})
	w.fill("Case", 0, simorg.Field{Name: "ContactEmail"}, simorg.Field{Name: "ContactId", Type: simorg.Reference})
	w.fill("Lead", 1)
	w.fill("Task", 1)
	accounts := w.InsertMany("Account", 2100, func(int) simorg.Values { return simorg.Values{"Name": private, "Revenue": "7654321"} })
	w.Delete("Account", accounts[0])
	w.Hide("Account", accounts[1:500]...)
	contact := w.Insert("Contact", simorg.Values{"Email": private + "@example.com"})
	w.Insert("Case", simorg.Values{"ContactId": contact, "ContactEmail": private + "@example.org"})
	// Salesforce quotes a bad Id in its refusal, and may quote anything in an outage.
	w.set(settings{"objects": settings{"Lead": settings{"where": "Id = '" + private + "'"}}})
	outage := w.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Task", Status: 500, Message: private + " " + simorg.Username, Times: simorg.Always})

	output := w.doctor().exits(exitConfig).says("objects.Lead.where", "Task fails", "Salary__c", "499 seem hidden").output()
	output += w.doctor("--json").exits(exitConfig).output()
	require.Positive(t, outage.Fired())
	saved, err := os.ReadFile(w.config)
	require.NoError(t, err)
	token := decode[struct {
		AccessToken string `json:"access_token"`
	}](t, string(saved)).AccessToken
	require.NotEmpty(t, token)

	halt := w.Inject(simorg.Fault{Kind: simorg.KindComposite, Status: 403, Code: "REQUEST_LIMIT_EXCEEDED", Message: private})
	output += w.doctor("--json").exits(exitTransient).output()
	w.ExpireTokens()
	login := w.Inject(simorg.Fault{Kind: simorg.KindToken, Code: "invalid_grant", Message: "inactive user " + simorg.Username})
	output += w.doctor().exits(exitConfig).says("inactive user").output()
	require.Equal(t, 2, halt.Fired()+login.Fired())

	for _, hidden := range []string{private, "7654321", "Simulated Org", simorg.Username, simorg.ClientID, simorg.ClientSecret, w.RefreshToken(), token} {
		require.NotContains(t, output, hidden)
	}
	require.Empty(t, regexp.MustCompile(`\b[0-9a]\w{2}[0-9A-Za-z]{12}([A-Z0-5]{3})?\b`).FindAllString(regexp.MustCompile(`\w*_\w*`).ReplaceAllString(output, ""), -1), "Ids")
}
