// Package bucket keeps a folder's files under a prefix of an S3 bucket.
package bucket

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"source-salesforce/internal/fault"
)

// schemePattern also takes Hadoop's s3a, and a URL that lacks a slash.
var schemePattern = regexp.MustCompile(`(?i)^s3[an]?:/*`)

// Location is a prefix of a bucket.
type Location struct {
	bucket string
	// prefix has no slash at either end.
	prefix string
}

// IsURL reports whether the text is meant for Parse.
func IsURL(text string) bool { return schemePattern.MatchString(text) }

// Parse reads s3://BUCKET/PREFIX. Its errors do not quote the text, which may hold a key.
func Parse(text string) (Location, error) {
	rest := schemePattern.ReplaceAllString(text, "")
	bucket, prefix, _ := strings.Cut(rest, "/")
	prefix = strings.Trim(prefix, "/")
	switch {
	case strings.Contains(rest, "?") || strings.ContainsAny(bucket, ":@"):
		return Location{}, fault.Configf("the S3 URL has a login, a port or options").
			Fix("Write it as s3://BUCKET/PREFIX, and give the rest in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL.")
	case s3utils.CheckValidBucketName(bucket) != nil:
		return Location{}, fault.Configf("the S3 URL does not start with a bucket's name").Fix("Write it as s3://BUCKET/PREFIX.")
	case prefix == "." || prefix != "" && !fs.ValidPath(prefix):
		return Location{}, fault.Configf("the prefix of the S3 URL has a part that is empty, . or ..").Fix("Write it as s3://BUCKET/PREFIX.")
	}
	return Location{bucket, prefix}, nil
}

func (l Location) String() string { return "s3://" + path.Join(l.bucket, l.prefix) }

// key with an empty name is the start of every file's key.
func (l Location) key(name string) string { return strings.TrimPrefix(l.prefix+"/", "/") + name }
