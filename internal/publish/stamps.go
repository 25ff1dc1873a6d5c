package publish

import (
	"context"
	"os"
	"path/filepath"
)

// A large table's keys and stamps are saved after each publish, under the version
// that they belong to. The next publish can then find what changed without
// reading the target. They are only a shortcut: every failure here is passed
// over, and the target is asked instead.

// minRowsForStamps is the size below which asking the target is as quick.
const minRowsForStamps = 10_000

func (n *notes) stampsPath(table, version string) string {
	return filepath.Join(n.dir, stampsDir, nameHash(table), nameHash(version)+".parquet")
}

func (n *notes) saveStamps(ctx context.Context, table *Table, version string) {
	path := n.stampsPath(table.Name, version)
	_ = os.RemoveAll(filepath.Dir(path))
	if table.Key == "" || table.Rows < minRowsForStamps || n.temporary {
		return
	}
	fresh := filepath.Join(n.scratchDir(), nameHash(table.Name)+".stamps")
	if table.SaveStamps(ctx, fresh) == nil && os.Mkdir(filepath.Dir(path), 0o700) == nil {
		_ = os.Rename(fresh, path)
	}
}

// deltaFromStamps returns nil if the stamps of that version are not at hand.
func (n *notes) deltaFromStamps(ctx context.Context, table *Table, version string) *Delta {
	path := n.stampsPath(table.Name, version)
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	delta, _ := table.DeltaFromStamps(ctx, path)
	return delta
}
