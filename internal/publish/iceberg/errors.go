//go:build iceberg

package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go/catalog/rest"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/aws/smithy-go"

	"source-salesforce/internal/fault"
)

// explain gives an error of the library its class and its remedy.
func explain(err error, token string) error {
	if err == nil {
		return nil
	}
	err = redacted{cause: err, secret: token}
	_, explained := errors.AsType[*fault.Error](err)
	_, fromStorage := errors.AsType[*smithy.OperationError](err)
	switch {
	case explained, errors.Is(err, context.Canceled):
		return err
	case fromStorage:
		return fault.Transientf("%w", err).Fix("Check that the table's storage is up, and that AWS_ENDPOINT_URL, AWS_REGION and the AWS credentials fit it.")
	case errors.Is(err, rest.ErrUnauthorized), errors.Is(err, rest.ErrForbidden), errors.Is(err, rest.ErrAuthorizationExpired):
		return fault.Configf("the Iceberg catalog refused access: %w", err).Fix("Put a token that may create and write tables in %s.", tokenVariable)
	case errors.Is(err, icebergio.ErrIOSchemeNotFound):
		return fault.Configf("the catalog keeps the table in a store that is not S3").Fix("Use a warehouse on S3, or on a store with its API.")
	case errors.Is(err, table.ErrCommitFailed):
		return fault.Transientf("another writer changed the table meanwhile: %w", err).Fix("Publish again.")
	case isOutage(err), errors.Is(err, rest.ErrServerError), errors.Is(err, rest.ErrCommitStateUnknown):
		return fault.Transientf("%w", err).Fix("Check that the Iceberg catalog is up. For a slow one, raise the target's timeout.")
	}
	return err
}

// explainConnect is explain for the first request, where an odd answer points to the URL.
func explainConnect(err error, token string) error {
	err = explain(fmt.Errorf("ask the Iceberg catalog for its settings: %w", err), token)
	if fault.KindOf(err) == fault.System {
		return fault.Configf("%w", err).Fix("Check the warehouse, and that the URL is a REST catalog's, without /v1.")
	}
	return err
}

// redacted keeps the token out of a message, since a catalog may repeat it in a refusal.
type redacted struct {
	cause  error
	secret string
}

func (r redacted) Error() string {
	if r.secret == "" {
		return r.cause.Error()
	}
	return strings.ReplaceAll(r.cause.Error(), r.secret, "["+tokenVariable+"]")
}

func (r redacted) Unwrap() error { return r.cause }
