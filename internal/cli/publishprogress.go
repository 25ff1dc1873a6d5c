package cli

import (
	"sync"

	"github.com/vbauerster/mpb/v8"

	"source-salesforce/internal/publish"
)

// publishProgress shows each table's rows as they go: as bars on a terminal, and as lines elsewhere.
type publishProgress struct {
	bars

	turn sync.Mutex
	// shown and told are keyed by table, since targets are worked on one at a time.
	shown map[string]*mpb.Bar
	// told holds the rows of each table's last line.
	told map[string]int64
}

func (c *console) showPublishProgress() *publishProgress {
	return &publishProgress{bars: c.showBars(), shown: map[string]*mpb.Bar{}, told: map[string]int64{}}
}

func (p *publishProgress) watch(step publish.Progress) {
	p.turn.Lock()
	defer p.turn.Unlock()
	switch {
	case p.display != nil:
		p.draw(step)
	case step.Ended:
		delete(p.told, step.Table)
	case step.Done-p.told[step.Table] >= rowsPerLine:
		p.told[step.Table] = step.Done
		p.log().Infof("%s: %s: %s of %s rows", step.Target, step.Table, count(step.Done), count(step.Total))
	}
}

func (p *publishProgress) draw(step publish.Progress) {
	bar, started := p.shown[step.Table]
	if !started {
		bar = p.add(step.Table)
		p.shown[step.Table] = bar
	}
	switch {
	case bar == nil:
	case step.Ended:
		bar.Abort(true)
		delete(p.shown, step.Table)
	default:
		bar.SetTotal(step.Total, false)
		bar.SetCurrent(step.Done)
	}
}
