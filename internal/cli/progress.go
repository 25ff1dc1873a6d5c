package cli

import (
	"context"
	"errors"
	"sync"

	"github.com/vbauerster/mpb/v8"

	"source-salesforce/internal/engine"
)

// progress shows each object's rows as they come: as bars on a terminal, and as lines elsewhere.
type progress struct {
	bars

	turn  sync.Mutex
	shown map[*engine.Stream]*mpb.Bar
	// told holds the rows of each stream's last line.
	told map[*engine.Stream]int64
}

// rowsPerLine is how often a plain line tells of a long read.
const rowsPerLine = 100_000

func (c *console) showProgress() *progress {
	return &progress{bars: c.showBars(), shown: map[*engine.Stream]*mpb.Bar{}, told: map[*engine.Stream]int64{}}
}

func (p *progress) watch(stream *engine.Stream, event engine.Event) {
	p.turn.Lock()
	defer p.turn.Unlock()
	done := stream.Rows.Load() + stream.Checked.Load()
	expected := stream.Expected.Load()
	if event == engine.Ended {
		p.tellFailure(stream)
	}
	if p.display != nil {
		p.draw(stream, event, done, expected)
		return
	}
	switch {
	case event == engine.Advanced && done-p.told[stream] >= rowsPerLine:
		p.told[stream] = done
		p.log().Infof("%s: %s of %s rows read", stream.Name, count(done), count(max(expected, done)))
	case event == engine.Ended && stream.Err == nil && stream.Refusal == nil:
		p.log().Infof("%s: done, %s rows read", stream.Name, count(done))
	}
}

func (p *progress) draw(stream *engine.Stream, event engine.Event, done, expected int64) {
	if event != engine.Started && p.shown[stream] == nil {
		return
	}
	switch event {
	case engine.Started:
		p.shown[stream] = p.add(stream.Name)
	case engine.Estimated, engine.Advanced:
		p.shown[stream].SetTotal(max(expected, done), false)
		p.shown[stream].SetCurrent(done)
	case engine.Ended:
		p.shown[stream].Abort(true)
	}
}

// tellFailure says at once that an object has failed. The reason is printed when the command ends.
func (p *progress) tellFailure(stream *engine.Stream) {
	if stream.Err == nil || errors.Is(stream.Err, context.Canceled) {
		return
	}
	if p.noteFailure(stream.Name, stream.Err) {
		p.log().Infof("%s: failed; the reason follows at the end", stream.Name)
	}
}
