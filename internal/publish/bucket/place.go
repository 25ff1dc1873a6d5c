package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/disk"
	"source-salesforce/internal/publish/folder"
)

const (
	// patience is how long a server may be silent, in each of so many attempts.
	patience = 15 * time.Second
	attempts = 3
)

type place struct {
	Location
	client    *minio.Client
	transport *http.Transport
	session   publish.Session
	outage    atomic.Pointer[fault.Error]

	// abandoned holds the ids of unfinished uploads by key, as they were at the first Put.
	abandoned     map[string][]string
	findAbandoned sync.Once
}

// Open finds the server and the credentials in the environment.
func (l Location) Open(ctx context.Context, session publish.Session) (folder.Place, error) {
	endpoint, err := parseEndpoint(endpointOverride())
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(patience)
	if err != nil {
		return nil, err
	}
	keys, err := findCredentials(&credentials.CredContext{Client: &http.Client{Transport: transport}, Context: ctx})
	if err != nil {
		transport.CloseIdleConnections()
		return nil, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: keys, Secure: endpoint.Scheme == "https", Region: region(), Transport: transport, MaxRetries: attempts})
	if err != nil {
		return nil, fault.Configf("cannot use the S3 endpoint: %w", err).Fix("Check AWS_ENDPOINT_URL.")
	}
	return &place{Location: l, client: client, transport: transport, session: session}, nil
}

func (p *place) Stamps(ctx context.Context, names ...string) (map[string]folder.Stamp, error) {
	stamps := map[string]folder.Stamp{}
	if len(names) == 1 {
		err := p.call(func() error {
			object, err := p.client.StatObject(ctx, p.bucket, p.key(names[0]), minio.StatObjectOptions{})
			if err == nil {
				stamps[names[0]] = stampOf(object.Size, object.ETag)
			}
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return stamps, err
	}
	return stamps, p.call(func() error {
		for object := range p.client.ListObjectsIter(ctx, p.bucket, minio.ListObjectsOptions{Prefix: p.key("")}) {
			if object.Err != nil {
				return object.Err
			}
			// The prefix may hold any number of the user's objects.
			if name := strings.TrimPrefix(object.Key, p.key("")); slices.Contains(names, name) {
				stamps[name] = stampOf(object.Size, object.ETag)
			}
		}
		// A cancelled listing ends as if it were whole.
		return ctx.Err()
	})
}

func stampOf(size int64, etag string) folder.Stamp {
	return folder.Stamp{Size: size, Tag: strings.Trim(etag, `"`)}
}

func (p *place) Open(ctx context.Context, name string) (folder.File, error) {
	opened := object{place: p}
	err := p.call(func() (err error) {
		opened.Object, err = p.client.GetObject(ctx, p.bucket, p.key(name), minio.GetObjectOptions{})
		return err
	})
	return opened, err
}

// object explains the failures of reads, which are where the requests are made.
type object struct {
	*minio.Object
	place *place
}

func (o object) Read(into []byte) (int, error) { return o.explained(o.Object.Read(into)) }

func (o object) ReadAt(into []byte, offset int64) (int, error) {
	return o.explained(o.Object.ReadAt(into, offset))
}

func (o object) explained(n int, err error) (int, error) {
	if err == io.EOF { //nolint:errorlint // a wrapped one is a broken connection
		return n, err
	}
	return n, o.place.explain(err)
}

func (p *place) WithPath(ctx context.Context, name string, use func(string) error) error {
	file, err := p.Open(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	path := p.NewPath()
	defer func() { _ = os.Remove(path) }()
	if err := disk.WriteFile(path, file); err != nil {
		return disk.Explain(err)
	}
	return use(path)
}

func (p *place) NewPath() string { return p.session.File.ScratchPath(".object") }

func (p *place) Put(ctx context.Context, path, name string) (stamp folder.Stamp, err error) {
	err = p.call(func() error {
		p.abortAbandoned(ctx, p.key(name))
		sent, err := p.client.FPutObject(ctx, p.bucket, p.key(name), path, minio.PutObjectOptions{ContentType: "application/octet-stream"})
		stamp = stampOf(sent.Size, sent.ETag)
		return err
	})
	return stamp, err
}

// abortAbandoned frees the parts that a killed run sent for the key, which S3 would
// keep and charge for. That takes permissions that a publish can do without.
func (p *place) abortAbandoned(ctx context.Context, key string) {
	p.findAbandoned.Do(func() {
		p.abandoned = map[string][]string{}
		for upload := range p.client.ListIncompleteUploads(ctx, p.bucket, p.key(""), false) {
			if upload.Err == nil {
				p.abandoned[upload.Key] = append(p.abandoned[upload.Key], upload.UploadID)
			}
		}
	})
	for _, id := range p.abandoned[key] {
		_ = minio.Core{Client: p.client}.AbortMultipartUpload(ctx, p.bucket, key, id)
	}
}

func (p *place) Close() error {
	p.transport.CloseIdleConnections()
	return nil
}
