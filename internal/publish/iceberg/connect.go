//go:build iceberg

package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"
	icebergio "github.com/apache/iceberg-go/io"
	_ "github.com/apache/iceberg-go/io/gocloud/s3" // Its parent package would link three clouds' SDKs.
	"github.com/apache/iceberg-go/utils"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"github.com/hashicorp/go-retryablehttp"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish/idleconn"
)

const tokenVariable = "ICEBERG_TOKEN"

// connection reaches a catalog and the storage of its tables.
type connection struct {
	catalog   *rest.Catalog
	transport *http.Transport
	aws       aws.Config
	token     string
}

func connect(ctx context.Context, at address) (*connection, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.DialContext = idleconn.Dialer(at.timeout)
		// An idle connection is closed before its deadline could fail the next request.
		transport.IdleConnTimeout = at.timeout / 2
	})
	settings, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithHTTPClient(client),
		awsconfig.WithDefaultRegion("us-east-1"),
		awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fault.Configf("read the AWS settings: %w", err).Fix("Check the AWS_ variables and ~/.aws/config.")
	}
	c := &connection{
		transport: client.GetTransport(),
		aws:       settings,
		token:     strings.TrimSpace(os.Getenv(tokenVariable)),
	}
	options := []rest.Option{
		rest.WithWarehouseLocation(at.warehouse),
		rest.WithCustomTransport(newCatalogTransport(c.transport, at.catalog.Scheme+"://"+at.catalog.Host, c.token)),
	}
	if at.sigV4 != "" {
		options = append(options, rest.WithAwsConfig(settings), rest.WithSigV4RegionSvc(settings.Region, at.sigV4))
	}
	// The library addresses buckets by path, as other stores than Amazon's need, only when it is told the endpoint itself.
	if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		options = append(options, rest.WithAdditionalProps(iceberg.Properties{icebergio.S3EndpointURL: endpoint}))
	}
	c.catalog, err = rest.NewCatalog(ctx, "publish", at.catalog.String(), options...)
	if err != nil {
		c.transport.CloseIdleConnections()
		return nil, explainConnect(err, c.token)
	}
	return c, nil
}

// context returns the context for calls to the library, which takes its AWS settings from there.
func (c *connection) context(ctx context.Context) context.Context {
	return utils.WithAwsConfig(ctx, &c.aws)
}

func (c *connection) close() error {
	c.transport.CloseIdleConnections()
	return c.catalog.Close()
}

// catalogTransport repeats a read that the catalog was too busy for, and gives
// the token to the catalog alone. The library would send it after a redirect too.
type catalogTransport struct {
	once     http.RoundTripper
	repeated http.RoundTripper
	origin   string
	token    string
}

func newCatalogTransport(base http.RoundTripper, origin, token string) catalogTransport {
	client := retryablehttp.NewClient()
	client.HTTPClient = &http.Client{
		Transport:     base,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	client.Logger = nil
	client.RetryMax = 3
	client.RetryWaitMin = 250 * time.Millisecond
	client.Backoff = func(shortest, _ time.Duration, attempt int, _ *http.Response) time.Duration {
		return shortest << attempt
	}
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	client.CheckRetry = func(_ context.Context, response *http.Response, err error) (bool, error) {
		return err == nil && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusBadGateway), nil
	}
	return catalogTransport{once: base, repeated: &retryablehttp.RoundTripper{Client: client}, origin: origin, token: token}
}

func (t catalogTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.token != "" && request.Header.Get("Authorization") == "" && strings.EqualFold(request.URL.Scheme+"://"+request.URL.Host, t.origin) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	transport := t.once
	if request.Method == http.MethodGet {
		transport = t.repeated
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// The library would report an answer that breaks off as bad JSON, and hide the cause.
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// isOutage reports whether a server is down or silent, so that the next table would fare no better.
func isOutage(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, rest.ErrServiceUnavailable)
}
