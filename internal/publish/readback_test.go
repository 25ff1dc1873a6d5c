package publish_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/store"
)

// manyLines gives lines of CSV until left is used up.
type manyLines struct{ left int }

func (m *manyLines) Read(into []byte) (int, error) {
	if m.left <= 0 {
		return 0, io.EOF
	}
	n := copy(into, bytes.Repeat([]byte(strings.Repeat("a", 1000)+",b\n"), 64))
	m.left -= n
	return n, nil
}

func TestAStrayQuoteDoesNotDrawAWholeCopyIntoMemory(t *testing.T) {
	t.Parallel()
	file := publishtest.NewFile(t)
	file.Upsert(publishtest.Plain("account"))
	export, err := store.OpenExport(t.Context(), file.Path, t.TempDir(), logs.Logger{})
	require.NoError(t, err)
	defer func() { require.NoError(t, export.Close()) }()
	tables, err := export.Tables(t.Context(), func(*store.ExportTable) bool { return true })
	require.NoError(t, err)
	readback, err := tables[0].NewReadback(t.Context(), func(int64) {})
	require.NoError(t, err)

	rest := &manyLines{left: 256 << 20}
	var misshapen *store.ShapeError
	require.ErrorAs(t, readback.AddCSV(t.Context(), io.MultiReader(strings.NewReader(`"`), rest)), &misshapen)
	require.Greater(t, rest.left, 128<<20)
}
