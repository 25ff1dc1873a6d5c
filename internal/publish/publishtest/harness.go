// Package publishtest is the one suite that every kind of target passes.
//
// A target's test calls Run with a Harness, which reaches the target by other
// means than the code under test. The suite writes real DuckDB files through
// package store, publishes them, and compares every value.
package publishtest

import (
	"slices"
	"testing"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
)

// Harness works on one target of its own, which starts empty. Its methods fail the test that it was made for.
type Harness interface {
	Address() publish.Address
	// Read returns every row of a table, deleted ones included.
	Read(table string) []Row
	// Revision returns a text that changes whenever the table is written.
	Revision(table string) string
	// Tamper sets the text column "name" of the row with that id to "tampered", as another client would.
	Tamper(table, id string)
	// Empty removes every row of a table, and leaves what the publisher noted about it.
	Empty(table string)
	// Remove drops a table, and leaves what the publisher noted elsewhere about it.
	Remove(table string)
	// MakeForeign makes a table of the user's, with the one column "note" and the one row "mine".
	MakeForeign(table string)
	// Backup saves the whole target, and returns what puts it back.
	Backup() (restore func())
	// Unreachable returns an address of the same kind that cannot be used, such as a closed port on loopback.
	Unreachable() publish.Address
}

// Row maps each column to its value as text, or to nil for null. Numbers,
// booleans, times and JSON may be spelt as DuckDB, PostgreSQL or Python print them.
type Row map[string]*string

// quickTests is the part of the suite that a plain go test runs.
var quickTests = []string{
	"awkward values arrive exactly",
	"updates send only what changed",
	"a check finds tampering and a publish mends",
	"a user's table is left alone",
}

// Run runs the suite, with a new Harness for each test.
func Run(t *testing.T, newHarness func(*testing.T) Harness) {
	for name, test := range map[string]func(*trial){
		"awkward values arrive exactly":                awkwardValuesArriveExactly,
		"awkward names arrive":                         awkwardNamesArrive,
		"updates send only what changed":               updatesSendOnlyWhatChanged,
		"a large table is patched":                     largeTableIsPatched,
		"soft deletes keep the row":                    softDeletesKeepTheRow,
		"hard deletes remove the row":                  hardDeletesRemoveTheRow,
		"new and widened columns follow":               newAndWidenedColumnsFollow,
		"a table without a key is replaced":            tableWithoutKeyIsReplaced,
		"an unchanged table is not written":            unchangedTableIsNotWritten,
		"a purge reaches past the objects of a run":    purgeReachesPastTheObjectsOfARun,
		"the schema meta goes with the tables":         schemaMetaGoesWithTheTables,
		"objects limit a run":                          objectsLimitARun,
		"a check finds tampering and a publish mends":  checkFindsTamperingAndPublishMends,
		"a check finds what was not published":         checkFindsWhatWasNotPublished,
		"a check tells zero from the number below":     checkTellsZeroFromTheNumberBelow,
		"a user's table is left alone":                 usersTableIsLeftAlone,
		"a user's table in our place is left alone":    usersTableInOurPlaceIsLeftAlone,
		"an interruption leaves each table whole":      interruptionLeavesEachTableWhole,
		"a target that is down stops no other":         targetThatIsDownStopsNoOther,
		"an emptied or removed table is filled again":  emptiedOrRemovedTableIsFilledAgain,
		"a restored target catches up":                 restoredTargetCatchesUp,
		"a restored file takes the target back":        restoredFileTakesTheTargetBack,
		"a table that left the file stays":             tableThatLeftTheFileStays,
		"two files of one org share a target":          twoFilesOfOneOrgShareATarget,
		"a file of another org is refused":             fileOfAnotherOrgIsRefused,
		"two publishers at once leave the table whole": twoPublishersAtOnceLeaveTheTableWhole,
	} {
		t.Run(name, func(t *testing.T) {
			if !slices.Contains(quickTests, name) {
				longtest.SkipUnlessAsked(t)
			}
			t.Parallel()
			test(&trial{T: t, Harness: newHarness(t), file: NewFile(t)})
		})
	}
}
