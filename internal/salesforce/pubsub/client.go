// Package pubsub follows change data capture through Salesforce's Pub/Sub API.
// It reports which records changed, never their values: events are partial,
// lack SystemModstamp and may carry diffs, so the caller reads the records again.
//
// A subscription opens a gRPC stream after its replay id, decodes the header of
// each event into a Notice, and hands that to the caller. When the stream
// fails, the failure is classified, and the subscription renews its session,
// backs off or gives up. It then opens a new stream after the last notice.
//
// Invariants:
//   - Whenever changes may have gone unreported, the caller gets a CatchUp: for
//     a lost position, an overflow, or an event that cannot be decoded.
//   - A CatchUp for a lost position comes only once the new stream is
//     established, so the caller's poll and the stream leave no gap between them.
//   - More events are requested only after the earlier ones have been handled.
//   - No error holds the access token.
package pubsub

import (
	"context"
	"crypto/tls"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/pubsubpb"
)

const (
	// maxResponseBytes fits maxCredit events at Salesforce's 1 MB each.
	maxResponseBytes = 128 << 20
	// windowBytes is what gRPC buffers for a subscription whose handler is busy.
	windowBytes = 1 << 20
	callTimeout = 30 * time.Second
	maxPause    = 30 * time.Second
)

// Sessions supplies access tokens. It must be safe for concurrent use.
type Sessions interface {
	Session(ctx context.Context) (auth.Session, error)
	// Renew replaces a session that Salesforce refused.
	Renew(ctx context.Context, refused auth.Session) (auth.Session, error)
	// Redact removes every secret from text.
	Redact(text string) string
}

// Client carries any number of concurrent subscriptions over one connection.
type Client struct {
	conn     *grpc.ClientConn
	api      pubsubpb.PubSubClient
	sessions Sessions
	schemas  schemaCache
	outage   outage

	retryDelay time.Duration
	// acceptedAfter is how long a new stream must go unrefused to count as
	// established. Salesforce acknowledges nothing.
	acceptedAfter time.Duration
	// idleTimeout is how long a stream may say nothing. Keepalives are due every 270 s.
	idleTimeout time.Duration
}

// Dial returns a client that connects when it is first used.
func Dial(cfg *config.Source, sessions Sessions, log logs.Logger) (*Client, error) {
	security := credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	if cfg.PubSubPlaintext {
		security = insecure.NewCredentials()
	}
	retryDelay := max(cfg.RetryDelay, time.Millisecond)
	redial := backoff.DefaultConfig
	redial.BaseDelay = min(retryDelay, maxPause)
	redial.MaxDelay = maxPause

	conn, err := grpc.NewClient("dns:///"+cfg.PubSubEndpoint,
		grpc.WithTransportCredentials(security),
		grpc.WithDisableServiceConfig(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: callTimeout}),
		// This drops a dead connection just before its streams give up on it.
		// A healthy one is never idle this long, so the server sees no pings.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute, Timeout: 20 * time.Second}),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)),
	)
	if err != nil {
		return nil, fault.Configf("cannot use %q for the Pub/Sub API: %w", cfg.PubSubEndpoint, err).
			Fix("Set pubsub_endpoint to a host and port.")
	}
	return &Client{
		conn:          conn,
		api:           pubsubpb.NewPubSubClient(conn),
		sessions:      sessions,
		outage:        outage{log: log},
		retryDelay:    retryDelay,
		acceptedAfter: time.Second,
		idleTimeout:   330 * time.Second,
	}, nil
}

// Close drops the connection. Running subscriptions end with an error.
func (c *Client) Close() error { return c.conn.Close() }

// tokenOrg finds the org id that starts an opaque access token.
var tokenOrg = regexp.MustCompile(`^(00D[0-9A-Za-z]{12,15})!`)

// authorize adds the current session to ctx, as every call needs.
func (c *Client) authorize(ctx context.Context) (context.Context, auth.Session, error) {
	session, err := c.sessions.Session(ctx)
	if err != nil {
		return nil, session, loginFailure(err)
	}
	tenant := session.OrgID
	if tenant == "" {
		match := tokenOrg.FindStringSubmatch(session.AccessToken)
		if match == nil {
			return nil, session, fault.Configf("the Pub/Sub API needs the org's id, and the login did not give it").
				Fix("Log in through a connected app, or turn streaming off.")
		}
		tenant = match[1]
	}
	return metadata.AppendToOutgoingContext(ctx,
		"accesstoken", session.AccessToken,
		"instanceurl", session.InstanceURL,
		"tenantid", tenant,
	), session, nil
}

// call makes one unary call, and classifies its failure.
func call[Request, Reply any](
	ctx context.Context, c *Client,
	method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (reply Reply, err error) {
	ctx, session, err := c.authorize(ctx)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var trailer metadata.MD
	if reply, err = method(ctx, request, grpc.Trailer(&trailer)); err != nil {
		return reply, c.classify(err, trailer, session)
	}
	return reply, nil
}

// topicOf names the channel of one object's change events. Topics are
// case-sensitive, so object must be spelled as Salesforce describes it.
func topicOf(object string) string {
	if stem, custom := strings.CutSuffix(object, "__c"); custom {
		object = stem + "__"
	}
	return "/data/" + object + "ChangeEvent"
}
