// Package folder is the target that keeps one file for each table, of some Format and in some Place.
//
// A ledger in the folder lists the files that the program wrote, each with its
// Stamp and the version that it holds. One listing therefore shows what is level.
// A file with another stamp is opened, to tell whether it is still ours.
//
// The ledger may lag, or be lost in a race: an entry only ever speaks of the
// file that has its stamp, so the worst outcome is that a file is written again.
package folder

import (
	"context"
	"io"

	"source-salesforce/internal/publish"
)

// ownFolder holds the ledger. Spark, Athena and pyarrow pass over names that start with a dot.
const ownFolder = ".source-salesforce"

// Place is where the files are. Its methods are safe for concurrent use.
type Place interface {
	// Stamps looks up files by name. One that is not there has the zero Stamp.
	Stamps(ctx context.Context, names ...string) (map[string]Stamp, error)
	// Open fails with fs.ErrNotExist, then or at the first read, for a file that is not there.
	Open(ctx context.Context, name string) (File, error)
	// WithPath calls use with a path on this machine that has the file's bytes.
	WithPath(ctx context.Context, name string, use func(path string) error) error
	// NewPath returns where to make a file for Put. What a kill leaves there, the next run clears.
	NewPath() string
	// Put gives the file at path the name, in one step.
	Put(ctx context.Context, path, name string) (Stamp, error)
	Close() error
}

// File is an open file of a Place.
type File interface {
	io.ReadCloser
	io.ReaderAt
}

// Stamp moves whenever a file is written.
type Stamp struct {
	Size int64 `json:"size"`
	// Tag is a time of modification, or an ETag.
	Tag string `json:"tag"`
	// Special is set for a folder, a link or a device, which the program never makes.
	Special bool `json:"-"`
}

// Format writes and reads one kind of file.
type Format interface {
	// Extension has no dot.
	Extension() string
	Encoding() publish.Encoding
	// Write makes the file, with the owner's mark in it if it has room for one.
	Write(ctx context.Context, path string, change *publish.Change, mark string) error
	// Inspect reads no more of a file than describes it. It fails only if the file cannot be reached.
	Inspect(ctx context.Context, file io.ReaderAt, size int64) (Contents, error)
	Read(ctx context.Context, path string, into *publish.Readback) error
}

// Contents describes a file. It is zero for one that is not of the Format.
type Contents struct {
	Columns []string
	Mark    string
	// Broken is set for a file that starts as ours do, but whose columns cannot be read.
	Broken bool
}
