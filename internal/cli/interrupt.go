package cli

import (
	"context"
	"io"
)

// eraseLine returns the cursor to the left edge of a terminal, and clears its line.
const eraseLine = "\r\x1b[K"

// withCleanInterrupt returns a context that ends with ctx, but only once the ^C
// that a terminal echoes is erased. What the command prints as it stops then
// starts at the edge, and progress bars are redrawn in their place.
func (c *console) withCleanInterrupt(ctx context.Context) (_ context.Context, release func()) {
	if !isTerminal(c.errOut) {
		return ctx, func() {}
	}
	cleaned, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_, _ = io.WriteString(c.errOut, eraseLine) // the terminal may have closed
		cancel(context.Cause(ctx))
	})
	return cleaned, func() {
		if !stop() {
			<-cleaned.Done()
		}
		cancel(nil)
	}
}
