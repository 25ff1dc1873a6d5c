package testservers

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADevelopersOwnSettingsAreReplaced(t *testing.T) {
	for _, name := range []string{"PGHOST", "PGPASSWORD", "AWS_PROFILE", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "ICEBERG_TOKEN"} {
		t.Setenv(name, "the developer's")
	}
	require.NoError(t, isolate())
	for _, entry := range os.Environ() {
		assert.NotContains(t, entry, "the developer's")
	}
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+$`, os.Getenv("AWS_ENDPOINT_URL"))
}

func TestEachTestHasItsOwnDatabase(t *testing.T) {
	first, second := Postgres(t), Postgres(t)
	first.Psql(t, "CREATE TABLE mine ()")
	const exists = "SELECT to_regclass('mine') IS NOT NULL"
	assert.Equal(t, "t", first.Psql(t, exists))
	assert.Equal(t, "f", second.Psql(t, exists))
}

func TestPythonReachesTheBucketAndTheCatalog(t *testing.T) {
	folder, catalog := S3(t), Iceberg(t)
	printed := Python(t, `
import sys, pyarrow, pyarrow.fs
from pyiceberg.catalog.rest import RestCatalog
endpoint, path, url, namespace = sys.argv[1:]
s3 = pyarrow.fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1")
with s3.open_output_stream(path) as file:
    file.write(b"stored")
catalog = RestCatalog("test", uri=url, **{"s3.endpoint": endpoint, "s3.region": "us-east-1"})
catalog.create_namespace(namespace)
rows = pyarrow.table({"id": ["a", "b"]})
table = catalog.create_table((namespace, "account"), rows.schema)
table.append(rows)
print(s3.open_input_stream(path).read().decode(), table.scan().to_arrow().num_rows)
`, folder.Endpoint, folder.Bucket+"/"+folder.Prefix+"/file", catalog.URL, catalog.Namespace)
	assert.Equal(t, "stored 2", printed)
}
