package publishtest

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/rows"
)

// These tests meddle with the target or with the run.

func checkFindsTamperingAndPublishMends(t *trial) {
	t.file.Upsert(account, Numbered(0, 10, "first")...)
	t.file.Upsert(contact, Numbered(0, 10, "first")...)
	t.publish()
	t.Tamper("account", ID(4))
	before := t.Revision("account")

	checked, err := t.run(t.Context(), publish.Options{Check: true})
	require.ErrorIs(t, err, publish.ErrDiffers)
	require.Equal(t, publish.Different, checked["account"].Result)
	require.Equal(t, []string{ID(4)}, checked["account"].Keys)
	require.EqualValues(t, 1, checked["account"].Different)
	require.Equal(t, publish.Equal, checked["contact"].Result)
	require.Equal(t, before, t.Revision("account"), "a check changes nothing")

	require.Equal(t, publish.Replaced, t.publish()["account"].Result)
	require.Equal(t, publish.Unchanged, t.publish()["account"].Result)
}

func checkFindsWhatWasNotPublished(t *trial) {
	t.file.HardDelete = true
	t.file.Upsert(account, Numbered(0, 10, "first")...)
	checked, err := t.run(t.Context(), publish.Options{Check: true})
	require.ErrorIs(t, err, publish.ErrDiffers)
	require.Contains(t, checked["account"].Reason, "lacks the table")

	t.publish()
	t.file.Upsert(account, Numbered(8, 13, "second")...)
	t.file.Delete(account, ID(0))
	checked, err = t.run(t.Context(), publish.Options{Check: true})
	require.ErrorIs(t, err, publish.ErrDiffers)
	found := checked["account"]
	require.Equal(t, []int64{3, 2, 1}, []int64{found.Missing, found.Different, found.Extra})
	t.publish()

	t.file.Exec("ALTER TABLE account DROP COLUMN name")
	_, err = t.run(t.Context(), publish.Options{Check: true})
	require.ErrorIs(t, err, publish.ErrDiffers, "the target still has the column's values")
	t.publish()
}

func checkTellsZeroFromTheNumberBelow(t *trial) {
	table := Plain("account", rows.Column{Name: "amount", Kind: rows.Decimal, Scale: 2})
	t.file.Upsert(table, []string{ID(0), "false", "a", "123456789012345678901.23"}, []string{ID(1), "false", "b", "0"})
	t.publish()
	t.file.Exec("UPDATE account SET amount = -0.01 WHERE amount = 0")
	checked, err := t.run(t.Context(), publish.Options{Check: true})
	require.ErrorIs(t, err, publish.ErrDiffers)
	require.Equal(t, []string{ID(1)}, checked["account"].Keys)
	t.publish()
}

func usersTableIsLeftAlone(t *trial) {
	t.file.Upsert(account, Numbered(0, 3, "first")...)
	t.publish()
	t.MakeForeign("contact")
	t.MakeForeign("notes")
	t.file.Upsert(account, Numbered(0, 4, "second")...)
	t.file.Upsert(contact, Numbered(0, 3, "first")...)
	t.requireRefused("contact")
	t.requireHolds("account", t.wanted("account"))
	require.Equal(t, []Row{{"note": new("mine")}}, t.Read("notes"))

	t.Remove("contact")
	t.publish()
}

func usersTableInOurPlaceIsLeftAlone(t *trial) {
	t.file.Upsert(account, Numbered(0, 3, "first")...)
	t.publish()
	t.Remove("account")
	t.MakeForeign("account")
	t.file.Upsert(account, Numbered(0, 4, "second")...)
	t.requireRefused("account")
}

// requireRefused publishes twice, since the first run may leave something that misleads the second.
func (t *trial) requireRefused(table string) {
	t.Helper()
	for range 2 {
		published, err := t.run(t.Context(), publish.Options{})
		require.ErrorContains(t, err, table)
		require.Contains(t, published[table].Error, "not made by this program")
		require.Equal(t, []Row{{"note": new("mine")}}, t.Read(table))

		checked, err := t.run(t.Context(), publish.Options{Check: true})
		require.ErrorIs(t, err, publish.ErrDiffers)
		require.Contains(t, checked[table].Reason, "not made by this program")
	}
}

