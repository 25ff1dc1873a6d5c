package simorg

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

type deletedRecord struct {
	ID   string `json:"id"`
	Date string `json:"deletedDate"`
}

func (o *Org) getDeleted(c *call) reply {
	defer o.lock()()
	t := o.visibleTable(c.args[0])
	if t == nil {
		return notFound().reply()
	}
	if t.NotReplicateable {
		return badRequest("INVALID_TYPE", "sObject type %s is not replicable", t.Name).reply()
	}
	earliest := slices.MaxFunc([]time.Time{o.logStart, o.Now().Add(-binLife)}, time.Time.Compare)
	start, end, err := o.replicationWindow(c, earliest)
	if err != nil {
		return err.reply()
	}
	covered := []time.Time{end, o.Now().Add(-o.settings.DeletedLag)}
	// Entries that the lag keeps back are not listed yet.
	until := slices.MinFunc(covered, time.Time.Compare)
	if o.settings.DeletedWholeMinutes {
		until = until.Truncate(time.Minute).Add(-time.Nanosecond)
	}
	records := []deletedRecord{}
	for _, source := range o.deleteLogsOf(t) {
		for id, at := range source.deleteLog {
			position, _ := source.find(id)
			if !at.Before(start) && !at.After(until) && o.Now().Sub(at) <= binLife && !source.at(position).hidden {
				records = append(records, deletedRecord{id, at.Format(wireLayout)})
			}
		}
	}
	if exceeds(len(records), o.settings.DeletedIDLimit) {
		return badRequest("EXCEEDED_ID_LIMIT", "too many ids: the limit is %d", o.settings.DeletedIDLimit).reply()
	}
	slices.SortFunc(records, func(a, b deletedRecord) int { return cmp.Or(cmp.Compare(a.Date, b.Date), cmp.Compare(a.ID, b.ID)) })
	for _, began := range o.open {
		covered = append(covered, began)
	}
	return jsonReply(http.StatusOK, struct {
		Records  []deletedRecord `json:"deletedRecords"`
		Earliest string          `json:"earliestDateAvailable"`
		Latest   string          `json:"latestDateCovered"`
	}{
		records,
		earliest.Add(time.Minute - 1).Truncate(time.Minute).Format(wireLayout),
		slices.MinFunc(covered, time.Time.Compare).Truncate(time.Minute).Format(wireLayout),
	})
}

func (o *Org) replicationWindow(c *call, earliest time.Time) (start, end time.Time, err *apiError) {
	const code = "INVALID_REPLICATION_DATE"
	start, startOK := parseTime(c.Params.Get("start"), time.RFC3339, "2006-01-02T15:04:05-0700")
	end, endOK := parseTime(c.Params.Get("end"), time.RFC3339, "2006-01-02T15:04:05-0700")
	start, end = start.Truncate(time.Minute), end.Truncate(time.Minute)
	switch {
	case !startOK || !endOK:
		err = badRequest("INVALID_DATE_FORMAT", "start and end must be ISO 8601 datetimes")
	case !start.Before(end):
		err = badRequest(code, "startDate must be at least one minute before endDate")
	case o.Now().Sub(start) > 30*day:
		err = badRequest(code, "startDate cannot be more than 30 days ago")
	case o.settings.RefuseTrimmedLog && start.Before(earliest):
		err = badRequest(code, "startDate before org replication enabled date")
	}
	return start, end, err
}

// deleteLogsOf follows Salesforce in answering for all history objects when asked about one.
func (o *Org) deleteLogsOf(t *table) []*table {
	pooled := func(t *table) bool {
		return strings.HasSuffix(t.Name, "History") && t.Name != "OpportunityHistory" && !t.NotReplicateable
	}
	if !pooled(t) {
		return []*table{t}
	}
	return slices.DeleteFunc(o.visibleTables(), func(other *table) bool { return !pooled(other) })
}
