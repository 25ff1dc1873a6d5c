package postgres

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// server lends connections to one database.
type server struct {
	config *pgx.ConnConfig

	mu   sync.Mutex
	idle []*pgx.Conn
	// lost is why the server was given up, so that hundreds of tables do not each wait for it.
	lost error
}

func (s *server) patience() time.Duration { return s.config.ConnectTimeout }

func (s *server) take(ctx context.Context) (*pgx.Conn, error) {
	if conn, err := s.takeIdle(); conn != nil || err != nil {
		return conn, err
	}
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, s.giveUp(explainConnect(err))
	}
	return conn, nil
}

func (s *server) takeIdle() (*pgx.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost != nil || len(s.idle) == 0 {
		return nil, s.lost
	}
	conn := s.idle[0]
	s.idle = s.idle[1:]
	return conn, nil
}

func (s *server) giveUp(why error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost == nil {
		s.lost = why
	}
	return s.lost
}

// giveBack closes a connection that is still in a transaction, which rolls that back.
func (s *server) giveBack(conn *pgx.Conn) {
	const outsideTransaction = 'I'
	if conn.IsClosed() || conn.PgConn().TxStatus() != outsideTransaction {
		hangUp(conn)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, conn)
}

func (s *server) close() {
	for _, conn := range s.idle {
		hangUp(conn)
	}
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed even if the goodbye is not sent
}

// access is whether a transaction may write, in the words of BEGIN.
type access string

const (
	readOnly  access = "READ ONLY"
	readWrite access = "READ WRITE"
)

// transact commits what work does, unless it fails.
func (s *server) transact(ctx context.Context, mode access, work func(*transaction) error) error {
	tx, err := s.begin(ctx, mode)
	if err != nil {
		return err
	}
	defer tx.end()
	if err := work(tx); err != nil {
		if !errors.Is(err, errStalled) {
			_ = tx.exec("ROLLBACK") // this saves a connection; if it fails, end closes that
		}
		return err
	}
	return tx.exec("COMMIT")
}
