package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/rows"
)

// findingsShown is how many rows of each kind are printed for an object.
const findingsShown = 20

func (a *app) verify() *cobra.Command {
	var flags replicaFlags
	var check engine.Check
	command := a.command("verify --config F --db FILE [--objects A,B*] [--deep] [--repair]", "Compare a DuckDB file with the org, row by row", func(ctx context.Context) error {
		return a.runVerify(ctx, &flags, check)
	})
	command.Long = `Compare a DuckDB file with the org, by Id and stamp, and list the rows that are
missing from the file, stale in it, or left over in it. Rows that changed since
the last sync are pending, not errors.

It exits 3 if a difference is left, and non-zero too if an object could not be checked.`
	a.addReplicaFlags(command, &flags)
	dbFlag(command, &flags.db)
	massDeleteFlag(command, &flags)
	command.Flags().BoolVar(&check.Deep, "deep", false, "compare every value, which finds edits that moved no stamp")
	command.Flags().BoolVar(&check.Repair, "repair", false, "fetch the rows that differ, and mark leftovers as deleted")
	return command
}

func (a *app) runVerify(ctx context.Context, flags *replicaFlags, check engine.Check) error {
	access := local.ReadOnly
	if check.Repair {
		access = local.Exclusive
	}
	return a.withReplica(ctx, flags, access, func(replica *local.Replica, options local.Options) error {
		progress := a.showProgress()
		options.Watch = progress.watch
		result, err := replica.Verify(ctx, options, check)
		progress.close()
		return cmp.Or(err, a.printVerification(result))
	})
}

func (a *app) printVerification(result *local.Verification) error {
	if a.json {
		return a.printJSON(result)
	}
	if len(result.Objects) == 0 {
		return nil
	}
	t := a.table("OBJECT", "CHECKED", "MISSING", "STALE", "LEFTOVER", "PENDING", "RESULT")
	for _, o := range result.Objects {
		if o.Result == local.Unchecked {
			t.row(o.Object, "-", "-", "-", "-", "-", "could not be checked")
		} else {
			t.row(o.Object, count(o.Checked), count(o.Missing), count(o.Stale), count(o.Leftover), count(o.Pending), o.Result)
		}
	}
	err := t.Flush()
	for _, object := range result.Objects {
		if len(object.PendingFields) > 0 {
			a.printf("%s: the next sync fills in %s", object.Object, strings.Join(object.PendingFields, ", "))
		}
		a.printDoubts(object.Object, object.Doubts)
		err = cmp.Or(err, a.printFindings(&object))
	}
	a.printLeftOut(result.LeftOut)
	a.printSections(result.Sections)
	return err
}

func (a *app) printFindings(object *local.Verified) error {
	if len(object.Findings) == 0 {
		return nil
	}
	a.printf("")
	t := a.table(object.Object, "ID", "STAMP IN ORG", "STAMP IN FILE", "COLUMNS")
	shown := map[rows.Mismatch]int{}
	hidden := object.Missing + object.Stale + object.Leftover
	for _, f := range object.Findings {
		shown[f.Kind]++
		if shown[f.Kind] <= findingsShown {
			t.row(string(f.Kind), f.ID, moment(f.OrgStamp), moment(f.FileStamp), strings.Join(f.Columns, ", "))
			hidden--
		}
	}
	err := t.Flush()
	if hidden > 0 {
		a.printf("and %s more; --json lists up to %s of each kind", count(hidden), count(engine.MaxListed))
	}
	return err
}
