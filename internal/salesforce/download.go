package salesforce

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// briefBytes is a size that arrives well within the 20 seconds that make a request a long one.
	briefBytes = 1 << 20
	// downloadDeadline lets 10 GB through a slow line. A body that falls silent ends much sooner.
	downloadDeadline = 24 * time.Hour
)

// Blob names the content of one record's base64 field.
type Blob struct {
	Object, ID, Field string
	// Bytes is its size, or -1 if that is unknown.
	Bytes int64
}

// Download passes a blob's bytes to read, for one API call. read runs again, from
// the first byte, on each attempt, and asks for another by returning Damaged.
func (c *Client) Download(ctx context.Context, blob Blob, read func(io.Reader) error) error {
	if !identifier.MatchString(blob.Object) || !identifier.MatchString(blob.Field) || !IsID(blob.ID) {
		return fmt.Errorf("%q, %q and %q name no content of a record", blob.Object, blob.ID, blob.Field)
	}
	return c.do(ctx, request{
		method:   http.MethodGet,
		path:     c.root + "/sobjects/" + blob.Object + "/" + blob.ID + "/" + blob.Field,
		brief:    0 <= blob.Bytes && blob.Bytes <= briefBytes,
		deadline: downloadDeadline,
		read:     func(_ http.Header, body io.Reader) error { return read(body) },
	})
}

// Damaged marks the failure of a download that another attempt may mend.
func Damaged(err error) error { return retryable{err} }

// DownloadPlaces is how many downloads can be under way at present.
func (c *Client) DownloadPlaces() int {
	c.pace.mu.Lock()
	defer c.pace.mu.Unlock()
	return c.pace.limit(true)
}

// SharePlaces leaves half of the org's places to a Sibling.
func (c *Client) SharePlaces() {
	c.pace.mu.Lock()
	defer c.pace.mu.Unlock()
	c.pace.shared = true
}

// Sibling returns a client of the same org and login for work in the background.
// It takes only the places that SharePlaces leaves, so that it never holds a
// run's own requests up. It halts, and is closed, by itself.
func (c *Client) Sibling() *Client {
	sibling := New(c.config, c.sessions, c.log)
	sibling.pace.shared = true
	sibling.quota.limits = c.Limits()
	c.mu.Lock()
	defer c.mu.Unlock()
	sibling.orgID = c.orgID
	return sibling
}
