package parquet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/testservers"
)

func TestAFolderPassesTheSuiteOfAllTargets(t *testing.T) {
	t.Parallel()
	publishtest.Run(t, func(t *testing.T) publishtest.Harness { return inFolder(t) })
}

func TestS3PassesTheSuiteOfAllTargets(t *testing.T) {
	t.Parallel()
	publishtest.Run(t, func(t *testing.T) publishtest.Harness { return inS3(t) })
}

func TestAKillLeavesTheLastPublish(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	publishtest.Kills(t, Parse, func(t *testing.T) publishtest.Harness { return inFolder(t) }, func(h publishtest.Harness) {
		require.ElementsMatch(t, []string{"account.parquet", ".source-salesforce/lock", ledger}, h.(*harness).names())
	})
}

func TestAKillLeavesTheLastPublishInS3(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	publishtest.Kills(t, Parse, func(t *testing.T) publishtest.Harness { return inS3(t) }, func(h publishtest.Harness) {
		require.ElementsMatch(t, []string{"account.parquet", ledger}, h.(*harness).names())
	})
}

const ledger = ".source-salesforce/parquet.json"

// files reaches a target's files by name.
type files interface {
	names() []string
	get(name string) []byte
	put(name string, content []byte)
	remove(name string)
}

type harness struct {
	files
	t                   *testing.T
	target, unreachable string
	file                *publishtest.File
}

func inFolder(t *testing.T) *harness {
	dir := filepath.Join(t.TempDir(), "it's [out]", "year=2024")
	return &harness{localFiles{t, dir}, t, "parquet:" + dir, "parquet:" + publishtest.UnusablePath(t), publishtest.NewFile(t)}
}

func inS3(t *testing.T) *harness {
	folder := testservers.S3(t)
	client, err := minio.New(strings.TrimPrefix(folder.Endpoint, "http://"), &minio.Options{Creds: credentials.NewEnvAWS(), Region: "us-east-1"})
	require.NoError(t, err)
	return &harness{s3Files{t, client, folder}, t, "parquet:" + folder.URL(), "parquet:s3://no-such-bucket/" + folder.Prefix, publishtest.NewFile(t)}
}

func (h *harness) parse(target string) publish.Address {
	address, err := Parse(target)
	require.NoError(h.t, err)
	return address
}

func (h *harness) Address() publish.Address     { return h.parse(h.target) }
func (h *harness) Unreachable() publish.Address { return h.parse(h.unreachable) }

// download returns the path of a copy of a table's file.
func (h *harness) download(table string) string {
	path := filepath.Join(h.t.TempDir(), "copy.parquet")
	require.NoError(h.t, os.WriteFile(path, h.get(table+".parquet"), 0o600))
	return path
}

func (h *harness) source(table string) string { return publishtest.Literal(h.download(table)) }

// write replaces a table's file as another program would, without the owner's mark.
func (h *harness) write(table, query string) {
	path := filepath.Join(h.t.TempDir(), "new.parquet")
	publishtest.Exec(h.t, fmt.Sprintf("COPY (%s) TO %s", query, publishtest.Literal(path)))
	content, err := os.ReadFile(path)
	require.NoError(h.t, err)
	h.put(table+".parquet", content)
}

func (h *harness) Read(table string) []publishtest.Row {
	return publishtest.Query(h.t, "", h.source(table))
}

func (h *harness) Revision(table string) string { return string(h.get(table + ".parquet")) }

func (h *harness) Tamper(table, id string) {
	h.write(table, fmt.Sprintf("SELECT * REPLACE (if(id = '%s', 'tampered', name) AS name) FROM %s", id, h.source(table)))
}

func (h *harness) Empty(table string)       { h.write(table, "FROM "+h.source(table)+" LIMIT 0") }
func (h *harness) Remove(table string)      { h.remove(table + ".parquet") }
func (h *harness) MakeForeign(table string) { h.write(table, "SELECT 'mine' AS note") }

func (h *harness) Backup() (restore func()) {
	saved := map[string][]byte{}
	for _, name := range h.names() {
		saved[name] = h.get(name)
	}
	return func() {
		for name, content := range saved {
			h.put(name, content)
		}
	}
}

type localFiles struct {
	t   *testing.T
	dir string
}

func (f localFiles) names() (names []string) {
	for path, description := range publishtest.Tree(f.t, f.dir) {
		if !strings.HasPrefix(description, "d") {
			names = append(names, path[1:])
		}
	}
	return names
}

func (f localFiles) get(name string) []byte {
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	require.NoError(f.t, err)
	return content
}

func (f localFiles) put(name string, content []byte) {
	require.NoError(f.t, os.WriteFile(filepath.Join(f.dir, name), content, 0o600))
}

func (f localFiles) remove(name string) { require.NoError(f.t, os.Remove(filepath.Join(f.dir, name))) }

type s3Files struct {
	t      *testing.T
	client *minio.Client
	testservers.Folder
}

func (f s3Files) names() (names []string) {
	for object := range f.client.ListObjectsIter(f.t.Context(), f.Bucket, minio.ListObjectsOptions{Prefix: f.Prefix + "/", Recursive: true}) {
		require.NoError(f.t, object.Err)
		names = append(names, strings.TrimPrefix(object.Key, f.Prefix+"/"))
	}
	return names
}

func (f s3Files) get(name string) []byte {
	object, err := f.client.GetObject(f.t.Context(), f.Bucket, f.Prefix+"/"+name, minio.GetObjectOptions{})
	require.NoError(f.t, err)
	defer func() { _ = object.Close() }()
	content, err := io.ReadAll(object)
	require.NoError(f.t, err)
	return content
}

func (f s3Files) put(name string, content []byte) {
	_, err := f.client.PutObject(f.t.Context(), f.Bucket, f.Prefix+"/"+name, bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	require.NoError(f.t, err)
}

func (f s3Files) remove(name string) {
	require.NoError(f.t, f.client.RemoveObject(f.t.Context(), f.Bucket, f.Prefix+"/"+name, minio.RemoveObjectOptions{}))
}