func interruptionLeavesEachTableWhole(t *trial) {
	t.file.Upsert(account, Numbered(0, 3000, "first")...)
	t.publish()
	interrupted := 0
	for step := int64(1); ; step++ {
		before := t.wanted("account")
		// A patch and a replacement take turns.
		if step%2 == 0 {
			t.file.Exec("ALTER TABLE account ADD COLUMN " + Ident("added"+ID(int(step))) + " VARCHAR")
		}
		t.file.Upsert(account, Numbered(500, 3000+int(step), ID(int(step)))...)
		var events atomic.Int64
		ctx, cancel := context.WithCancel(t.Context())
		_, err := t.run(ctx, publish.Options{Watch: func(publish.Progress) {
			if events.Add(1) == (step+1)/2 {
				cancel()
			}
		}})
		missed := ctx.Err() == nil
		cancel()
		if missed {
			require.NoError(t, err)
			break
		}
		if err != nil {
			interrupted++
		}
		t.requireHolds("account", before, t.wanted("account"))
		t.publish()
	}
	require.Positive(t, interrupted)
}

func targetThatIsDownStopsNoOther(t *trial) {
	t.file.Upsert(account, Numbered(0, 3, "first")...)
	down := t.Unreachable()
	report, err := publish.Run(t.Context(), t.file.Path, []publish.Address{down, t.Address()}, publish.Options{})
	require.ErrorContains(t, err, down.String())
	require.NotEmpty(t, report.Targets[0].Error)
	require.Empty(t, report.Targets[1].Error)
	require.Equal(t, publish.Unchanged, t.publish()["account"].Result)
}

func emptiedOrRemovedTableIsFilledAgain(t *trial) {
	t.file.Upsert(account, Numbered(0, 10, "first")...)
	t.publish()
	t.Empty("account")
	require.Empty(t, t.Read("account"))
	t.publish()

	t.Empty("account")
	t.file.Upsert(account, Numbered(0, 1, "second")...)
	t.publish()

	t.Remove("account")
	require.Equal(t, publish.Replaced, t.publish()["account"].Result)
}

func restoredTargetCatchesUp(t *trial) {
	t.file.HardDelete = true
	t.file.Upsert(account, Numbered(0, 10, "first")...)
	t.publish()
	old := t.wanted("account")
	restore := t.Backup()
	t.file.Upsert(account, Numbered(8, 12, "second")...)
	t.file.Delete(account, ID(0))
	t.publish()

	restore()
	t.requireHolds("account", old)
	t.publish()

	restore()
	t.file.Upsert(account, Numbered(3, 4, "third")...)
	t.publish()
}

func twoFilesOfOneOrgShareATarget(t *trial) {
	first, second := t.file, NewFile(t)
	first.Upsert(account, Numbered(0, 10, "first")...)
	first.Upsert(contact, Numbered(0, 10, "first")...)
	second.Upsert(account, Numbered(5, 15, "second")...)
	t.publish()
	contacts := t.wanted("contact")

	t.file = second
	t.publish()
	t.requireHolds("contact", contacts)
	t.file = first
	require.Equal(t, publish.Unchanged, t.publish()["contact"].Result)
}

func fileOfAnotherOrgIsRefused(t *trial) {
	t.file.Upsert(account, Numbered(0, 10, "first")...)
	t.publish()
	before := t.wanted("account")

	t.file = NewFile(t)
	t.file.Org = "00D000000000002"
	t.file.Upsert(account, Numbered(0, 3, "sandbox")...)
	_, err := t.run(t.Context(), publish.Options{})
	require.ErrorContains(t, err, "another org")
	t.requireHolds("account", before)
}

func twoPublishersAtOnceLeaveTheTableWhole(t *trial) {
	files := []*File{t.file, NewFile(t)}
	t.file.Upsert(account, Numbered(0, 500, "first")...)
	t.publish()
	var either []expectation
	for i, file := range files {
		file.Upsert(account, Numbered(100*i, 600+100*i, ID(i))...)
		t.file = file
		either = append(either, t.wanted("account"))
	}
	errs := make([]error, len(files))
	address := t.Address()
	var group sync.WaitGroup
	for i, file := range files {
		group.Go(func() {
			_, errs[i] = publish.Run(t.Context(), file.Path, []publish.Address{address}, publish.Options{})
		})
	}
	group.Wait()
	// A target without a lock may fail the one that came second.
	require.True(t, errs[0] == nil || errs[1] == nil, "both failed: %v", errs)
	t.requireHolds("account", either...)
	for _, t.file = range files {
		t.publish()
	}
}
