package store

import (
	"os"
	"path/filepath"
)

// A writer's scratch folder is its spool, beside the file, where the next writer
// finds what a killed one left. A reader's is in the temporary folder, where
// nobody would. So a reader has its folder only while it needs one.

// spillDir takes what does not fit in DuckDB's memory.
const spillDir = "duckdb"

func (f *file) ensureScratchDir() error {
	if !f.options.ReadOnly {
		return nil
	}
	return os.MkdirAll(filepath.Join(f.scratchDir, spillDir), 0o700)
}

// removeScratchDir removes a reader's folder, unless a comparison has rows in
// it. Files that are open stay readable. Where the system will not remove those,
// Close does it later.
func (f *file) removeScratchDir() {
	if !f.options.ReadOnly {
		return
	}
	_ = os.RemoveAll(filepath.Join(f.scratchDir, spillDir))
	_ = os.Remove(f.scratchDir)
}
