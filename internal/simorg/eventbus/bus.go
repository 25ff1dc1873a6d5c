// Package eventbus is the simulated org's Pub/Sub API: a gRPC server on loopback
// that publishes the org's writes as change events. It shares only the generated
// stubs with the client, so that one misreading cannot pass on both sides.
package eventbus

import (
	"context"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"

	"source-salesforce/internal/pubsubpb"
	"source-salesforce/internal/simorg"
)

// Bus is a running server. Its methods are safe for concurrent use.
type Bus struct {
	org          *simorg.Org
	grpc         *grpc.Server
	listener     *listener
	stopWatching func()
	running      sync.WaitGroup
	// transacting lets one Transact run at a time.
	transacting sync.Mutex

	mu sync.Mutex
	// changed is closed and replaced whenever a stream should look again.
	changed chan struct{}
	topics  map[string]*topic
	schemas map[string]string
	// position is the newest replay id, and oldestValid the oldest accepted.
	position, oldestValid uint64
	commits               int64
	// held gathers the events of a transaction, and is nil outside one.
	held *[]event

	allowance, schemaFailures int
	keepalive, creditTimeout  time.Duration
	down                      bool
	counters                  Counters
}

// Start serves the org's Pub/Sub API in plaintext, with change data capture
// enabled for the objects.
func Start(org *simorg.Org, objects ...string) (*Bus, error) {
	socket, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot start the simulated Pub/Sub API: %w", err)
	}
	b := &Bus{
		org:           org,
		grpc:          grpc.NewServer(grpc.WaitForHandlers(true)),
		listener:      &listener{Listener: socket},
		changed:       make(chan struct{}),
		topics:        map[string]*topic{},
		schemas:       map[string]string{},
		allowance:     math.MaxInt,
		keepalive:     270 * time.Second,
		creditTimeout: time.Minute,
		counters:      Counters{Published: map[string]int{}, Refusals: map[string]int{}},
	}
	for _, object := range objects {
		b.SetAccess(object, Enabled)
	}
	pubsubpb.RegisterPubSubServer(b.grpc, server{Bus: b})
	b.stopWatching = org.Watch(b.capture)
	// Serve ends only when Close stops it.
	b.running.Go(func() { _ = b.grpc.Serve(b.listener) })
	return b, nil
}

// Addr returns the host and port to dial.
func (b *Bus) Addr() string { return b.listener.Addr().String() }

// Close ends every stream and stops the server.
func (b *Bus) Close() {
	b.stopWatching()
	b.grpc.Stop()
	b.running.Wait()
}

// locked runs f under the bus's lock.
func locked[T any](b *Bus, f func() T) T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return f()
}

// update runs f under the lock, and wakes the streams.
func (b *Bus) update(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
	close(b.changed)
	b.changed = make(chan struct{})
}

// topicOf returns an object's topic, enabled or not. The caller holds the lock.
func (b *Bus) topicOf(object string) *topic {
	if b.topics[object] == nil {
		b.topics[object] = &topic{object: object}
	}
	return b.topics[object]
}

// advance makes a new replay id. They are not contiguous. The caller holds the lock.
func (b *Bus) advance() uint64 {
	b.position += 2 + b.position%7
	return b.position
}

// store appends an event to an object's topic. The caller holds the lock.
func (b *Bus) store(object, schemaID string, payload []byte, at time.Time) {
	b.topicOf(object).add(storedEvent{
		position: b.advance(),
		at:       at,
		event:    &pubsubpb.ProducerEvent{Id: uuid.NewString(), SchemaId: schemaID, Payload: payload},
	})
}
