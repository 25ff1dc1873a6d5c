package cli

import (
	"io"
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// bars draws progress bars below the console's log lines.
type bars struct {
	*console
	// display is nil when standard error is no terminal, and with --quiet.
	display *mpb.Progress
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (c *console) showBars() bars {
	b := bars{console: c}
	if isTerminal(c.errOut) && !c.quiet {
		b.display = mpb.New(mpb.WithOutput(c.errOut), mpb.WithWidth(30))
		c.printAbove(b.display)
	}
	return b
}

func (c *console) printAbove(display io.Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.aboveBars = display
}

// add returns a bar that counts rows. It returns nil once the terminal has closed, and the run goes on without.
func (b bars) add(name string) *mpb.Bar {
	bar, _ := b.display.Add(0, mpb.BarStyle().Build(),
		mpb.PrependDecorators(decor.Name(printable(name), decor.WCSyncSpaceR)),
		mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string { return count(s.Current) + " rows" }, decor.WCSyncSpace)))
	return bar
}

func (b bars) close() {
	if b.display != nil {
		b.display.Wait()
		b.printAbove(nil)
	}
}
