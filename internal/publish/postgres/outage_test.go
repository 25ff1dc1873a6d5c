package postgres

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
)

// proxy stands between the publisher and the server. Once one connection has
// carried limit bytes, the proxy passes nothing more on it, and leaves it open.
type proxy struct {
	limit int64
	// thenAll makes every later connection silent from its start.
	thenAll bool
	stalled atomic.Bool
	later   atomic.Int64
}

func (p *proxy) start(h *harness) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(h.t, err)
	h.url = strings.Replace(h.db.URL, h.db.Address, listener.Addr().String(), 1) + "?connect_timeout=2"
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(h, client) })
		}
	})
	h.t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
}

func (p *proxy) serve(h *harness, client net.Conn) {
	defer func() { _ = client.Close() }()
	if p.stalled.Load() && p.thenAll {
		p.later.Add(1)
		<-h.t.Context().Done()
		return
	}
	server, err := net.Dial("tcp", h.db.Address)
	if !assert.NoError(h.t, err) {
		return
	}
	var directions sync.WaitGroup
	for to, from := range map[net.Conn]net.Conn{server: client, client: server} {
		directions.Go(func() {
			if _, err := io.CopyN(to, from, p.limit); err == nil {
				p.stalled.Store(true)
				<-h.t.Context().Done()
			}
			_ = errors.Join(client.Close(), server.Close())
		})
	}
	directions.Wait()
}

func TestAStalledServerIsGivenUp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ thenAll, check bool }{
		"one connection, while writing": {},
		"one connection, while reading": {check: true},
		"every connection":              {thenAll: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHarness(t)
			h.file.Upsert(account, numbered(0, 3000, "first")...)
			if c.check {
				h.publish()
			}
			p := &proxy{limit: 100_000, thenAll: c.thenAll}
			p.start(h)
			_, err := h.run(publish.Options{Check: c.check})
			require.True(t, p.stalled.Load())
			require.ErrorIs(t, err, errStalled)
			assert.Equal(t, fault.Transient, fault.KindOf(err))
		})
	}
}

func TestTablesDoNotEachWaitForALostServer(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	const tables = 8
	for i := range tables {
		h.file.Upsert(publishtest.Plain(fmt.Sprint("table", i)), numbered(0, 300, "first")...)
	}
	p := &proxy{limit: 15_000, thenAll: true}
	p.start(h)
	reports, err := h.run(publish.Options{})
	require.Error(t, err)
	assert.Equal(t, publish.Failed, reports["table7"].Result)
	// Each table in flight asks once after its backend, and tries once to cancel it.
	assert.LessOrEqual(t, p.later.Load(), int64(2*parallelTables))
	assert.True(t, p.stalled.Load())
}

func TestASlowStatementIsNoStall(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(account, row(0))
	h.publish()
	h.sql(`CREATE TABLE slept (); CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(4); INSERT INTO slept DEFAULT VALUES; RETURN NULL; END';
		CREATE TRIGGER slow AFTER INSERT ON salesforce.account EXECUTE FUNCTION slow()`)
	h.file.Upsert(account, row(1))
	h.url += "?connect_timeout=2"
	h.publish()
	assert.Equal(t, "1", h.sql("SELECT count(*) FROM slept"))
}

func TestARefusedLoginNamesTheRemedyAndNotThePassword(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.file.Upsert(account, row(0))
	for url, remedy := range map[string]string{
		strings.Replace(h.db.URL, "admin", "admin:hunter2", 1): "PGPASSWORD",
		h.db.URL + "_absent":  "Create the database",
		h.db.URL + "?shema=x": "Check the URL's parameters",
	} {
		h.url = url
		_, err := h.run(publish.Options{})
		require.ErrorContains(t, err, remedy)
		assert.Equal(t, fault.Config, fault.KindOf(err))
		assert.NotContains(t, err.Error()+h.log, "hunter2")
	}
}
