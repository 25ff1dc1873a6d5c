package salesforce

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"source-salesforce/internal/rows"
)

// inflatedBody inflates one batch ahead of its reader, on another core:
// inflating takes as long as everything else that is done to a row.
type inflatedBody struct {
	*io.PipeReader
	source   *watchedBody
	inflater sync.WaitGroup
}

func inflate(source *watchedBody) io.ReadCloser {
	reader, writer := io.Pipe()
	body := &inflatedBody{PipeReader: reader, source: source}
	body.inflater.Go(func() {
		ahead := bufio.NewWriterSize(writer, rows.BatchBytes)
		stream, err := gzip.NewReader(bufio.NewReaderSize(source, 64<<10))
		if err == nil {
			_, err = ahead.ReadFrom(stream)
		}
		// An empty reply may claim to be compressed, and gives io.EOF.
		if err != nil && !errors.Is(err, io.EOF) && !isRetryable(err) {
			err = retryf("the compressed reply is damaged: %w", err)
		}
		_ = ahead.Flush() // fails only once the reader has gone
		writer.CloseWithError(err)
	})
	return body
}

func (b *inflatedBody) Close() error {
	_ = b.PipeReader.Close() // never fails
	b.source.cancel()
	b.inflater.Wait()
	return b.source.Close()
}
