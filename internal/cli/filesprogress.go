package cli

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"source-salesforce/internal/files"
)

// filesLineEvery is how often a plain line tells of downloads that go on.
const filesLineEvery = 10 * time.Second

// filesProgress shows downloads as they go: as a bar where the rows had theirs, and as lines elsewhere.
type filesProgress struct {
	*console
	bar   *mpb.Bar
	bytes atomic.Int64
	// toldAt is zero between passes.
	toldAt time.Time
}

func (p *filesProgress) watch(step files.Progress) {
	p.bytes.Store(step.DownloadedBytes)
	p.mu.Lock()
	display, onTerminal := p.aboveBars.(*mpb.Progress)
	p.mu.Unlock()
	switch {
	case step.Ended:
		p.toldAt = time.Time{}
		if p.bar != nil {
			p.bar.Abort(true)
			p.bar = nil
		}
	case onTerminal:
		p.draw(display, step)
	case step.Waiting == 0:
	case p.toldAt.IsZero():
		p.toldAt = time.Now()
		p.log().Infof("Files: %s to do", count(step.Waiting))
	case time.Since(p.toldAt) >= filesLineEvery:
		p.toldAt = time.Now()
		p.log().Infof("%s", step.Lines()[0])
	}
}

func (p *filesProgress) draw(display *mpb.Progress, step files.Progress) {
	if p.bar == nil && step.Waiting > 0 {
		label := func(s decor.Statistics) string {
			return fmt.Sprintf("%s of %s, %s", count(s.Current), count(s.Total), humanize.Bytes(uint64(p.bytes.Load())))
		}
		// There is no bar once the terminal has closed, and the run goes on without.
		p.bar, _ = display.Add(0, mpb.BarStyle().Build(), mpb.PrependDecorators(decor.Name("Files ")), mpb.AppendDecorators(decor.Any(label)))
	}
	if p.bar != nil {
		p.bar.SetTotal(step.Done+step.Waiting, false)
		p.bar.SetCurrent(step.Done)
	}
}
