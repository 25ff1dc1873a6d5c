package acceptance

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/testservers"
)

// haystack is a target on a server, with a way to get all its bytes.
type haystack struct {
	target string
	// contents maps each of its files to their bytes, with what is compressed in them unpacked.
	contents func() map[string][]byte
}

var haystacks = map[string]func(*testing.T) haystack{
	"postgres": postgresHaystack,
	"s3":       s3Haystack,
}

// unpackFolder follows no link, as each leads to a file that is searched under its own name.
func unpackFolder(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	contents := map[string][]byte{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		name := strings.TrimPrefix(path, dir+"/")
		contents[name] = data
		if unpacked := unpack(t, path, data); unpacked != nil {
			contents[name+" (unpacked)"] = unpacked
		}
		return err
	}))
	return contents
}

// unpack returns nil for a file that is not compressed, or that a kill has cut short.
func unpack(t *testing.T, path string, data []byte) []byte {
	t.Helper()
	const duckDBMagicAt = 8
	switch {
	case bytes.HasPrefix(data, []byte("PAR1")) && bytes.HasSuffix(data[len("PAR1"):], []byte("PAR1")):
		return dump(t, "", fmt.Sprintf("read_parquet('%s')", path))
	case bytes.HasPrefix(data, []byte("Obj\x01")):
		return unpackAvro(t, data)
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		reader, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		unpacked, err := io.ReadAll(reader)
		require.NoError(t, err)
		return unpacked
	case len(data) > duckDBMagicAt && bytes.HasPrefix(data[duckDBMagicAt:], []byte("DUCK")):
		return unpackDuckDB(t, data)
	}
	return nil
}

func dump(t *testing.T, setup, source string) (text []byte) {
	t.Helper()
	for _, row := range publishtest.Query(t, setup, source) {
		for _, value := range row {
			if value != nil {
				text = append(text, *value...)
			}
		}
	}
	return text
}

// unpackDuckDB returns every row of every table. It opens a copy, which leaves the file as a kill left it.
// Deleted rows show in the bare bytes: statistics and tables of symbols keep eight at a time, as many as a mark has.
func unpackDuckDB(t *testing.T, data []byte) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "copy.duckdb")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	tables, err := tryQuery(path, `SELECT format('SELECT t::VARCHAR AS row FROM "{}"."{}" t', schema_name, table_name) AS query FROM duckdb_tables()`)
	if err != nil || len(tables) == 0 {
		return nil
	}
	var queries []string
	for _, table := range tables {
		queries = append(queries, table["query"])
	}
	rows, err := tryQuery(path, strings.Join(queries, " UNION ALL "))
	require.NoError(t, err)
	return fmt.Append(nil, rows)
}

// unpackAvro inflates the blocks of a manifest, which has the bounds of each column's values.
func unpackAvro(t *testing.T, data []byte) (unpacked []byte) {
	t.Helper()
	const syncBytes = 16
	blocks := bytes.Split(data, data[len(data)-syncBytes:])
	if bytes.Contains(blocks[0], []byte("avro.codec\x08null")) {
		return nil
	}
	require.Contains(t, string(blocks[0]), "avro.codec\x0edeflate")
	for _, block := range blocks[1 : len(blocks)-1] {
		for range []string{"count", "size"} {
			_, length := binary.Varint(block)
			block = block[length:]
		}
		inflated, err := io.ReadAll(flate.NewReader(bytes.NewReader(block)))
		require.NoError(t, err)
		unpacked = append(unpacked, inflated...)
	}
	return unpacked
}

// postgresHaystack reads the files of the schema's tables, with their indexes and long values, and the planner's samples.
func postgresHaystack(t *testing.T) haystack {
	db := testservers.Postgres(t)
	return haystack{target: db.URL, contents: func() map[string][]byte {
		const firstUserOID = 16384
		return map[string][]byte{"postgres": []byte(db.Psql(t, fmt.Sprintf(`CHECKPOINT;
			SELECT encode(pg_read_binary_file(pg_relation_filepath(oid)), 'escape') FROM pg_class WHERE oid >= %d AND pg_relation_filepath(oid) IS NOT NULL;
			SELECT s::text FROM pg_stats s WHERE schemaname = 'salesforce'`, firstUserOID)))}
	}}
}

func s3Haystack(t *testing.T) haystack {
	folder := testservers.S3(t)
	return haystack{target: "parquet:" + folder.URL(), contents: func() map[string][]byte {
		return unpackBucket(t, folder.Endpoint, folder.Bucket+"/"+folder.Prefix)
	}}
}

func unpackBucket(t *testing.T, endpoint, prefix string) map[string][]byte {
	t.Helper()
	dir := t.TempDir()
	testservers.Python(t, `
import sys
from pyarrow import fs
endpoint, prefix, folder = sys.argv[1:]
bucket = fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1")
for entry in bucket.get_file_info(fs.FileSelector(prefix, recursive=True)):
    if entry.is_file:
        with open(folder + "/" + entry.path.replace("/", "_"), "wb") as copy:
            copy.write(bucket.open_input_stream(entry.path, compression=None).read())
`, endpoint, prefix, dir)
	return unpackFolder(t, dir)
}
