package follow

import (
	"context"
	"time"

	"source-salesforce/internal/local"
)

// Monitor is told how a follower is getting on. Heard is called from many goroutines.
type Monitor interface {
	// Alive is called at least once in each poll interval, unless work takes longer.
	Alive()
	// Polled follows each poll that does not end the follower.
	Polled(ctx context.Context, report *local.Report, err error)
	// Heard tells of a change event before it enters the inbox, Taken that an
	// object's events have left the inbox, and Written that they are in the file.
	Heard(object string, committed time.Time)
	Taken(object string)
	Written(object string)
}

type noMonitor struct{}

func (noMonitor) Alive()                                       {}
func (noMonitor) Polled(context.Context, *local.Report, error) {}
func (noMonitor) Heard(string, time.Time)                      {}
func (noMonitor) Taken(string)                                 {}
func (noMonitor) Written(string)                               {}
