package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"

	"github.com/minio/minio-go/v7"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish/disk"
)

// explain gives a failure its class and remedy. It notes an outage, so that the
// remaining tables do not each wait for a server that is down.
func (p *place) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if _, local := errors.AsType[*fs.PathError](err); local {
		return disk.Explain(err)
	}
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case network, errors.Is(err, io.ErrUnexpectedEOF), answer.StatusCode >= http.StatusInternalServerError, answer.StatusCode == http.StatusTooManyRequests:
		outage := fault.Transientf("S3 at %s is not available: %w", p.client.EndpointURL().Host, err).Fix("Check the network and AWS_ENDPOINT_URL, and run again.")
		p.outage.Store(outage)
		return outage
	case !answered:
		return err
	case answer.Code == minio.NoSuchKey:
		return fmt.Errorf("%s: %w", answer.Key, fs.ErrNotExist)
	case answer.Code == minio.NoSuchBucket:
		return fault.Configf("the bucket %s does not exist at %s", p.bucket, p.client.EndpointURL().Host).Fix("Create it, or check its name and AWS_ENDPOINT_URL.")
	case answer.StatusCode == http.StatusForbidden, answer.StatusCode == http.StatusUnauthorized:
		return fault.Configf("S3 refused the request (%s): %w", answer.Code, err).
			Fix("Check the AWS credentials, and that they may list the bucket and get and put objects under the prefix.")
	}
	return fault.Configf("S3 refused the request (%s): %w", answer.Code, err).Fix("Check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL.")
}

// call makes a request, unless the server is known to be down.
func (p *place) call(request func() error) error {
	if outage := p.outage.Load(); outage != nil {
		return outage
	}
	return p.explain(request())
}
