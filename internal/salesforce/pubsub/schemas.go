package pubsub

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"source-salesforce/internal/pubsubpb"
)

// maxSchemas bounds the cache. Only headers are kept, a few kilobytes each.
const maxSchemas = 1024

var errUnusableSchema = errors.New("the schema cannot be used")

// schemaCache holds header layouts by the id of their event's schema.
type schemaCache struct {
	mu      sync.Mutex
	headers map[string]*headerLayout
}

func (s *schemaCache) get(id string) (*headerLayout, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	layout, ok := s.headers[id]
	return layout, ok
}

func (s *schemaCache) put(id string, layout *headerLayout) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Old ids never return, and a live one costs one call to fetch again.
	if s.headers == nil || len(s.headers) >= maxSchemas {
		s.headers = map[string]*headerLayout{}
	}
	s.headers[id] = layout
}

// layout returns the header's layout in the events with a schema id.
func (c *Client) layout(ctx context.Context, id string) (*headerLayout, error) {
	if layout, ok := c.schemas.get(id); ok {
		return layout, nil
	}
	info, err := call(ctx, c, c.api.GetSchema, &pubsubpb.SchemaRequest{SchemaId: id})
	if err != nil {
		return nil, err
	}
	layout, err := parseLayout(info.GetSchemaJson())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnusableSchema, err)
	}
	c.schemas.put(id, layout)
	return layout, nil
}
