package acceptance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestAUsersTableIsLeftAloneAndItsObjectFailsByName(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	w.sync()
	w.tamper(`CREATE TABLE Contact AS SELECT 'mine' AS id; CREATE TABLE ledger__x AS SELECT 'mine' AS name`)
	w.fill("Contact", 2)
	w.Define(simorg.Object{Name: "Ledger__x", Omit: []string{"Id"}, Fields: []simorg.Field{{Name: "Name"}}})
	w.add("Ledger__x", 2)
	w.add("Account", 1)

	for range 2 {
		w.local("sync", "--objects", "Account,Contact,Ledger__x").exits(exitConfig).says("table main.contact", "table main.ledger__x")
		require.Equal(t, []simorg.Row{{"id": "mine"}}, w.query(`FROM contact`))
		require.Equal(t, []simorg.Row{{"name": "mine"}}, w.query(`FROM ledger__x`))
		w.requireMirrored("Account")
	}

	w.tamper(`ALTER TABLE contact RENAME TO my_contact; DROP TABLE ledger__x`)
	w.sync("--objects", "Contact,Ledger__x")
	w.requireMirrored("Contact")
	require.Equal(t, "2", w.value(`SELECT count(*) FROM ledger__x`))
}

func TestATableThatTheUserPutInPlaceOfOursIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	w.fill("Lead", 2)
	w.sync()
	w.tamper(`CREATE OR REPLACE TABLE account AS SELECT 'mine' AS id`)
	w.add("Lead", 1)
	w.local("sync").exits(exitConfig).says("table main.account")
	require.Equal(t, []simorg.Row{{"id": "mine"}}, w.query(`FROM account`))
	w.requireMirrored("Lead")
	w.run("status", "--db", w.db).exits(0).says("Lead")
}

func TestAUsersColumnIsNotFilledByAFieldOfItsName(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 2)
	w.sync()
	w.tamper(`ALTER TABLE account ADD tier__c VARCHAR DEFAULT 'mine'`)
	w.sync()
	w.AddField("Account", simorg.Field{Name: "Tier__c"})
	w.Update("Account", ids[0], simorg.Values{"Tier__c": "gold"})
	w.local("sync").exits(exitConfig).says("column tier__c")
	require.Equal(t, []string{"mine", "mine"}, w.values(`SELECT tier__c FROM account`))

	w.tamper(`ALTER TABLE account RENAME tier__c TO my_tier`)
	w.sync()
	w.requireMirrored("Account")
}

func TestCurrentVersionsAreTheLiveRowsAfterAGapInTheHistory(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	history := settings{"objects": settings{"Account": settings{"history": true}}}
	w.set(history)
	ids := w.fill("Account", 30)
	w.sync()
	requireLevel := func(gone string) {
		t.Helper()
		require.Equal(t, w.LiveIDs("Account"), w.values(`SELECT id FROM history.account WHERE _valid_to IS NULL AND NOT isdeleted ORDER BY id`))
		require.Equal(t, []string{"false", "true"}, w.values(`SELECT DISTINCT isdeleted FROM history.account WHERE id = '%s' ORDER BY 1`, gone))
	}

	w.Purge("Account", ids[0])
	w.tamper(`DROP TABLE account`)
	w.sync()
	requireLevel(ids[0])

	w.set(settings{"delete_mode": "hard"})
	w.Delete("Account", ids[1])
	w.add("Account", 1)
	w.sync()
	require.Empty(t, w.query(`FROM account WHERE id = '%s'`, ids[1]))
	w.set(history)
	w.sync()
	requireLevel(ids[1])
}
