package salesforce

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/shareddata"
)

// fixedSessions hands out a new token for the same host at each renewal.
type fixedSessions struct {
	url      string
	renewals int
}

func (s *fixedSessions) Session(context.Context) (auth.Session, error) {
	return auth.Session{AccessToken: fmt.Sprint("token", s.renewals), InstanceURL: s.url}, nil
}

func (s *fixedSessions) Renew(ctx context.Context, _ auth.Session) (auth.Session, error) {
	s.renewals++
	return s.Session(ctx)
}

func (*fixedSessions) Redact(text string) string { return text }

func recording(t *testing.T, name string) []byte {
	t.Helper()
	body, err := os.ReadFile(shareddata.Path(t, "recordings/"+name+".json"))
	require.NoError(t, err)
	return body
}

// answering returns a client of a server that gives the bodies in turn, and then repeats the last.
func answering(t *testing.T, status int, bodies ...[]byte) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		if _, _ = w.Write(bodies[0]); len(bodies) > 1 {
			bodies = bodies[1:]
		}
	}))
	t.Cleanup(server.Close)
	cfg := &config.Source{APIVersion: "66.0", StallTimeout: time.Minute, RetryDelay: time.Millisecond, MaxAPIUsagePercent: 70}
	client := New(cfg, &fixedSessions{url: server.URL}, logs.Logger{})
	t.Cleanup(client.Close)
	return client
}

// collect runs a query for fields that are spelled name:type.
func collect(t *testing.T, client *Client, fields ...string) (table [][]string, shortfall int64, err error) {
	t.Helper()
	q := Query{Object: "Account"}
	for _, field := range fields {
		name, kind, _ := strings.Cut(field, ":")
		q.Fields = append(q.Fields, &Field{Name: name, Type: kind})
	}
	shortfall, err = client.Query(t.Context(), q, nil, Receiver{Rows: func(batch *rows.Batch) error {
		for i := range batch.Len() {
			var row []string
			for _, cell := range batch.Row(i) {
				row = append(row, string(batch.Text(cell)))
			}
			table = append(table, row)
		}
		return nil
	}})
	return table, shortfall, err
}

func TestRecordedPagesGiveWhatTheStandardDecoderSees(t *testing.T) {
	first, second := recording(t, "query/page1_of_10000"), recording(t, "query/page2_of_10000")
	var want [][]string
	for _, body := range [][]byte{first, second} {
		var page struct {
			Records []struct {
				Attributes struct{ URL string }
				One        string `json:"RANDOM_1__c"`
				Two        string `json:"RANDOM_2__c"`
			}
		}
		require.NoError(t, json.Unmarshal(body, &page))
		for _, record := range page.Records {
			want = append(want, []string{record.Two, record.One})
			id := path.Base(record.Attributes.URL)
			require.Equal(t, id, LongID(id[:15]))
		}
	}
	last := []byte(`{"totalSize":10000,"done":true,"records":[]}`)
	got, shortfall, err := collect(t, answering(t, http.StatusOK, first, second, last), "random_2__c", "random_1__c")
	require.NoError(t, err)
	require.Len(t, got, 4000)
	require.Equal(t, want, got)
	require.EqualValues(t, 6000, shortfall)
}

