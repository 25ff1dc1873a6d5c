package destination

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

var update = flag.Bool("update", false, "rewrite spec.json")

func TestSpecFileIsCurrent(t *testing.T) {
	var want, out bytes.Buffer
	require.NoError(t, json.Indent(&want, append(spec(), '\n'), "", "  "))
	if *update {
		require.NoError(t, os.WriteFile("spec.json", want.Bytes(), 0o644))
	}
	committed, err := os.ReadFile("spec.json")
	require.NoError(t, err)
	assert.Equal(t, want.String(), string(committed), "spec.json is stale: run go test ./destination -update")
	require.NoError(t, Spec(&out))
	assert.JSONEq(t, `{"type":"SPEC","spec":`+string(committed)+`}`, out.String())
}

func (s *fixture) check(config string) printed {
	var out bytes.Buffer
	require.NoError(s.t, Check(s.t.Context(), &out, config))
	return parseOutput(s.t, out.Bytes())
}

func TestCheckPassesAndCreatesNothing(t *testing.T) {
	s := newFixture(t, `"shema":"x"`, `"delete_mode":" Hard "`)
	p := s.check(s.config)
	assert.Equal(t, "SUCCEEDED", p.status.Status)
	assert.Contains(t, p.logs, `"shema" is not a setting and has no effect. Did you mean "schema"?`)
	files, err := filepath.Glob(s.path + "*")
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestBadConfigNamesTheKeyAndTheFix(t *testing.T) {
	s := newFixture(t)
	notDuckDB, _ := json.Marshal(s.file("notes.txt", "some text"))
	for config, want := range map[string]string{
		``:                       "is empty",
		`[]`:                     "Make it an object",
		`{}`:                     "bad.json: destination_path is missing. Set it",
		`{"destination_path":1}`: "destination_path is a JSON number. Make it a string",
		`{"destination_path":"md:db?token=secret"}`:      `destination_path starts with "md:", but`,
		`{"destination_path":"x","delete_mode":"firm"}`:  `delete_mode is "firm". Set it to soft or hard`,
		`{"destination_path":"x","schema":"_sync"}`:      `schema "_sync" is reserved`,
		`{"destination_path":"."}`:                       "is not a file",
		`{"destination_path":` + string(notDuckDB) + `}`: "is not a valid DuckDB file",
	} {
		p := s.check(s.file("bad.json", config))
		assert.Equal(t, "FAILED", p.status.Status, config)
		assert.Contains(t, p.status.Message, want)
		assert.Equal(t, fault.Config, p.trace.FailureType, config)
	}
}

func TestUnmountedLocalFails(t *testing.T) {
	if onVolume("/local/x") {
		t.Skip("this machine mounts /local")
	}
	t.Setenv("AIRBYTE_ENTRYPOINT", "source-salesforce destination")
	for _, path := range []string{"/local/a.duckdb", "a.duckdb"} {
		s := newFixture(t)
		s.config = s.file("config.json", `{"destination_path":"`+path+`"}`)
		assert.Contains(t, s.check(s.config).status.Message, "/local/a.duckdb would vanish with the container, as /local is not mounted. Mount a volume")
		_, err := s.try("")
		assert.ErrorContains(t, err, "/local is not mounted")
	}
	const mounts = "overlay / overlay rw 0 0\n/dev/sda /my\\040data ext4 rw 0 0\n"
	assert.True(t, mounted(mounts, "/my data/a.duckdb"))
	assert.False(t, mounted(mounts, "/my database/a.duckdb"))
}

func TestBadCatalogWritesNothing(t *testing.T) {
	for stream, want := range map[string]string{
		configured("s", "update", "", ""):                                             `streams[0].destination_sync_mode of "s" is "update". Set it`,
		configured("s", "append_dedup", "", ""):                                       `streams[0].primary_key of "s" is missing`,
		configured("s", "append", "", `,"generation_id":5,"minimum_generation_id":3`): `streams[0].minimum_generation_id of "s" is 3`,
	} {
		s := newFixture(t)
		_, err := s.try(stream)
		assert.ErrorContains(t, err, want)
		assert.NoFileExists(t, s.path)
	}
}
