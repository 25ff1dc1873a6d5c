package acceptance

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"source-salesforce/internal/shareddata"
)

var metadataFiles = map[string]string{"source": "../metadata.yaml", "destination": "../destination/metadata.yaml"}

func decodeMetadata(t *testing.T, path string, target any) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, target))
}

func TestMetadataFitsItsSchema(t *testing.T) {
	text, err := os.ReadFile(shareddata.Path(t, "airbyte/metadata/ConnectorMetadataDefinitionV0.json"))
	require.NoError(t, err)
	// The published schema needs two repairs. Its references start at the root,
	// which its nested ids hide, and the part that only Airbyte's registry fills
	// is not valid JSON Schema.
	var published map[string]any
	require.NoError(t, json.Unmarshal(bytes.ReplaceAll(text, []byte(`"$id"`), []byte(`"$comment"`)), &published))
	fields := published
	for _, key := range []string{"properties", "data", "properties"} {
		fields, _ = fields[key].(map[string]any)
	}
	delete(fields, "generated")
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("metadata.json", published))
	schema, err := compiler.Compile("metadata.json")
	require.NoError(t, err)
	for _, path := range metadataFiles {
		var metadata any
		decodeMetadata(t, path, &metadata)
		assert.NoError(t, schema.Validate(metadata), path)
	}
	assert.Error(t, schema.Validate(map[string]any{"metadataSpecVersion": "1.0", "data": map[string]any{}}))
}

func TestMetadataAgreesWithTheImageLabels(t *testing.T) {
	dockerfile, err := os.ReadFile("../Dockerfile")
	require.NoError(t, err)
	for target, path := range metadataFiles {
		var metadata struct {
			Data struct {
				Type       string `yaml:"connectorType"`
				Repository string `yaml:"dockerRepository"`
				Tag        string `yaml:"dockerImageTag"`
			} `yaml:"data"`
		}
		decodeMetadata(t, path, &metadata)
		assert.Equal(t, target, metadata.Data.Type)
		assert.Regexp(t, " AS "+target+`\s+LABEL io.airbyte.name=`+regexp.QuoteMeta(metadata.Data.Repository)+`\s`, string(dockerfile))
		assert.Regexp(t, "LABEL io.airbyte.version="+regexp.QuoteMeta(metadata.Data.Tag)+`\s`, string(dockerfile))
	}
}
