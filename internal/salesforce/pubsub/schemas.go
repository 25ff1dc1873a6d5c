package pubsub

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hamba/avro/v2"

	"source-salesforce/internal/pubsubpb"
)

// maxSchemas bounds the cache. Only headers are kept, a few kilobytes each.
const maxSchemas = 1024

var errUnusableSchema = errors.New("the schema cannot be used")

// schemaCache holds header schemas by the id of their event's schema.
type schemaCache struct {
	mu      sync.Mutex
	headers map[string]avro.Schema
}

func (s *schemaCache) get(id string) (avro.Schema, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	schema, ok := s.headers[id]
	return schema, ok
}

func (s *schemaCache) put(id string, schema avro.Schema) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Old ids never return, and a live one costs one call to fetch again.
	if s.headers == nil || len(s.headers) >= maxSchemas {
		s.headers = map[string]avro.Schema{}
	}
	s.headers[id] = schema
}

// headerSchema returns the schema of the header of the events with a schema id.
func (c *Client) headerSchema(ctx context.Context, id string) (avro.Schema, error) {
	if schema, ok := c.schemas.get(id); ok {
		return schema, nil
	}
	info, err := call(ctx, c, c.api.GetSchema, &pubsubpb.SchemaRequest{SchemaId: id})
	if err != nil {
		return nil, err
	}
	schema, err := parseHeaderSchema(info.GetSchemaJson())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnusableSchema, err)
	}
	c.schemas.put(id, schema)
	return schema, nil
}
