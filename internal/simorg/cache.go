package simorg

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// pageCache keeps a workload's pages as they go on the wire.
type pageCache struct {
	mu    sync.Mutex
	pages map[pageKey][]byte
	bytes int64
}

type pageKey struct {
	page   string
	zipped bool
}

func (p *pageCache) body(r reply, zipped bool, capacity int64) []byte {
	key := pageKey{r.cacheKey, zipped}
	p.mu.Lock()
	body, ok := p.pages[key]
	p.mu.Unlock()
	if ok {
		return body
	}
	if body = r.body(); zipped {
		body = compress(body)
	}
	if r.cacheKey != "" {
		p.keep(key, bytes.Clone(body), capacity)
	}
	return body
}

func (p *pageCache) keep(key pageKey, body []byte, capacity int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pages == nil {
		p.pages = map[pageKey][]byte{}
	}
	if p.pages[key] == nil && p.bytes+int64(len(body)) <= capacity {
		p.pages[key] = body
		p.bytes += int64(len(body))
	}
}

// CachedBytes is the size of the workload pages rendered so far. It stays the
// same over a run that was served wholly from memory.
func (o *Org) CachedBytes() int64 {
	o.cache.mu.Lock()
	defer o.cache.mu.Unlock()
	return o.cache.bytes
}

var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(body []byte) []byte {
	var out bytes.Buffer
	w, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&out)
	_, _ = w.Write(body) // a bytes.Buffer never fails
	_ = w.Close()
	return out.Bytes()
}
