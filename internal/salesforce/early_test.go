package salesforce

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/rows"
)

// twoPages returns a client of a query with two pages, and a channel that is closed when the second is asked for.
func twoPages(t *testing.T) (*Client, <-chan struct{}) {
	t.Helper()
	const link = "/services/data/v66.0/query/01g-1"
	asked := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, link) {
			close(asked)
			_, _ = fmt.Fprint(w, `{"totalSize":2,"done":true,"records":[{"Name":"second"}]}`)
			return
		}
		_, _ = fmt.Fprintf(w, `{"totalSize":2,"done":false,"nextRecordsUrl":%q,"records":[{"Name":"first"}]}`, link)
	}))
	t.Cleanup(server.Close)
	cfg := &config.Source{APIVersion: "66.0", StallTimeout: time.Minute, MaxAPIUsagePercent: 70}
	client := New(cfg, &fixedSessions{url: server.URL}, logs.Logger{})
	t.Cleanup(client.Close)
	return client, asked
}

var nameQuery = Query{Object: "Account", Fields: []*Field{{Name: "Name", Type: "string"}}}

func TestTheNextPageIsAskedForBeforeThisOneIsDelivered(t *testing.T) {
	client, asked := twoPages(t)
	var names []string
	_, err := client.Query(t.Context(), nameQuery, nil, Receiver{Rows: func(batch *rows.Batch) error {
		select {
		case <-asked:
		case <-time.After(time.Minute):
			return errors.New("the second page was not asked for")
		}
		names = append(names, string(batch.Text(batch.Row(0)[0])))
		return nil
	}})
	require.NoError(t, err)
	require.Equal(t, []string{"first", "second"}, names)
}

func TestAPageThatWasAskedForEarlyIsNotDeliveredAfterAFailure(t *testing.T) {
	client, asked := twoPages(t)
	full := errors.New("the disk is full")
	batches := 0
	_, err := client.Query(t.Context(), nameQuery, nil, Receiver{Rows: func(*rows.Batch) error {
		<-asked
		batches++
		return full
	}})
	require.ErrorIs(t, err, full)
	require.Equal(t, 1, batches)
}

func TestNoPageIsAskedForEarlyWhereTheReceiverMakesCallsOfItsOwn(t *testing.T) {
	client, asked := twoPages(t)
	pages := 0
	_, err := client.Query(t.Context(), nameQuery, nil, Receiver{
		PageCalls: true,
		Rows:      func(*rows.Batch) error { return nil },
		Page: func() error {
			if pages++; pages > 1 {
				return nil
			}
			_, _, err := collect(t, answering(t, http.StatusOK, []byte(`{"totalSize":0,"done":true,"records":[]}`)), "Name")
			select {
			case <-asked:
				return errors.New("the second page was asked for early")
			default:
				return err
			}
		},
	})
	require.NoError(t, err)
	require.Equal(t, 2, pages)
}