func TestRecordedQueryShapes(t *testing.T) {
	read := func(body []byte, fields ...string) [][]string {
		table, _, err := collect(t, answering(t, http.StatusOK, body), fields...)
		require.NoError(t, err)
		return table
	}
	require.Empty(t, read(recording(t, "query/empty"), "Name"))
	require.Equal(t, []string{"Acme"}, read(recording(t, "query/small"), "Name")[2])
	require.Equal(t, []string{"GenePoint"}, read(recording(t, "query/subquery"), "Name")[0])
	require.Contains(t, read(recording(t, "query/base64_field"), "VersionData:base64")[0][0], "/VersionData")

	page := fmt.Appendf(nil, `{"totalSize":1,"done":true,"records":[%s]}`, recording(t, "query/record_Account_all_fields"))
	account := read(page, "Id", "IsDeleted:boolean", "ParentId", "BillingAddress:address", "SystemModstamp:datetime")[0]
	require.Equal(t, []string{"001i000002C8QTIAA3", "false", ""}, account[:3])
	require.Contains(t, account[3], `{"city":"New York",`)
	require.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.000Z$`, account[4])

	count, err := answering(t, http.StatusOK, recording(t, "query/count")).Count(t.Context(), Query{Object: "Account"})
	require.NoError(t, err)
	require.EqualValues(t, 26, count)
}

func TestRecordedErrorsFailAtOnceWithARemedy(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		says   string
		calls  int64
	}{
		"400_invalid_field":      {400, "No such column 'Bacon__c'", 1},
		"400_invalid_type":       {400, "sObject type 'Accout' is not supported", 1},
		"400_malformed_query":    {400, "unexpected token: SELEKT", 1},
		"401_invalid_session_id": {401, "Session expired or invalid", 2},
		"404_bad_api_version":    {404, "api_version", 1},
		"404_entity_is_deleted":  {404, "entity is deleted", 1},
	} {
		client := answering(t, c.status, recording(t, "errors/"+name))
		_, _, err := collect(t, client, "Name")
		require.ErrorContains(t, err, c.says)
		require.NotContains(t, err.Error(), "ERROR at Row")
		classed, _ := errors.AsType[*fault.Error](err)
		require.Equal(t, fault.Config, classed.Kind, name)
		require.NotEmpty(t, classed.Remedy, name)
		require.Equal(t, c.calls, client.Calls(), name)
	}
}

func TestRecordedRepliesOfTheOtherResources(t *testing.T) {
	ctx := t.Context()
	counts, err := answering(t, http.StatusOK, recording(t, "misc/composite_count_and_error")).Counts(ctx, []Query{{Object: "Account"}, {Object: "XYZZY"}})
	require.NoError(t, err)
	require.Equal(t, Counted{Rows: 17}, counts[0])
	require.True(t, IsNotFound(counts[1].Err))

	client := answering(t, http.StatusOK, recording(t, "misc/limits"))
	_, err = client.Begin(ctx)
	require.NoError(t, err)
	require.Equal(t, Limits{Calls: Usage{2, 15000}, BulkJobs: Usage{0, 10000}, BulkMegabytes: Usage{0, 976562}}, client.Limits())

	client = answering(t, http.StatusOK, recording(t, "bulk/job_created"), recording(t, "bulk/job_complete"))
	id, err := client.CreateJob(ctx, Query{Object: "Account"})
	require.NoError(t, err)
	require.Equal(t, "750ak000009AVi5AAG", id)
	total, err := client.AwaitJob(ctx, id, nil)
	require.NoError(t, err)
	require.EqualValues(t, 51, total)

	var log *DeleteLog
	err = answering(t, http.StatusOK, recording(t, "misc/get_deleted")).Deleted(ctx, DeleteWindow{}, nil, func(l *DeleteLog) error { log = l; return nil })
	require.NoError(t, err)
	require.Equal(t, []Deletion{{"a00D0000008pQRAIA2", Stamp{time.Date(2013, 5, 7, 22, 7, 19, 0, time.UTC)}}}, log.Deletions)
	require.Equal(t, time.Date(2013, 5, 8, 21, 20, 0, 0, time.UTC), log.Covered.Time)
}

func TestAnHTMLErrorReadsCleanly(t *testing.T) {
	_, _, err := collect(t, answering(t, http.StatusRequestURITooLong, []byte("<h1>Bad Message 414</h1><pre>reason: URI Too Long</pre>")), "Name")
	require.ErrorContains(t, err, "HTTP 414: Bad Message 414 reason: URI Too Long")
}

func TestALinkInAReplyCannotLeadTheTokenElsewhere(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was called") }))
	defer other.Close()
	first := fmt.Appendf(nil, `{"totalSize":1,"done":false,"nextRecordsUrl":"%s/services/data/v66.0/query/x-0","records":[]}`, other.URL)
	got, _, err := collect(t, answering(t, http.StatusOK, first, []byte(`{"totalSize":1,"done":true,"records":[{"Name":"a"}]}`)), "Name")
	require.NoError(t, err)
	require.Equal(t, [][]string{{"a"}}, got)
}

func TestMiddleIDLiesBetween(t *testing.T) {
	require.Equal(t, LongID("00100000000000Z"), MiddleID("00100000000000A", "00100000000000z"))
	require.Equal(t, LongID("001000000000000"), MiddleID("001000000000000", "001000000000001"))
}
