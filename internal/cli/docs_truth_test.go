package cli_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"source-salesforce/internal/simorg"
)

// truth is the demo's org at a moment. An answer is worked out from it alone, without SQL or the file.
type truth struct {
	*simorg.Org
	now time.Time
	// versions holds each row as every change left it, by object and Id. A purged row's last has "Purged".
	versions map[string]map[string][]row
}

// observe notes the changes that the org is about to go through.
func observe(org *simorg.Org) truth {
	o := truth{Org: org, versions: map[string]map[string][]row{"Account": {}, "Contact": {}, "Opportunity": {}}}
	org.Watch(func(change simorg.Change) {
		versions := o.versions[change.Object]
		if versions == nil {
			return
		}
		version, exists := org.Row(change.Object, change.ID)
		if !exists {
			version = maps.Clone(last(versions[change.ID]))
			maps.Copy(version, row{"IsDeleted": "true", "Purged": "true", "SystemModstamp": change.At.Format(time.RFC3339)})
		}
		versions[change.ID] = append(versions[change.ID], version)
	})
	return o
}

func (o truth) asOf(now time.Time) truth {
	o.now = now
	return o
}

func last(rows []row) row { return rows[len(rows)-1] }

// rowsAt gives the rows that existed at a time, as they were, deleted ones included.
func (o truth) rowsAt(object string, at time.Time) (rows []row) {
	for _, versions := range o.versions[object] {
		if past := where(versions, func(r row) bool { return !instant(r["SystemModstamp"]).After(at) }); len(past) > 0 {
			rows = append(rows, last(past))
		}
	}
	return rows
}

func (o truth) liveAt(object string, at time.Time) []row {
	return where(o.rowsAt(object, at), func(r row) bool { return r["IsDeleted"] == "false" })
}

// deleted gives the deleted rows, with "By" for how a sync can learn of each.
func (o truth) deleted(object string) (rows []row) {
	for _, versions := range o.versions[object] {
		if r := maps.Clone(last(versions)); r["IsDeleted"] == "true" {
			r["By"] = map[string]string{"": "recycle_bin", "true": "delete_log"}[r["Purged"]]
			rows = append(rows, r)
		}
	}
	return rows
}

// answer gives the rows of a query, in their order if it has one. Null is "".
type answer func(truth) [][]string

type row = simorg.Row

func line(values ...any) (cells []string) {
	for _, value := range values {
		cells = append(cells, fmt.Sprint(value))
	}
	return cells
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func instant(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text)
	return at
}

func tenths(value float64) float64 { return math.Round(10*value) / 10 }

func sum(rows []row, field string) (total float64) {
	for _, r := range rows {
		total += number(r[field])
	}
	return total
}

func where(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

func groups(rows []row, field string) map[string][]row {
	grouped := map[string][]row{}
	for _, r := range rows {
		grouped[r[field]] = append(grouped[r[field]], r)
	}
	return grouped
}

// perGroup makes a line of each value of a field, in the order of the values.
func perGroup(rows []row, field string, each func(value string, rows []row) []string) (lines [][]string) {
	grouped := groups(rows, field)
	for _, value := range slices.Sorted(maps.Keys(grouped)) {
		lines = append(lines, each(value, grouped[value]))
	}
	return lines
}

func columns(rows []row, fields ...string) (lines [][]string) {
	for _, r := range rows {
		var cells []string
		for _, field := range fields {
			cells = append(cells, r[field])
		}
		lines = append(lines, cells)
	}
	return lines
}

func sorted(lines [][]string) [][]string {
	slices.SortFunc(lines, slices.Compare)
	return lines
}

// largestFirst orders lines by a column of numbers, and otherwise by their text.
func largestFirst(column int, lines [][]string) [][]string {
	slices.SortStableFunc(sorted(lines), func(a, b []string) int { return cmp.Compare(number(b[column]), number(a[column])) })
	return lines
}

func (o truth) day(offset int) string { return o.now.AddDate(0, 0, offset).Format(time.DateOnly) }

func (o truth) firstOfLastMonth() time.Time {
	return time.Date(o.now.Year(), o.now.Month()-1, 1, 0, 0, 0, 0, time.UTC)
}

// monthAgo stays within last month where that is the shorter one.
func (o truth) monthAgo() time.Time {
	if at := o.now.AddDate(0, -1, 0); at.Day() == o.now.Day() {
		return at
	}
	return o.now.AddDate(0, 0, -o.now.Day())
}

func (o truth) get(object, id string) row {
	r, _ := o.Row(object, id)
	return r
}

func (o truth) field(object, name string) simorg.Field {
	fields := o.Fields(object)
	return fields[slices.IndexFunc(fields, func(f simorg.Field) bool { return f.Name == name })]
}

func (o truth) openDeals() []row {
	return where(o.Live("Opportunity"), func(r row) bool { return r["IsClosed"] == "false" })
}

func (o truth) openDealsAt(at time.Time) []row {
	return where(o.liveAt("Opportunity", at), func(r row) bool { return r["IsClosed"] == "false" })
}

func (o truth) recordType(id string) string { return o.get("RecordType", id)["Name"] }

func (o truth) label(field, value string) string {
	return cmp.Or(o.field("Opportunity", field).PicklistLabels[value], value)
}
