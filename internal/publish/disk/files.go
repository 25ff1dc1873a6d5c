package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"source-salesforce/internal/fault"
)

// WriteFile makes a new file of all that from has.
func WriteFile(path string, from io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}

// Sync waits until a file's bytes are on the disk.
func Sync(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Explain gives a failure of the file system its class and remedy.
func Explain(err error) error {
	if _, classed := errors.AsType[*fault.Error](err); classed {
		return err
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return fault.Configf("the disk is full: %w", err).Fix("Free some space and run again; the target keeps the last publish.")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fault.Configf("%w", err).Fix("Give this user access to it, or publish somewhere else.")
	case errors.Is(err, syscall.ENOTDIR):
		return fault.Configf("%w", err).Fix("Choose a path that has no file where a folder is needed.")
	case errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.ELOOP):
		return fault.Configf("%w", err).Fix("Choose another path.")
	}
	return err
}
