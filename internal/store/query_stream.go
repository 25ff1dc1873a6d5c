package store

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
)

// The driver holds any result whole in memory, and rounds the numbers within
// JSON. So DuckDB copies a result into a pipe instead, a row to a line. The
// pipe makes it wait for a slow reader, and nothing of the result is on disk.

const streamOptions = "FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '', NEW_LINE '\\n', USE_TMP_FILE false"

// stream runs a query whose columns are compact JSON, which holds no tab or line
// break. It calls begin before the first row, or once it knows that there is none.
func (s *session) stream(query string, begin func() error, row func([]json.RawMessage) error) {
	if s.err != nil {
		return
	}
	lines, pipe, err := os.Pipe()
	if err != nil {
		s.err = err
		return
	}
	defer func() { _ = lines.Close() }()
	ctx, stop := context.WithCancel(s.ctx)
	copier := &session{file: s.file, ctx: ctx}
	var running sync.WaitGroup
	running.Go(func() {
		copier.execf("COPY (%s) TO '/dev/fd/%d' (%s)", query, pipe.Fd(), streamOptions)
		// The caller may be stuck in a write, and the process may end there.
		copier.removeScratchDir()
		_ = pipe.Close()
	})
	running.Go(func() {
		// DuckDB cannot be interrupted while it waits for room in the pipe.
		<-ctx.Done()
		_, _ = io.Copy(io.Discard, lines)
	})
	begin = sync.OnceValue(begin)
	err = readRows(ctx, lines, func(values []json.RawMessage) error {
		if err := begin(); err != nil {
			return err
		}
		return row(values)
	})
	stop()
	running.Wait()
	s.err = cmp.Or(err, s.ctx.Err(), copier.err)
	if s.err == nil {
		s.err = begin()
	}
}

func readRows(ctx context.Context, from io.Reader, row func([]json.RawMessage) error) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	// A query that fails can leave half a line, which is no row.
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	var values []json.RawMessage
	for lines.Scan() {
		// From then on the pipe is being drained, and a line may have gaps.
		if err := ctx.Err(); err != nil {
			return err
		}
		values = values[:0]
		for value := range bytes.SplitSeq(lines.Bytes(), []byte("\t")) {
			if !bytes.HasPrefix(value, []byte(`"`)) && !json.Valid(value) { // NaN and Infinity
				value, _ = json.Marshal(string(value))
			}
			values = append(values, value)
		}
		if err := row(values); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read the result: %w", err)
	}
	return nil
}
