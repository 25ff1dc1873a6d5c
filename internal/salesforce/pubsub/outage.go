package pubsub

import (
	"sync"

	"source-salesforce/internal/logs"
)

// outage logs an interruption once, however many subscriptions it hits and
// however often they retry.
type outage struct {
	log logs.Logger

	mu   sync.Mutex
	down map[*subscription]bool
}

func (o *outage) begin(s *subscription, cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.down) == 0 {
		o.down = map[*subscription]bool{}
		o.log.Warnf("The change events of %s are interrupted: %v. Reconnecting until they are back.", s.object, cause)
	}
	o.down[s] = true
}

// end takes s out of the outage, because it has recovered or has stopped.
func (o *outage) end(s *subscription, recovered bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if recovered && len(o.down) == 1 && o.down[s] {
		o.log.Infof("Change events are connected again.")
	}
	delete(o.down, s)
}
