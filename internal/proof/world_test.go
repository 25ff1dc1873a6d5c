package proof

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/local/localtest"
	"source-salesforce/internal/simorg"
)

const day = 24 * time.Hour

var employer = simorg.Field{Name: "Employer__c", Formula: "Account.Name", Computed: true}

// world is an org of three accounts, whose contacts have formulas.
type world struct {
	*localtest.World
	t                  *testing.T
	accounts, contacts []string
}

// newWorld gives the first account two of the contacts, and the second all the others. It is noon in GMT.
func newWorld(t *testing.T, contacts int, formulas ...simorg.Field) *world {
	t.Helper()
	w := &world{World: localtest.New(t, func(*config.Source) local.Feature { return Feature() }), t: t}
	w.SetClock(w.Now().Truncate(day).Add(11 * time.Hour))
	reference := simorg.Field{Name: "AccountId", Type: simorg.Reference, ReferenceTo: []string{"Account"}}
	w.Define(
		simorg.Object{Name: "Account", Fields: []simorg.Field{{Name: "Name"}, {Name: "Region__c"}}},
		simorg.Object{Name: "Contact", Fields: append([]simorg.Field{{Name: "LastName"}, {Name: "Due__c", Type: simorg.Date}, reference}, formulas...)},
	)
	w.accounts = w.InsertMany("Account", 3, func(i int) simorg.Values { return simorg.Values{"Name": fmt.Sprint("Firm ", i)} })
	w.contacts = w.InsertMany("Contact", contacts, func(i int) simorg.Values {
		return simorg.Values{"LastName": fmt.Sprint("Person ", i), "AccountId": w.accounts[min(i/2, 1)], "Due__c": w.Now().AddDate(0, 0, i).Format(time.DateOnly)}
	})
	w.Tick()
	return w
}

func (w *world) load() { w.Sync("Account", "Contact") }

func (w *world) rename(account int, name string) {
	w.Update("Account", w.accounts[account], simorg.Values{"Name": name})
}

// syncAfter lets time pass, syncs, and returns the number of contacts that the org has served.
func (w *world) syncAfter(pause time.Duration, objects ...string) (served int) {
	w.t.Helper()
	w.Advance(pause)
	w.ResetLog()
	w.Sync(objects...)
	for _, request := range w.Requests() {
		// A first look that overflows is thrown away, and the rows are read again.
		overflowed := strings.HasSuffix(request.SOQL, fmt.Sprint(" LIMIT ", request.Rows))
		if request.Object == "Contact" && !overflowed {
			served += request.Rows
		}
	}
	return served
}

// listing returns a formula's status and its reason.
func (w *world) listing(field string) string {
	w.t.Helper()
	return strings.Join(w.Rows("SELECT concat_ws(': ', status, reason) FROM meta.formulas WHERE field = ?", field), "\n")
}

// stale counts the contacts whose stored value of a field is not the org's.
func (w *world) stale(field string) (count int) {
	w.t.Helper()
	stored := map[string]bool{}
	for _, line := range w.Rows(fmt.Sprintf("SELECT id, regexp_replace(coalesce(%s::VARCHAR, ''), '\\.0+$', '') FROM live.contact", field)) {
		stored[line] = true
	}
	live := w.Live("Contact")
	require.Len(w.t, stored, len(live))
	for _, row := range live {
		if !stored[fmt.Sprint(row["Id"], " ", strings.TrimSuffix(fmt.Sprint(row[field]), ".0"))] {
			count++
		}
	}
	return count
}

func (w *world) viewColumns() []string {
	return w.Rows("SELECT column_name FROM (DESCRIBE formulas.contact)")
}
