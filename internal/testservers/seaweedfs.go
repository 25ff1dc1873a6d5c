package testservers

import "testing"

// Folder is a prefix of an S3 bucket that belongs to one test. The endpoint
// and the keys are in the AWS_ variables too.
type Folder struct {
	Endpoint string
	Bucket   string
	Prefix   string
}

// S3 returns an empty prefix. What a test puts there goes when the servers stop.
func S3(t testing.TB) Folder {
	t.Helper()
	skipWithout(t, s3Port, "an S3 server")
	return Folder{Endpoint: "http://" + address(s3Port), Bucket: "files", Prefix: uniqueName()}
}

// URL returns s3://BUCKET/PREFIX.
func (f Folder) URL() string {
	return "s3://" + f.Bucket + "/" + f.Prefix
}

// Catalog is a namespace of an Iceberg REST catalog that belongs to one test.
// The catalog needs no token, and keeps its files in the S3 bucket named Warehouse.
type Catalog struct {
	URL        string
	Warehouse  string
	Namespace  string
	S3Endpoint string
}

// Iceberg returns a namespace that does not exist yet. What a test puts there
// goes when the servers stop.
func Iceberg(t testing.TB) Catalog {
	t.Helper()
	skipWithout(t, icebergPort, "an Iceberg REST catalog")
	return Catalog{
		URL:        "http://" + address(icebergPort),
		Warehouse:  "warehouse",
		Namespace:  uniqueName(),
		S3Endpoint: "http://" + address(s3Port),
	}
}
