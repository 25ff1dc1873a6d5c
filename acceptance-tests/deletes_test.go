package acceptance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

const day = 24 * time.Hour

// deletedBy returns how a row is marked, having checked that it kept its name and left the live view.
func (w *world) deletedBy(table, id string) string {
	w.t.Helper()
	require.Empty(w.t, w.query(`SELECT id FROM live.%s WHERE id = '%s'`, table, id))
	return w.value(`SELECT _deleted_by FROM %s WHERE id = '%s' AND isdeleted AND _deleted_at IS NOT NULL AND name IS NOT NULL`, table, id)
}

func TestEveryKindOfDeleteIsFoundAndKeepsItsValues(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("CampaignMember", 10)
	w.fill("Account", 1)
	w.sync()
	w.Delete("CampaignMember", ids[0])
	w.Purge("CampaignMember", ids[1])
	w.Vanish("CampaignMember", ids[2])
	w.sync()
	require.Equal(t, "recycle_bin", w.deletedBy("campaignmember", ids[0]))
	require.Equal(t, "delete_log", w.deletedBy("campaignmember", ids[1]))
	require.Equal(t, "8", w.value(`SELECT count(*) FROM live.campaignmember`))
	w.Advance(7 * day)
	w.sync()
	require.Equal(t, "sweep", w.deletedBy("campaignmember", ids[2]))
	w.requireMirrored("CampaignMember")
}

func TestARestoredRowIsLiveAgain(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 3)
	w.sync()
	w.Delete("Account", ids[0])
	w.sync()
	require.Equal(t, "recycle_bin", w.deletedBy("account", ids[0]))
	w.Undelete("Account", ids[0])
	w.sync()
	w.requireMirrored("Account")
	require.Empty(t, w.query(`SELECT id FROM account WHERE _deleted_at IS NOT NULL OR _deleted_by IS NOT NULL`))
}

func TestADeleteThatMovesNoStampIsFoundInTheLog(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.DeleteKeepsStamp = true })
	w.set(settings{"emit_purged": true})
	ids := w.fill("Account", 3)
	first := w.readAll()
	w.sync()
	w.Delete("Account", ids[0])
	w.sync()
	require.Equal(t, "recycle_bin", w.deletedBy("account", ids[0]))
	second := w.read(first.states(), 0)
	records := second.records("Account")
	require.Len(t, records, 1)
	require.Equal(t, []string{"true", "row 0"}, []string{records[0].text("isdeleted"), records[0].text("name")})

	w.Undelete("Account", ids[0])
	w.sync()
	w.requireMirrored("Account")
	require.Equal(t, "false", w.read(second.states(), 0).records("Account")[0].text("isdeleted"))
}

func TestAHardDeleteThatCommitsAcrossTheFirstLoadIsFound(t *testing.T) {
	w := newWorld(t)
	w.Define(simorg.Object{Name: "CampaignMember", Fields: []simorg.Field{{Name: "Name"}}, Omit: []string{"IsDeleted"}})
	ids := w.add("CampaignMember", 3)
	commit := w.DeleteLate("CampaignMember", ids[0])
	w.Advance(3 * time.Minute)
	w.sync()
	commit()
	w.sync()
	require.Equal(t, "delete_log", w.deletedBy("campaignmember", ids[0]))
}

func TestTheDeleteLogIsSplitPastItsLimitAndFollowsItsCoverage(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.DeletedIDLimit, s.DeletedLag = 2, 5*time.Minute })
	w.set(settings{"sweep_interval": "never"})
	ids := w.fill("Account", 20)
	w.sync()
	for _, id := range ids[:7] {
		w.Purge("Account", id)
		w.Advance(3 * time.Minute)
	}
	w.sync()
	w.sync()
	w.requireMirrored("Account")
	require.Equal(t, []string{"delete_log"}, w.values(`SELECT DISTINCT _deleted_by FROM account WHERE isdeleted`))
	require.Greater(t, w.Count(simorg.KindDeleted), 4)
}

func TestASweepStandsInWhereTheLogCannotVouch(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, lose := range map[string]func(*world){
		"long pause": func(w *world) { w.Advance(16 * day) },
		"trimmed":    func(w *world) { w.Advance(time.Hour); w.TrimDeleteLog() },
		"refused": func(w *world) {
			w.Configure(func(s *simorg.Settings) { s.RefuseTrimmedLog = true })
			w.Advance(time.Hour)
			w.TrimDeleteLog()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set(settings{"sweep_interval": "never"})
			ids := w.fill("Account", 3)
			w.sync()
			w.Purge("Account", ids[0])
			lose(w)
			w.Advance(time.Hour)
			w.sync().says("a sweep is due")
			require.Equal(t, "sweep", w.deletedBy("account", ids[0]))
			require.NotContains(t, w.sync().output(), "sweep")
		})
	}
}

