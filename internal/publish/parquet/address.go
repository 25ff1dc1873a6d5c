// Package parquet publishes each table as a Parquet file, in a folder or in S3.
package parquet

import (
	"context"
	"strings"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/bucket"
	"source-salesforce/internal/publish/disk"
	"source-salesforce/internal/publish/folder"
)

// Example shows how the target is written.
const Example = "parquet:DIR, parquet:s3://BUCKET/PREFIX"

const scheme = "parquet:"

type address struct {
	where string
	open  func(context.Context, publish.Session) (folder.Place, error)
}

// Parse reads parquet:DIR or parquet:s3://BUCKET/PREFIX.
func Parse(target string) (publish.Address, error) {
	if where := strings.TrimPrefix(target, scheme); bucket.IsURL(where) {
		location, err := bucket.Parse(where)
		if err != nil {
			return nil, err
		}
		return address{location.String(), location.Open}, nil
	}
	dir, err := disk.ParsePath(target, "parquet:DIR or parquet:s3://BUCKET/PREFIX")
	if err != nil {
		return nil, err
	}
	return address{dir, func(ctx context.Context, session publish.Session) (folder.Place, error) {
		return folder.OpenLocal(ctx, dir, session)
	}}, nil
}

func (a address) String() string { return scheme + a.where }

func (a address) Open(ctx context.Context, session publish.Session) (publish.Target, error) {
	place, err := a.open(ctx, session)
	if err != nil {
		return nil, err
	}
	return folder.New(place, format{session.File}), nil
}
