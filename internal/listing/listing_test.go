package listing

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
)

var columns = []string{"id", "stamp"}

// numbered has rows of every kind of cell.
func numbered(from, to int) *rows.Batch {
	batch := &rows.Batch{Width: len(columns)}
	for i := from; i < to; i++ {
		stamps := []rows.Cell{rows.Null, batch.Store(nil), batch.Store([]byte("a\r\nb")), batch.Store([]byte("NaN")).AsMisfit()}
		batch.Cells = append(batch.Cells, batch.Store(fmt.Append(nil, "row ", i)), stamps[i%len(stamps)])
	}
	return batch
}

func spell(batch *rows.Batch) (cells []string) {
	for _, cell := range batch.Cells {
		cells = append(cells, fmt.Sprint(string(batch.Text(cell)), cell.IsNull(), cell.Misfit()))
	}
	return cells
}

func resume(t *testing.T, f *File, mark plan.Mark) (cells []string, err error) {
	t.Cleanup(f.Close)
	err = f.Resume(mark, func(batch *rows.Batch) error {
		cells = append(cells, spell(batch)...)
		return nil
	})
	return cells, err
}

func add(t *testing.T, f *File, from, to int) plan.Mark {
	require.NoError(t, f.Add(numbered(from, to)))
	mark, err := f.Mark()
	require.NoError(t, err)
	return mark
}

func TestAListingComesBackAsFarAsItsMark(t *testing.T) {
	database := filepath.Join(t.TempDir(), "crm.duckdb")
	first := New(database, "Account", columns)
	mark := add(t, first, 0, 30_000)
	add(t, first, 70_000, 70_010)
	first.Close()

	second := New(database, "ACCOUNT", columns)
	cells, err := resume(t, second, mark)
	require.NoError(t, err)
	require.Equal(t, spell(numbered(0, 30_000)), cells)

	mark = add(t, second, 30_000, 30_003)
	cells, err = resume(t, New(database, "Account", columns), mark)
	require.NoError(t, err)
	require.Equal(t, spell(numbered(0, 30_003)), cells)
}

func TestAListingThatIsNotTheMarkedOneGivesNoRow(t *testing.T) {
	for name, spoil := range map[string]func(database string, f *File) error{
		"removed":   func(_ string, f *File) error { return f.Remove() },
		"all gone":  func(database string, _ *File) error { return RemoveAll(database) },
		"cut short": func(_ string, f *File) error { return os.Truncate(f.path, 9) },
		"zeroed":    func(_ string, f *File) error { return os.WriteFile(f.path, make([]byte, 1000), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			database := filepath.Join(t.TempDir(), "crm.duckdb")
			f := New(database, "Account", columns)
			defer f.Close()
			mark := add(t, f, 0, 8)
			_, err := resume(t, New(database, "Account", []string{"id", "other"}), mark)
			require.ErrorIs(t, err, ErrLost)

			require.NoError(t, spoil(database, f))
			cells, err := resume(t, New(database, "Account", columns), mark)
			require.ErrorIs(t, err, ErrLost)
			require.Empty(t, cells)
		})
	}
}