func TestASweepFetchesRowsThatBecameVisible(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"sweep_interval": "PT0S"})
	ids := w.fill("Account", 4)
	w.Hide("Account", ids[0])
	w.sync()
	w.Show("Account", ids[0])
	w.sync()
	w.requireMirrored("Account")
}

func TestAMassDeleteNeedsItsFlag(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 20)
	w.sync()
	w.Hide("Account", ids[:18]...)
	w.Advance(7 * day)
	w.local("sync").exits(exitConfig).says("18 of its 20 live rows", "lost access", "--allow-mass-delete")
	w.runVerify(exitConfig, "--repair").says("--allow-mass-delete")
	require.Equal(t, "20", w.value(`SELECT count(*) FROM live.account`))
	w.sync("--allow-mass-delete")
	w.requireMirrored("Account")
}

func TestExpiredHistoryIsKeptAndALoggedDeleteIsNot(t *testing.T) {
	w := newWorld(t)
	w.Define(simorg.HistoryObject("Account"))
	old := w.InsertMany("AccountHistory", 10, nil)
	w.Advance(19 * 31 * day)
	w.InsertMany("AccountHistory", 2, nil)
	w.Advance(time.Hour)
	recent := w.Insert("AccountHistory", nil)
	w.sync("--objects", "AccountHistory")
	w.Vanish("AccountHistory", old[1:]...)
	w.Purge("AccountHistory", old[0], recent)
	w.Advance(7 * day)
	w.sync().says("sweeping")
	require.ElementsMatch(t, []string{old[0], recent}, w.values(`SELECT id FROM accounthistory WHERE isdeleted`))
	w.local("verify").exits(0)
}

func TestHardDeletesAndSkippedBinsMirrorTheOrg(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, c := range map[string]struct {
		settings settings
		stored   string
	}{
		"hard":   {settings{"delete_mode": "hard"}, "2"},
		"no bin": {settings{"include_deleted": false}, "4"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set(c.settings)
			ids := w.fill("Account", 5)
			w.Delete("Account", ids[0])
			w.sync()
			w.Delete("Account", ids[1])
			w.Purge("Account", ids[2])
			w.sync()
			w.requireMirrored("Account")
			require.Equal(t, c.stored, w.value(`SELECT count(*) FROM account`))
			w.local("verify", "--deep").exits(0)
		})
	}
}

func TestFullKeepsDeletedRowsAndFindsSilentChanges(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 5)
	w.sync()
	w.Purge("Account", ids[0])
	w.sync()
	w.Vanish("Account", ids[1])
	w.UpdateSilently("Account", ids[2], simorg.Values{"Name": "quiet"})
	w.sync("--full")
	w.requireMirrored("Account")
	require.Equal(t, "delete_log", w.deletedBy("account", ids[0]))
	require.Equal(t, "sweep", w.deletedBy("account", ids[1]))
}

func TestTombstonesAreSentOnlyWhenAskedFor(t *testing.T) {
	w := newWorld(t)
	ids := w.fill("Account", 3)
	first := w.readAll()
	w.Purge("Account", ids[0])
	require.Empty(t, w.read(first.states(), 0).records("Account"))

	w.set(settings{"emit_purged": true})
	w.configure(airbyte.Incremental)
	tombstones := w.read(first.states(), 0).records("Account")
	require.Len(t, tombstones, 1)
	at := tombstones[0]["_deleted_at"]
	require.Equal(t, record{
		"id": []byte(`"` + ids[0] + `"`), "isdeleted": []byte("true"), "systemmodstamp": at, "_deleted_at": at, "_deleted_by": []byte(`"delete_log"`),
	}, tombstones[0])
}

func TestATombstoneAppliesThoughTheRowsCursorLiesInTheFuture(t *testing.T) {
	w := newWorld(t)
	w.set(settings{"emit_purged": true, "objects": settings{"Opportunity": settings{"cursor": "CloseDate"}}})
	w.fill("Opportunity", 0, simorg.Field{Name: "CloseDate", Type: simorg.Date})
	id := w.Insert("Opportunity", simorg.Values{"Name": "late", "CloseDate": "2099-01-01"})
	echoed := w.write(w.readAll()).states()
	w.Purge("Opportunity", id)
	w.write(w.read(echoed, 0))
	require.Equal(t, "delete_log", w.deletedBy("opportunity", id))
}
