// Package idleconn gives up on a connection to a target that has fallen silent.
package idleconn

import (
	"context"
	"net"
	"time"
)

// Dialer returns a DialContext whose connections fail when they stall for the timeout.
func Dialer(timeout time.Duration) func(context.Context, string, string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: timeout}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{Conn: conn, timeout: timeout}, nil
	}
}

// watchedConn fails once no byte has moved either way for the timeout. A slow
// transfer goes on for as long as it needs.
type watchedConn struct {
	net.Conn
	timeout time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// Write sends a large buffer in pieces, so that each has the whole timeout.
func (c watchedConn) Write(p []byte) (int, error) {
	const piece = 64 << 10
	written := 0
	for written < len(p) {
		if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(p[written:min(len(p), written+piece)])
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
