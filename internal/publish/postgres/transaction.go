package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// transaction runs statements under a watchdog, and explains their errors.
type transaction struct {
	ctx      context.Context
	server   *server
	conn     *pgx.Conn
	watchdog *watchdog
}

// settings make values read and print the same on every server, and let the
// server notice a publisher whose machine has gone. They end with the transaction.
var settings = []string{
	"DateStyle = ISO", "TimeZone = 'UTC'", "extra_float_digits = 3", "quote_all_identifiers = off",
	"idle_in_transaction_session_timeout = 0", "tcp_keepalives_idle = 60", "tcp_keepalives_interval = 10", "jit = off",
}

func (s *server) begin(ctx context.Context, mode access) (*transaction, error) {
	conn, err := s.take(ctx)
	if err != nil {
		return nil, err
	}
	tx := &transaction{server: s, conn: conn}
	tx.ctx, tx.watchdog = startWatchdog(ctx, s)
	opening := fmt.Sprintf("BEGIN ISOLATION LEVEL READ COMMITTED %s; SET LOCAL %s; SET LOCAL lock_timeout = %d; SELECT pg_backend_pid()",
		mode, strings.Join(settings, "; SET LOCAL "), s.patience().Milliseconds())
	err = tx.await(func() error {
		results, err := conn.PgConn().Exec(tx.ctx, opening).ReadAll()
		if err != nil {
			return err
		}
		pid, err := strconv.ParseInt(string(results[len(results)-1].Rows[0][0]), 10, 32)
		tx.watchdog.backend.Store(pid)
		return err
	})
	if err != nil {
		tx.end()
		return nil, err
	}
	return tx, nil
}

// end rolls back whatever has not been committed.
func (tx *transaction) end() {
	tx.watchdog.stop()
	tx.server.giveBack(tx.conn)
}

// await runs one exchange with the server.
func (tx *transaction) await(exchange func() error) error {
	tx.watchdog.arm()
	defer tx.watchdog.disarm()
	err := exchange()
	switch cause := context.Cause(tx.ctx); {
	case err == nil:
		return nil
	case errors.Is(cause, errStalled):
		return tx.server.giveUp(cause)
	case cause != nil:
		return cause
	}
	return explain(err, tx.conn.IsClosed())
}

// exec sends the statements in one round trip.
func (tx *transaction) exec(statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return tx.await(func() error { return tx.conn.PgConn().Exec(tx.ctx, strings.Join(statements, ";\n")).Close() })
}

// each scans every row of the query into the targets, and calls found after each.
func (tx *transaction) each(query string, args, targets []any, found func()) error {
	return tx.await(func() error {
		result, _ := tx.conn.Query(tx.ctx, query, args...) // the rows carry the error
		_, err := pgx.ForEachRow(result, targets, func() error {
			tx.watchdog.arm()
			found()
			return nil
		})
		return err
	})
}

func (tx *transaction) one(query string, targets ...any) error {
	return tx.each(query, nil, targets, func() {})
}

// copyIn feeds COPY FROM STDIN with what produce writes.
func (tx *transaction) copyIn(statement string, produce func(context.Context, io.Writer) error) error {
	reader, writer := io.Pipe()
	ctx, cancel := context.WithCancel(tx.ctx)
	var producer errgroup.Group
	producer.Go(func() error {
		err := produce(ctx, writer)
		_ = writer.CloseWithError(err)
		return err
	})
	err := tx.await(func() error {
		_, err := tx.conn.PgConn().CopyFrom(tx.ctx, pausingReader{reader, tx.watchdog}, statement)
		return err
	})
	cancel()
	_ = reader.Close()
	// The producer's error is the cause, unless it only says that the COPY had ended.
	produced := producer.Wait()
	if produced != nil && !errors.Is(produced, context.Canceled) && !errors.Is(produced, io.ErrClosedPipe) && tx.ctx.Err() == nil {
		return produced
	}
	return err
}

// copyOut has consume read the output of COPY TO STDOUT.
func (tx *transaction) copyOut(statement string, consume func(context.Context, io.Reader) error) error {
	reader, writer := io.Pipe()
	var consumer errgroup.Group
	consumer.Go(func() error {
		defer func() { _ = reader.Close() }()
		return consume(tx.ctx, reader)
	})
	// The server sends each row by itself.
	buffered := bufio.NewWriterSize(pausingWriter{writer, tx.watchdog}, 64<<10)
	var consumerLeft bool
	err := tx.await(func() error {
		_, err := tx.conn.PgConn().CopyTo(tx.ctx, buffered, statement)
		if err == nil {
			err = buffered.Flush()
		}
		consumerLeft = errors.Is(err, io.ErrClosedPipe)
		return err
	})
	_ = writer.CloseWithError(err)
	if consumed := consumer.Wait(); consumed != nil && (err == nil || consumerLeft) {
		return consumed
	}
	return err
}
