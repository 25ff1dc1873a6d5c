package cli

import (
	"cmp"
	"fmt"
	"strings"

	"source-salesforce/internal/local"
	"source-salesforce/internal/publish"
)

func (a *app) printPublished(report *publish.Report, check bool, failure error) (err error) {
	if a.json {
		return a.printJSON(struct {
			*publish.Report
			local.Failure
		}{report, local.FailureOf(failure)})
	}
	for i, target := range report.Targets {
		if i > 0 {
			a.printf("")
		}
		a.printf("%s", printable(summary(&target)))
		switch {
		case len(target.Tables) == 0:
		case check:
			err = cmp.Or(err, a.printChecked(target.Tables))
		default:
			err = cmp.Or(err, a.printWritten(target.Tables))
		}
	}
	return err
}

// summary is one line about a target, such as "csv:out: 2 written, 5 unchanged (0.3s)".
func summary(target *publish.TargetReport) string {
	var parts []string
	for _, result := range []publish.Result{publish.Replaced, publish.Patched, publish.Unchanged, publish.Equal, publish.Different, publish.Failed} {
		if tables := target.Count(result); tables > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", tables, result))
		}
	}
	if target.Error != "" && target.Count(publish.Failed) == 0 {
		parts = append(parts, "failed")
	}
	return fmt.Sprintf("%s: %s (%s)", target.Target, strings.Join(parts, ", "), seconds(target.Seconds))
}

func (a *app) printWritten(tables []publish.TableReport) error {
	t := a.table("TABLE", "ROWS", "SENT", "REMOVED", "RESULT")
	for _, table := range tables {
		t.row(table.Table, count(table.Rows), count(table.Sent), count(table.Removed), string(table.Result))
	}
	return t.Flush()
}

func (a *app) printChecked(tables []publish.TableReport) error {
	t := a.table("TABLE", "ROWS", "MISSING", "DIFFERENT", "EXTRA", "RESULT")
	for _, table := range tables {
		result := string(table.Result)
		if table.Reason != "" {
			result += ": " + table.Reason
		}
		compared := table.Result == publish.Equal || table.Missing+table.Different+table.Extra > 0
		if compared {
			t.row(table.Table, count(table.Rows), count(table.Missing), count(table.Different), count(table.Extra), result)
		} else {
			t.row(table.Table, count(table.Rows), "-", "-", "-", result)
		}
	}
	err := t.Flush()
	for _, table := range tables {
		if len(table.Keys) > 0 {
			a.printf("%s", printable(table.Table+" differs in rows such as "+strings.Join(table.Keys, ", ")))
		}
	}
	return err
}
