package acceptance

import (
	"database/sql"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/local"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// failedObjects syncs, and returns the report's errors by object.
func (w *world) failedObjects(code int) map[string]string {
	w.t.Helper()
	failed := map[string]string{}
	for _, object := range decodeReport[local.Report](w.t, w.local("sync", "--json").exits(code).stdout.String()).Objects {
		if object.Error != "" {
			failed[object.Object] = object.Error
		}
	}
	return failed
}

// tamperBesideFollower changes the file at a moment when the follower does not have it.
func (w *world) tamperBesideFollower(statement string) {
	w.t.Helper()
	var db *sql.DB
	eventually(w.t, "the file is free", func() bool {
		var err error
		db, err = sql.Open("duckdb", w.db)
		return err == nil
	})
	_, err := db.Exec(statement)
	require.NoError(w.t, err)
	require.NoError(w.t, db.Close())
}

// indexAmounts syncs Account and Contact, and indexes a currency column, which DuckDB then cannot widen.
func (w *world) indexAmounts() (account string) {
	w.t.Helper()
	account = w.fill("Account", 2, simorg.Field{Name: "Amount__c", Type: simorg.Currency, Precision: 10, Scale: 2})[0]
	w.fill("Contact", 2)
	w.sync()
	w.tamper(`CREATE INDEX by_amount ON account (amount__c)`)
	return account
}

func TestATableThatCannotBeWrittenFailsOnlyItsObject(t *testing.T) {
	w := newWorld(t)
	w.Update("Account", w.indexAmounts(), simorg.Values{"Amount__c": "12.345"})
	w.add("Contact", 1)
	failed := w.failedObjects(exitConfig)
	require.Len(t, failed, 1)
	require.Contains(t, failed["Account"], "index")
	w.requireMirrored("Contact")
	report := w.local("sync").exits(exitConfig).stdout.String()
	require.Regexp(t, `(?m)^Account .* failed$`, report)
	require.Regexp(t, `(?m)^Contact .* ok, by REST$`, report)
	w.tamper(`DROP INDEX by_amount`)
	w.sync()
	w.requireMirrored("Account")
}

func TestAFollowerGoesOnAroundATableThatCannotBeWritten(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, configure := range map[string]func(*world){
		"polling":   func(w *world) { w.set(settings{"poll_interval": "PT1S"}) },
		"streaming": func(w *world) { w.stream(settings{"poll_interval": "PT3S"}, "Account", "Contact") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			account := w.indexAmounts()
			configure(w)
			follower := w.follow()
			w.Update("Account", account, simorg.Values{"Amount__c": "12.345"})
			follower.awaitSaying("Still following", 1)
			follower.says("Account", "index")
			w.add("Contact", 1)
			w.awaitMirrored("Contact")
			w.tamperBesideFollower(`DROP INDEX by_amount`)
			w.awaitMirrored("Account")
			follower.signal(syscall.SIGTERM).exits(0)
		})
	}
}
