// Package listing keeps the Ids and stamps that a sweep has listed in a file
// beside the database, so that an interrupted sweep need not list them again.
//
// The file is trusted only as far as a Mark that was saved with the object's
// state. The mark holds a checksum, so a file that a power cut has torn, or that
// belongs to another attempt, is found out, and nothing has to be synced to disk.
package listing

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
)

const infix = ".sweep-"

// Each cell is stored as one number, its length times four plus one of these, and then its text.
const (
	value = iota
	null
	misfit
	kindBits = 2
)

// File is one object's listing. Nothing is on disk until there is a batch's worth of rows, or a Mark.
type File struct {
	path    string
	width   int
	file    *os.File
	pending []byte
	sum     hash.Hash32
	mark    plan.Mark
}

// New returns an empty listing of an object's columns, for the database at a path.
func New(database, object string, columns []string) *File {
	name := sha256.Sum256([]byte(strings.ToLower(object)))
	f := &File{path: fmt.Sprintf("%s%s%x", database, infix, name[:8]), width: len(columns), sum: crc32.NewIEEE()}
	// A mark of other columns then fits no file.
	_, _ = fmt.Fprint(f.sum, columns)
	return f
}

// ErrLost says that the file does not hold what a mark stands for. The File is then of no use.
var ErrLost = errors.New("the earlier listing is not there")

// Resume hands over the rows up to a mark, and drops any after it. It comes before any Add.
func (f *File) Resume(mark plan.Mark, each func(*rows.Batch) error) (err error) {
	if f.file, err = os.OpenFile(f.path, os.O_RDWR, 0); err != nil {
		return ErrLost
	}
	if _, err := io.CopyN(f.sum, f.file, mark.Bytes); err != nil || f.sum.Sum32() != mark.Checksum {
		return ErrLost
	}
	if err := f.file.Truncate(mark.Bytes); err != nil {
		return err
	}
	f.mark = mark
	stored := bufio.NewReader(io.NewSectionReader(f.file, 0, mark.Bytes))
	batch := rows.Batch{Width: f.width}
	for left := mark.Rows; left > 0; left-- {
		if err := readRow(stored, &batch); err != nil {
			return fmt.Errorf("read %s: %w", f.path, err)
		}
		if batch.Full() || left == 1 {
			if err := each(&batch); err != nil {
				return err
			}
			batch.Reset()
		}
	}
	return nil
}

func readRow(stored *bufio.Reader, batch *rows.Batch) error {
	for range batch.Width {
		heading, err := binary.ReadUvarint(stored)
		if err != nil {
			return err
		}
		start := len(batch.Buf)
		batch.Buf = append(batch.Buf, make([]byte, heading>>kindBits)...)
		if _, err := io.ReadFull(stored, batch.Buf[start:]); err != nil {
			return err
		}
		cell := rows.Span(start, len(batch.Buf))
		switch heading % (1 << kindBits) {
		case null:
			cell = rows.Null
		case misfit:
			cell = cell.AsMisfit()
		}
		batch.Cells = append(batch.Cells, cell)
	}
	return nil
}

// Add appends rows.
func (f *File) Add(batch *rows.Batch) error {
	for _, cell := range batch.Cells {
		kind := value
		if cell.IsNull() {
			kind = null
		} else if cell.Misfit() {
			kind = misfit
		}
		f.pending = binary.AppendUvarint(f.pending, uint64(cell.Len()<<kindBits|kind))
		f.pending = append(f.pending, batch.Text(cell)...)
	}
	f.mark.Rows += int64(batch.Len())
	if len(f.pending) < rows.BatchBytes {
		return nil
	}
	return f.flush()
}

// Rows counts the rows so far.
func (f *File) Rows() int64 { return f.mark.Rows }

// Mark writes out the rows so far, and returns what Resume takes to get them back.
func (f *File) Mark() (plan.Mark, error) {
	err := f.flush()
	return f.mark, err
}

func (f *File) flush() (err error) {
	if f.file == nil {
		if f.file, err = os.OpenFile(f.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
	}
	// Writing at an offset lets a second try mend a write that failed halfway.
	if _, err := f.file.WriteAt(f.pending, f.mark.Bytes); err != nil {
		return err
	}
	_, _ = f.sum.Write(f.pending) // a hash takes every write
	f.mark.Bytes += int64(len(f.pending))
	f.mark.Checksum = f.sum.Sum32()
	f.pending = f.pending[:0]
	return nil
}

// Close leaves the file for a later Resume, whose checksum finds out a failure.
func (f *File) Close() {
	_ = f.file.Close() // nil is refused harmlessly
}

// Remove deletes the file, also if an earlier run wrote it.
func (f *File) Remove() error {
	f.Close()
	return remove(f.path)
}

// RemoveAll deletes the listings of all objects of the database at a path.
func RemoveAll(database string) error {
	entries, err := os.ReadDir(filepath.Dir(database))
	for _, entry := range entries {
		name, isOurs := strings.CutPrefix(entry.Name(), filepath.Base(database)+infix)
		if isOurs && len(name) == 16 && strings.Trim(name, "0123456789abcdef") == "" {
			err = errors.Join(err, remove(database+infix+name))
		}
	}
	return err
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
