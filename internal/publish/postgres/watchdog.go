package postgres

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"source-salesforce/internal/cancellable"
	"source-salesforce/internal/fault"
)

// longestStatement bounds the silence of a server that claims to be working.
const longestStatement = time.Hour

var errStalled = errors.New("PostgreSQL stopped answering")

// watchdog ends a transaction whose server has stalled. A plain deadline cannot
// do that, as building a large table's key is silent for minutes. So after a
// silence it asks, on a new connection, whether the server is still at work.
type watchdog struct {
	server *server
	// backend is the id of the server's process for the transaction.
	backend atomic.Int64
	// silentSince is nil while the server is not being waited for.
	silentSince atomic.Pointer[time.Time]

	cancel  context.CancelCauseFunc
	running sync.WaitGroup
}

// startWatchdog returns a context that a stall cancels.
func startWatchdog(ctx context.Context, s *server) (context.Context, *watchdog) {
	w := &watchdog{server: s}
	ctx, w.cancel = context.WithCancelCause(ctx)
	w.running.Go(func() { w.watch(ctx) })
	return ctx, w
}

func (w *watchdog) stop() {
	w.cancel(nil)
	w.running.Wait()
}

func (w *watchdog) arm()    { w.silentSince.Store(new(time.Now())) }
func (w *watchdog) disarm() { w.silentSince.Store(nil) }

func (w *watchdog) watch(ctx context.Context) {
	patience := w.server.patience()
	for cancellable.Sleep(ctx, patience/3) == nil {
		since := w.silentSince.Load()
		if since == nil || time.Since(*since) < patience {
			continue
		}
		if time.Since(*since) < longestStatement && w.backendIsBusy(ctx) {
			continue
		}
		// The statement may have ended just now, with its answer still on the way.
		if cancellable.Sleep(ctx, patience/3) == nil && w.silentSince.Load() == since {
			w.cancel(fault.Transientf("%w for %s", errStalled, time.Since(*since).Round(time.Second)).
				Fix("Check the server and the network, and publish again."))
		}
	}
}

func (w *watchdog) backendIsBusy(ctx context.Context) (busy bool) {
	ctx, cancel := context.WithTimeout(ctx, w.server.patience())
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, w.server.config)
	if err == nil {
		defer hangUp(conn)
		const query = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1 AND wait_event_type IS DISTINCT FROM 'Client')"
		err = conn.QueryRow(ctx, query, w.backend.Load()).Scan(&busy)
	}
	// A server that refuses, as for too many connections, is alive and gets the benefit of the doubt.
	_, refused := errors.AsType[*pgconn.PgError](err)
	return busy || refused
}

// pausingReader and pausingWriter keep the time that DuckDB takes from counting against the server.
type (
	pausingReader struct {
		source   io.Reader
		watchdog *watchdog
	}
	pausingWriter struct {
		sink     io.Writer
		watchdog *watchdog
	}
)

func (r pausingReader) Read(p []byte) (int, error) {
	r.watchdog.disarm()
	defer r.watchdog.arm()
	return r.source.Read(p)
}

func (w pausingWriter) Write(p []byte) (int, error) {
	w.watchdog.disarm()
	defer w.watchdog.arm()
	return w.sink.Write(p)
}
