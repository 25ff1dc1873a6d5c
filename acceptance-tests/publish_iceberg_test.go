//go:build iceberg

package acceptance

import (
	"fmt"
	"testing"

	"source-salesforce/internal/testservers"
)

func init() {
	targetKinds["iceberg"] = icebergTarget
	haystacks["iceberg"] = icebergHaystack
}

func icebergAddress(catalog testservers.Catalog) string {
	return fmt.Sprintf("iceberg:%s?warehouse=%s&namespace=%s", catalog.URL, catalog.Warehouse, catalog.Namespace)
}

// icebergHaystack has every file of the namespace, whether or not a snapshot lists it.
func icebergHaystack(t *testing.T) haystack {
	catalog := testservers.Iceberg(t)
	return haystack{target: icebergAddress(catalog), contents: func() map[string][]byte {
		return unpackBucket(t, catalog.S3Endpoint, catalog.Warehouse+"/"+catalog.Namespace)
	}}
}

// loadIcebergTable starts a script with the table that its arguments name.
const loadIcebergTable = `
import sys, pyarrow
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.expressions import EqualTo
url, endpoint, namespace, name, *words = sys.argv[1:]
table = RestCatalog("test", uri=url, **{"s3.endpoint": endpoint, "s3.region": "us-east-1"}).load_table((namespace, name))
`

func icebergTarget(w *world) target {
	catalog := testservers.Iceberg(w.t)
	python := func(script string, args ...string) string {
		return testservers.Python(w.t, loadIcebergTable+script, append([]string{catalog.URL, catalog.S3Endpoint, catalog.Namespace}, args...)...)
	}
	return target{
		text: icebergAddress(catalog),
		names: func(table string) []string {
			return lines(python(`
for row in table.scan().to_arrow().sort_by("id").to_pylist():
    if row["_deleted_at"] is None:
        print(row["id"], row["name"], sep="|")
`, table))
		},
		rename: func(from, to string) {
			python(`
old = EqualTo("name", words[0])
row = table.scan(row_filter=old).to_arrow()
table.overwrite(row.set_column(row.schema.get_field_index("name"), "name", pyarrow.array(words[1:])), overwrite_filter=old)
`, "account", from, to)
		},
	}
}
