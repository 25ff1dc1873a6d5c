package bucket

import (
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"

	"source-salesforce/internal/publish/idleconn"
)

// newTransport gives up on a connection once no byte has moved either way for
// the time given. A slow transfer goes on for as long as it needs.
func newTransport(patience time.Duration) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	transport.DialContext = idleconn.Dialer(patience)
	return transport, nil
}
