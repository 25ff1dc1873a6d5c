package targets

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAListOfTargetsIsNotTakenForOnePath(t *testing.T) {
	for _, text := range []string{
		"csv:out,parquet:lake",
		"csv:out, postgres://loader:hunter2@127.0.0.1/db",
		"duckdb:bi.duckdb;jdbc:PostgreSQL://loader:hunter2@127.0.0.1/db",
		"parquet:s3://bucket/prefix csv:out",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, "its own --to", text)
		require.NotContains(t, err.Error(), "hunter2")
	}
	for _, text := range []string{"csv:sales, west: 2024", "postgres://loader@first:5432,second:5432/db", "postgres://loader@first:5432,postgres:5432/db"} {
		_, err := Parse(text)
		require.NoError(t, err, text)
	}
}
