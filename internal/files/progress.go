package files

import (
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
)

// Progress is what a run has done with files so far.
type Progress struct {
	// Downloaded counts the files that came from the org and were stored.
	Downloaded      int64 `json:"downloaded"`
	DownloadedBytes int64 `json:"downloaded_bytes"`
	Removed         int64 `json:"removed"`
	// Done counts the files that were due and have been dealt with in any way, and Waiting the others.
	Done    int64 `json:"-"`
	Waiting int64 `json:"waiting"`
	// Ended is set in the last report of a pass.
	Ended bool `json:"-"`
}

// Lines implements local.Section.
func (p Progress) Lines() []string {
	line := fmt.Sprintf("Files: %s downloaded (%s)", humanize.Comma(p.Downloaded), size(p.DownloadedBytes))
	if p.Removed > 0 {
		line += fmt.Sprintf(", %s removed", humanize.Comma(p.Removed))
	}
	if p.Waiting > 0 {
		line += fmt.Sprintf(", %s still to do", humanize.Comma(p.Waiting))
	}
	return []string{line}
}

func (p Progress) since(before Progress) Progress {
	p.Downloaded -= before.Downloaded
	p.DownloadedBytes -= before.DownloadedBytes
	p.Removed -= before.Removed
	p.Done -= before.Done
	return p
}

// meter is written by a pass, and read by a follower's polls.
type meter struct {
	// watch may be nil.
	watch func(Progress)

	mu       sync.Mutex
	progress Progress
}

func (m *meter) update(change func(*Progress)) {
	m.mu.Lock()
	m.progress.Ended = false
	change(&m.progress)
	now := m.progress
	m.mu.Unlock()
	if m.watch != nil {
		m.watch(now)
	}
}

func (m *meter) count(o *outcome) {
	m.update(func(p *Progress) {
		p.Done++
		p.Waiting = max(p.Waiting-1, 0)
		if o.status == stored && o.downloaded {
			p.Downloaded++
			p.DownloadedBytes += o.content.bytes
		}
	})
}

func (m *meter) end() { m.update(func(p *Progress) { p.Ended = true }) }

func (m *meter) read() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.progress
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// files spells a number of files.
func files(count int64) string {
	if count == 1 {
		return "1 file"
	}
	return humanize.Comma(count) + " files"
}
