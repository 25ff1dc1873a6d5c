package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Writable says why the file cannot be saved, or returns nil. A file that was
// made read-only is left alone even by root.
func (f File) Writable() error {
	info, err := os.Stat(f.Path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", f.Path)
	case info.Mode().Perm()&0o222 == 0:
		return fmt.Errorf("%s is read-only", f.Path)
	}
	file, err := os.OpenFile(f.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// Save replaces the file on disk, through any symbolic link.
func (f File) Save() error {
	if err := f.Writable(); err != nil {
		return err
	}
	var text bytes.Buffer
	if err := json.Indent(&text, append(f.JSON(), '\n'), "", "  "); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	// The file now holds secrets. Access that was given to just a group stays.
	mode := old.Mode().Perm()
	if f.use == ForLogin || mode&0o007 != 0 {
		mode = 0o600
	}
	err = Replace(path, text.Bytes(), func(fresh *os.File) error {
		return errors.Join(keepOwner(fresh, old), fresh.Chmod(mode))
	})
	if err != nil {
		// A file that is mounted into a container by itself, or that belongs to
		// someone else, can be written but not replaced.
		return overwrite(path, text.Bytes(), old.Size(), mode)
	}
	return nil
}

// Replace puts text at path atomically and durably, in a file of mode 0600
// unless prepare, which may be nil, changes that.
func Replace(path string, text []byte, prepare func(*os.File) error) error {
	fresh, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(fresh.Name()) }()
	_, err = fresh.Write(text)
	if err == nil && prepare != nil {
		err = prepare(fresh)
	}
	if err := errors.Join(err, fresh.Sync(), fresh.Close()); err != nil {
		return err
	}
	if err := os.Rename(fresh.Name(), path); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		// Not every file system can sync a directory.
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

// overwrite changes the file in one write. It first grows the file with
// blanks, so that a full disk leaves the old config whole.
func overwrite(path string, text []byte, oldSize int64, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// This fails on someone else's file, whose mode should stay as they set it.
	_ = file.Chmod(mode)
	blanks := func(n int64) []byte { return bytes.Repeat([]byte(" "), int(max(n, 0))) }
	size := int64(len(text))
	if _, err = file.WriteAt(blanks(size-oldSize), oldSize); err == nil {
		_, err = file.WriteAt(append(text, blanks(oldSize-size)...), 0)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
