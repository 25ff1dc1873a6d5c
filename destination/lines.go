package destination

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"source-salesforce/internal/cancellable"
)

// MaxLineBytes is the longest line of input that Write accepts, without its line
// ending. DuckDB holds several copies of a row while it parses, merges and
// compresses it, and this keeps a write of many such lines within 512 MB.
const MaxLineBytes = 16 << 20

const readBufferBytes = 1 << 20

var errLineTooLong = &limitError{fmt.Sprintf("it is longer than %d MB", MaxLineBytes>>20)}

// limitError says that a line may be valid, but is too large to take.
type limitError struct{ reason string }

func (e *limitError) Error() string { return e.reason }

// lineReader splits the input. Unlike bufio.Scanner, it looks at each byte of a long line once.
type lineReader struct {
	buffered *bufio.Reader
	// long holds a line that does not fit the buffer. It is made once, at its full size.
	long []byte
}

func newLineReader(ctx context.Context, in io.Reader) *lineReader {
	widenPipe(in)
	return &lineReader{buffered: bufio.NewReaderSize(cancellable.Reader(ctx, in), readBufferBytes)}
}

// next returns a line, which is valid until the next call. The last comes with
// io.EOF. A line that is too long is refused without reading the rest of it.
func (r *lineReader) next() ([]byte, error) {
	part, err := r.buffered.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, err
	}
	const longest = MaxLineBytes + len("\r\n")
	if r.long == nil {
		r.long = make([]byte, 0, longest)
	}
	line := append(r.long, part...)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = r.buffered.ReadSlice('\n')
		if len(line)+len(part) > longest {
			return nil, errLineTooLong
		}
		line = append(line, part...)
	}
	if len(bytes.TrimRight(line, "\r\n")) > MaxLineBytes {
		return nil, errLineTooLong
	}
	return line, err
}
