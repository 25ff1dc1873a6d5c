//go:build iceberg

package iceberg

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// before stands in front of a server, and passes on the requests that intercept does not answer.
func before(t *testing.T, server string, intercept func(http.ResponseWriter, *http.Request) bool) string {
	behind, err := url.Parse(server)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})
}

// stall returns once the client has given up.
func stall(r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func isCommit(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.Contains(r.URL.Path, "/tables/")
}

func connectTo(t *testing.T, catalog string) error {
	parsed, err := Parse("iceberg:" + catalog)
	require.NoError(t, err)
	connection, err := connect(t.Context(), parsed.(address))
	if err != nil {
		return err
	}
	return connection.close()
}

func TestTheTokenReachesTheCatalogAlone(t *testing.T) {
	t.Setenv(tokenVariable, "hunter2\n")
	sent := make(chan string, 2)
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Authorization")
		fmt.Fprint(w, `{"defaults":{},"overrides":{}}`)
	})
	require.NoError(t, connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Authorization")
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})))

	assert.Equal(t, "Bearer hunter2", <-sent)
	assert.Empty(t, <-sent)
}

func TestARefusalDoesNotRepeatTheToken(t *testing.T) {
	t.Setenv(tokenVariable, "hunter2")
	err := connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error":{"message":"%s has expired"}}`, r.Header.Get("Authorization")), http.StatusUnauthorized)
	}))

	require.ErrorContains(t, err, "has expired")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Equal(t, fault.Config, fault.KindOf(err))
}

func TestRequestsAreSignedForAnAWSService(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_REGION", "eu-west-1")
	assert.NoError(t, connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.Header.Get("Authorization"), "/eu-west-1/glue/aws4_request")
		assert.Equal(t, "/iceberg/v1/config?warehouse=123", r.URL.String())
		fmt.Fprint(w, `{}`)
	})+"/iceberg/?warehouse=123&sigv4=glue"))
}

func TestAServerThatIsNoCatalogPointsToTheURL(t *testing.T) {
	assert.ErrorContains(t, connectTo(t, serve(t, http.NotFound)), "without /v1")
}

func TestABusyCatalogIsAskedAgain(t *testing.T) {
	var calls atomic.Int32
	require.NoError(t, connectTo(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, `{}`)
	})))
	assert.EqualValues(t, 2, calls.Load())
}

func TestASilentCatalogFails(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"before its answer": func(_ http.ResponseWriter, r *http.Request) { stall(r) },
		"within its answer": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, `{"defaults":`)
			_ = http.NewResponseController(w).Flush()
			stall(r)
		},
	} {
		err := connectTo(t, serve(t, handler)+"?timeout=200ms")
		assert.ErrorContains(t, err, "timeout", name)
		assert.Equal(t, fault.Transient, fault.KindOf(err), name)
	}
}

func (tr trial) withTables(count int) {
	for i := range count {
		tr.file.Upsert(publishtest.Plain(fmt.Sprint("table", i)), publishtest.Numbered(0, 1, "first")...)
	}
}

func TestAStallIsWaitedForOnceAndNotForEachTable(t *testing.T) {
	tr := newTrial(t)
	tr.withTables(2 * parallelTables)
	var stalled atomic.Int32
	catalog := before(t, tr.server.URL, func(_ http.ResponseWriter, r *http.Request) bool {
		if isCommit(r) {
			stalled.Add(1)
			stall(r)
		}
		return isCommit(r)
	})
	_, err := tr.run(tr.at(catalog, "timeout=3s"), publish.Options{})

	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Positive(t, stalled.Load())
	assert.LessOrEqual(t, int(stalled.Load()), parallelTables)
	tr.publish("")
}

func TestSilentStorageFailsAndLeavesTheLastPublish(t *testing.T) {
	tr := trial{harness: newHarness(t), file: publishtest.NewFile(t)}
	tr.withHistory()
	wanted := tr.Read("account")
	tr.file.Upsert(account, publishtest.Numbered(0, 20, "third")...)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	t.Setenv("AWS_ENDPOINT_URL", before(t, tr.server.S3Endpoint, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut {
			stall(r)
		}
		return r.Method == http.MethodPut
	}))
	_, err := tr.run(tr.at(tr.server.URL, "timeout=2s"), publish.Options{})

	require.ErrorContains(t, err, "upload a data file")
	assert.ErrorContains(t, err, "AWS_ENDPOINT_URL")
	assert.Equal(t, wanted, tr.Read("account"))
}

func TestACommitThatAnotherWriterBeatsFails(t *testing.T) {
	tr := newTrial(t)
	tr.withHistory()
	tr.file.Upsert(account, publishtest.Numbered(0, 1, "third")...)
	catalog := before(t, tr.server.URL, func(_ http.ResponseWriter, r *http.Request) bool {
		if isCommit(r) {
			tr.python("append", "account")
		}
		return false
	})
	_, err := tr.run(tr.at(catalog, ""), publish.Options{})

	require.ErrorContains(t, err, "another writer changed the table")
	assert.Equal(t, publish.Replaced, tr.publish("").Result)
}
