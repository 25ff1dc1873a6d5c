// Package cancellable lets Ctrl-C end a command that waits, for standard input or for time to pass.
package cancellable

import (
	"context"
	"io"
)

// Reader gives up a read of in when ctx ends. A read of standard input cannot
// be interrupted, so that one is left behind, along with its buffer.
func Reader(ctx context.Context, in io.Reader) io.Reader { return reader{ctx, in} }

type reader struct {
	ctx context.Context
	in  io.Reader
}

func (r reader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.in.Read(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-r.ctx.Done():
		return 0, context.Cause(r.ctx)
	}
}
