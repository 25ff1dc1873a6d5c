package eventbus

import (
	"context"
	"net/url"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"source-salesforce/internal/pubsubpb"
)

// refusal is an error as Salesforce sends it: a status, and a code in a trailer.
type refusal struct {
	status  codes.Code
	code    string
	message string
}

var (
	badHeaders     = &refusal{codes.Unauthenticated, "service.auth.headers.invalid", "accesstoken, instanceurl and tenantid must each be given once, and be valid"}
	badToken       = &refusal{codes.Unauthenticated, "service.auth.error", "the access token has expired or is unknown"}
	unavailable    = &refusal{codes.Unavailable, "service.unavailable", "the service is unavailable"}
	noTopic        = &refusal{codes.NotFound, "topic.not.found", "there is no such topic"}
	noSchema       = &refusal{codes.NotFound, "schema.not.found", "there is no such schema"}
	forbidden      = &refusal{codes.PermissionDenied, "subscription.topic.cannot.subscribe", "the user may not subscribe to the topic"}
	otherTopic     = &refusal{codes.InvalidArgument, "subscription.fetch.topic.mismatch", "a stream keeps to its first topic"}
	badReplayID    = &refusal{codes.InvalidArgument, "subscription.fetch.replayid.corrupted", "the replay id is invalid or has aged out"}
	noReplayID     = &refusal{codes.InvalidArgument, "subscription.fetch.replayid.validation.failed", "the CUSTOM preset needs a replay id"}
	badCredit      = &refusal{codes.InvalidArgument, "subscription.fetch.requested.events.invalid", "num_requested must be positive"}
	allowanceSpent = &refusal{codes.ResourceExhausted, "subscription.limit.exceeded", "the org's event delivery limit is exceeded"}
)

// server is the gRPC face of a Bus.
type server struct {
	pubsubpb.UnimplementedPubSubServer
	*Bus
}

// refuse counts a refusal and makes it the call's result.
func (s server) refuse(ctx context.Context, r *refusal) error {
	s.update(func() { s.counters.Refusals[r.code]++ })
	// This fails only once the caller has gone.
	_ = grpc.SetTrailer(ctx, metadata.Pairs("error-code", "sfdc.platform.eventbus.grpc."+r.code))
	return status.Error(r.status, r.message)
}

// admit checks a call's metadata, and that the service is up. The caller holds the lock.
func (s server) admit(ctx context.Context) *refusal {
	if s.down {
		return unavailable
	}
	header := func(key string) string {
		if values := metadata.ValueFromIncomingContext(ctx, key); len(values) == 1 {
			return values[0]
		}
		return ""
	}
	token, tenant := header("accesstoken"), header("tenantid")
	instance, err := url.Parse(header("instanceurl"))
	ownOrg := (len(tenant) == 15 || len(tenant) == 18) && strings.HasPrefix(s.org.ID(), tenant[:15])
	switch {
	case token == "" || !ownOrg || err != nil || instance.Host == "":
		return badHeaders
	case !s.org.Accepts(token):
		return badToken
	}
	return nil
}

// find returns the topic with a name, or nil. The caller holds the lock.
func (b *Bus) find(name string) *topic {
	for _, t := range b.topics {
		if t.access != NoTopic && name == "/data/"+eventName(t.object) {
			return t
		}
	}
	return nil
}

func (s server) GetTopic(ctx context.Context, request *pubsubpb.TopicRequest) (*pubsubpb.TopicInfo, error) {
	if r := locked(s.Bus, func() *refusal { return s.admit(ctx) }); r != nil {
		return nil, s.refuse(ctx, r)
	}
	t := locked(s.Bus, func() *topic { return s.find(request.GetTopicName()) })
	if t == nil {
		return nil, s.refuse(ctx, noTopic)
	}
	schema := s.schemaOf(t.object)
	return &pubsubpb.TopicInfo{
		TopicName:    request.GetTopicName(),
		TenantGuid:   s.org.ID(),
		CanSubscribe: locked(s.Bus, func() bool { return t.access != Forbidden }),
		SchemaId:     schema.id,
		RpcId:        uuid.NewString(),
	}, nil
}

func (s server) GetSchema(ctx context.Context, request *pubsubpb.SchemaRequest) (*pubsubpb.SchemaInfo, error) {
	if r := locked(s.Bus, func() *refusal { return s.admit(ctx) }); r != nil {
		return nil, s.refuse(ctx, r)
	}
	var text string
	r := locked(s.Bus, func() *refusal {
		if s.schemaFailures > 0 {
			s.schemaFailures--
			return unavailable
		}
		if text = s.schemas[request.GetSchemaId()]; text == "" {
			return noSchema
		}
		s.counters.SchemaFetches++
		return nil
	})
	if r != nil {
		return nil, s.refuse(ctx, r)
	}
	return &pubsubpb.SchemaInfo{SchemaJson: text, SchemaId: request.GetSchemaId(), RpcId: uuid.NewString()}, nil
}
