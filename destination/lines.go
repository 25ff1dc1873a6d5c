package destination

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"source-salesforce/internal/rows"
)

var errLineTooLong = fmt.Errorf("it is longer than %d MB", rows.MaxRowBytes>>20)

// lineReader splits the input. Unlike bufio.Scanner, it looks at each byte of a huge line once.
type lineReader struct{ buffered *bufio.Reader }

func newLineReader(ctx context.Context, in io.Reader) lineReader {
	return lineReader{bufio.NewReaderSize(cancellable{ctx, in}, 1<<20)}
}

// next returns a line, which is valid until the next call. The last comes with io.EOF.
func (r lineReader) next() ([]byte, error) {
	var long []byte
	for {
		part, err := r.buffered.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if !more && long == nil {
			return part, err
		}
		if long = append(long, part...); len(long) > rows.MaxRowBytes {
			return nil, errLineTooLong
		}
		if !more {
			return long, err
		}
	}
}

// cancellable gives up a read when its context ends. A read of standard input
// cannot be interrupted, so that one is left behind, along with its buffer.
type cancellable struct {
	ctx context.Context
	in  io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = c.in.Read(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-c.ctx.Done():
		return 0, context.Cause(c.ctx)
	}
}
