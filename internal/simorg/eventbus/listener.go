package eventbus

import (
	"net"
	"sync"
)

// listener remembers its open connections, so that a test can cut them.
type listener struct {
	net.Listener
	open sync.Map // of *connection
}

type connection struct {
	net.Conn
	owner *listener
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	tracked := &connection{Conn: conn, owner: l}
	l.open.Store(tracked, true)
	return tracked, nil
}

func (c *connection) Close() error {
	c.owner.open.Delete(c)
	return c.Conn.Close()
}

func (l *listener) cut() (count int) {
	for key := range l.open.Range {
		if conn, ok := key.(*connection); ok && conn.Close() == nil {
			count++
		}
	}
	return count
}
