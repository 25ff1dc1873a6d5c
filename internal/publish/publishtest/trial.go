package publishtest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/store"
)

// trial is one test of the suite: a file and a target.
type trial struct {
	*testing.T
	Harness
	file *File
	// traits is known once the target has been opened.
	traits publish.Traits
}

// watchedAddress notes the traits of the target that it opens.
type watchedAddress struct {
	publish.Address
	traits *publish.Traits
}

func (a watchedAddress) Open(ctx context.Context, session publish.Session) (publish.Target, error) {
	target, err := a.Address.Open(ctx, session)
	if err == nil {
		*a.traits = target.Traits()
	}
	return target, err
}

// reports maps each table to its report.
type reports map[string]publish.TableReport

func (t *trial) run(ctx context.Context, o publish.Options) (reports, error) {
	report, err := publish.Run(ctx, t.file.Path, []publish.Address{watchedAddress{t.Address(), &t.traits}}, o)
	byTable := reports{}
	for _, table := range report.Targets[0].Tables {
		byTable[table.Table] = table
	}
	return byTable, err
}

// publish has to succeed, and to leave the target equal to the file by the suite's own reading and by a check.
func (t *trial) publish(objects ...string) reports {
	t.Helper()
	published, err := t.run(t.Context(), publish.Options{Objects: objects})
	require.NoError(t, err)
	for table := range published {
		t.requireHolds(table, t.wanted(table))
	}
	checked, err := t.run(t.Context(), publish.Options{Objects: objects, Check: true})
	require.NoError(t, err, "%+v", checked)
	return published
}

// summary looks at the note that every publish replaces, unless it has had no need to read the file.
func (t *trial) summary() fs.FileInfo {
	paths, err := filepath.Glob(filepath.Join(t.file.Path+store.NotesSuffix, "*", "summary"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	info, err := os.Stat(paths[0])
	require.NoError(t, err)
	return info
}

// expectation is what a target should hold of a table, as of one moment of the file.
type expectation struct {
	contents
	wanted []string
}

func (t *trial) wanted(table string) expectation {
	c := t.file.contents(table)
	return expectation{c, c.lines(c.encoded(t.traits.Encoding))}
}

// requireHolds passes if the target's table is as in any of the expectations.
func (t *trial) requireHolds(table string, anyOf ...expectation) {
	t.Helper()
	held := t.Read(table)
	var difference string
	for _, e := range anyOf {
		got := e.lines(held)
		if slices.Equal(got, e.wanted) {
			return
		}
		difference += firstDifference(e.wanted, got)
	}
	require.Fail(t, "the target's table "+table+" is not the file's", difference)
}

func firstDifference(wanted, got []string) string {
	i := 0
	for i < len(wanted) && i < len(got) && wanted[i] == got[i] {
		i++
	}
	return fmt.Sprintf("wanted %d rows, got %d; the first that differs:\nwanted %.1500s\ngot    %.1500s\n", len(wanted), len(got), append(wanted, "")[i], append(got, "")[i])
}

// requireSent holds a target that takes patches to them.
func (t *trial) requireSent(report publish.TableReport, changed, removed int64) {
	t.Helper()
	if !t.traits.Patches {
		require.Equal(t, publish.Replaced, report.Result)
		return
	}
	require.Equal(t, publish.Patched, report.Result)
	require.Equal(t, changed, report.Sent)
	require.Equal(t, removed, report.Removed)
}
