//go:build iceberg

package iceberg

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

func TestOneTargetHasOneName(t *testing.T) {
	for text, name := range map[string]string{
		"iceberg:http://localhost:8181":                                    "iceberg:http://localhost:8181?namespace=salesforce",
		"iceberg:HTTP://LocalHost:8181/?timeout=1m&expire_after=P7D":       "iceberg:http://localhost:8181?namespace=salesforce",
		"iceberg:https://localhost/api/?namespace=raw.crm&warehouse=lake":  "iceberg:https://localhost/api?warehouse=lake&namespace=raw.crm",
		"iceberg:https://localhost?warehouse=s3://lake/a b&sigv4=s3tables": "iceberg:https://localhost?warehouse=s3%3A%2F%2Flake%2Fa+b&namespace=salesforce",
	} {
		parsed, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, name, parsed.String())
	}
}

func TestDurationsAreReadInBothForms(t *testing.T) {
	parsed, err := Parse("iceberg:http://localhost?expire_after=P7D&timeout=90s")
	require.NoError(t, err)
	assert.Equal(t, 7*24*time.Hour, parsed.(address).expireAfter)
	assert.Equal(t, 90*time.Second, parsed.(address).timeout)
}

func TestABadAddressIsRefusedWithoutItsSecrets(t *testing.T) {
	for text, message := range map[string]string{
		"iceberg:":                                            "not the URL",
		"iceberg:s3://hunter2":                                "not the URL",
		"iceberg:http://me:hunter2%@localhost":                "not the URL",
		"iceberg:http://me:hunter2@localhost":                 tokenVariable,
		"iceberg:http://localhost?token=hunter2":              tokenVariable,
		"iceberg:http://localhost?warehouse=hunter2%":         "not a URL's query",
		"iceberg:http://localhost?namespace=a&namespace=b":    "more than once",
		"iceberg:http://localhost?namespace=":                 "cannot be an Iceberg namespace",
		"iceberg:http://localhost?namespace=a/../b":           "cannot be an Iceberg namespace",
		"iceberg:http://localhost?expire_after=-1h":           "expire_after",
		"iceberg:http://localhost?expire_after=in%20due%20co": "expire_after",
		"iceberg:http://localhost?timeout=0s":                 "above zero",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, message, text)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Equal(t, fault.Config, fault.KindOf(err))
	}
}

func FuzzNameParsesToItself(f *testing.F) {
	f.Add("iceberg:https://localhost:8181/a%2Fb/?warehouse=s3://lake&namespace=raw.größe")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := Parse(text); err == nil {
			again, err := Parse(parsed.String())
			require.NoError(t, err)
			assert.Equal(t, parsed.String(), again.String())
		}
	})
}
