package salesforce

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	inflatedChunkBytes = 64 << 10
	// chunksAhead is two batches' worth, so that neither side waits for the other at each one.
	chunksAhead = 8
)

type inflatedChunk = [inflatedChunkBytes]byte

var inflatedChunks = sync.Pool{New: func() any { return new(inflatedChunk) }}

// inflater is kept from one reply for the next, as a query has thousands of pages.
type inflater struct {
	gzip.Reader
	compressed *bufio.Reader
}

var inflaters = sync.Pool{New: func() any { return &inflater{compressed: bufio.NewReaderSize(nil, inflatedChunkBytes)} }}

// inflatedBody inflates ahead of its reader, on another core: inflating takes
// as long as everything else that is done to a row.
type inflatedBody struct {
	source *watchedBody
	// ready is closed when the inflater has ended, for the reason in err.
	ready chan []byte
	err   error
	// chunk is being read, and unread is the rest of it.
	chunk, unread []byte
}

func inflate(source *watchedBody) io.ReadCloser {
	b := &inflatedBody{source: source, ready: make(chan []byte, chunksAhead)}
	go func() {
		defer close(b.ready)
		b.err = b.fill()
		// An empty reply may claim to be compressed, and gives io.EOF.
		if !errors.Is(b.err, io.EOF) && !isRetryable(b.err) {
			b.err = retryf("the compressed reply is damaged: %w", b.err)
		}
	}()
	return b
}

func (b *inflatedBody) fill() error {
	stream := inflaters.Get().(*inflater)
	defer inflaters.Put(stream)
	stream.compressed.Reset(b.source)
	err := stream.Reset(stream.compressed)
	for err == nil {
		chunk := inflatedChunks.Get().(*inflatedChunk)
		size := 0
		// Not io.ReadFull: it reports a clean end and a cut stream alike.
		for size < len(chunk) && err == nil {
			var n int
			n, err = stream.Read(chunk[size:])
			size += n
		}
		b.ready <- chunk[:size]
	}
	return err
}

func (b *inflatedBody) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.chunk != nil {
			inflatedChunks.Put((*inflatedChunk)(b.chunk[:inflatedChunkBytes]))
		}
		var open bool
		b.chunk, open = <-b.ready
		if !open {
			return 0, b.err
		}
		b.unread = b.chunk
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// Close cuts the download off, and waits for the inflater.
func (b *inflatedBody) Close() error {
	b.source.cancel()
	for range b.ready {
	}
	return b.source.Close()
}
