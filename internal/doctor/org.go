package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"source-salesforce/internal/salesforce"
)

// org is the client, with the few shapes of request that an examination needs.
type org struct {
	*salesforce.Client
	compositeFailed bool
}

// live returns the path of a query that leaves deleted rows out.
func (o *org) live(format string, args ...any) string {
	return o.SOQLPath(salesforce.QueryLive, fmt.Sprintf(format, args...))
}

// all returns the path of a query that sees what a sync sees.
func (o *org) all(format string, args ...any) string {
	return o.SOQLPath(salesforce.QueryAll, fmt.Sprintf(format, args...))
}

func (o *org) get(ctx context.Context, path string) salesforce.Answer {
	answer, _ := o.Probe(ctx, path)
	return answer
}

// getAll answers the paths, of which at most five are queries, in one call. Once
// such a call has failed, each path is asked for alone, as a sync would do.
func (o *org) getAll(ctx context.Context, paths []string) []salesforce.Answer {
	if len(paths) > 0 && !o.compositeFailed {
		answers, err := o.ProbeAll(ctx, paths)
		if err == nil {
			return answers
		}
		o.compositeFailed = true
	}
	var answers []salesforce.Answer
	for _, path := range paths {
		answers = append(answers, o.get(ctx, path))
	}
	return answers
}

// page is one page of a query's result.
type page struct {
	Total   int64  `json:"totalSize"`
	Next    string `json:"nextRecordsUrl"`
	Records []row  `json:"records"`
}

func pageOf(answer salesforce.Answer) (page, error) {
	var decoded page
	err := answer.Decode(&decoded)
	return decoded, err
}

// readPages follows a query to its end, unless the client has made limit calls
// first. complete tells which.
func (o *org) readPages(ctx context.Context, path string, limit int64) (records []row, complete bool, err error) {
	for path != "" && o.Calls() < limit {
		next, err := pageOf(o.get(ctx, path))
		if err != nil {
			return records, false, err
		}
		records = append(records, next.Records...)
		path = next.Next
	}
	return records, path == "", nil
}

// row is a record's values as Salesforce spelled them. None may reach a report.
type row map[string]json.RawMessage

// raw returns a field's JSON, or "null" for a field that the row lacks.
func (r row) raw(field string) string {
	if value, found := r[field]; found {
		return string(value)
	}
	for name, value := range r {
		if strings.EqualFold(name, field) {
			return string(value)
		}
	}
	return "null"
}

// text returns "" for anything but a string.
func (r row) text(field string) string {
	var text string
	if json.Unmarshal([]byte(r.raw(field)), &text) != nil {
		return ""
	}
	return text
}

// time returns the zero time for anything but a datetime.
func (r row) time(field string) time.Time {
	var stamp salesforce.Stamp
	if json.Unmarshal([]byte(r.raw(field)), &stamp) != nil {
		return time.Time{}
	}
	return stamp.Time
}

// parent returns the row that a relationship leads to, or nil.
func (r row) parent(relationship string) row {
	var parent row
	if json.Unmarshal([]byte(r.raw(relationship)), &parent) != nil {
		return nil
	}
	return parent
}

// texts returns one field of each row.
func texts(records []row, field string) []string {
	var values []string
	for _, record := range records {
		values = append(values, record.text(field))
	}
	return values
}
