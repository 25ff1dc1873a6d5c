package files

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"source-salesforce/internal/fault"
)

const directoryMode = 0o750

// folder is files_path, opened so that no name can lead out of it.
type folder struct {
	*os.Root
	incoming string
}

func openFolder(at, incoming string) (*folder, error) {
	root, err := os.OpenRoot(at)
	if err != nil {
		return nil, err
	}
	return &folder{Root: root, incoming: incoming}, nil
}

// close has nothing to report, as the handle of a directory holds no data.
func (f *folder) close() { _ = f.Close() }

// look returns nil where nothing has the name.
func (f *folder) look(name string) (fs.FileInfo, error) {
	info, err := f.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// remove deletes a file of ours. A link or a directory in its place is somebody else's.
func (f *folder) remove(name string) error {
	if !pathShape.MatchString(name) {
		return nil
	}
	info, err := f.look(name)
	if info == nil || !info.Mode().IsRegular() {
		return err
	}
	return f.Remove(name)
}

// createIncoming makes a file for a download, and returns its name within the folder.
func (f *folder) createIncoming() (*os.File, string, error) {
	if err := f.MkdirAll(f.incoming, directoryMode); err != nil {
		return nil, "", err
	}
	name := path.Join(f.incoming, rand.Text()+".part")
	file, err := f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	return file, name, err
}

// install gives a whole file its name.
func (f *folder) install(from, name string) error {
	if err := f.MkdirAll(path.Dir(name), directoryMode); err != nil {
		return err
	}
	return f.Rename(from, name)
}

// syncDirectories waits until the renames and removals of these entries' files are on the disk, where the file system can tell.
func (f *folder) syncDirectories(entries []entry) {
	synced := map[string]bool{}
	for i := range entries {
		name := path.Dir(entries[i].Path)
		if synced[name] {
			continue
		}
		synced[name] = true
		if directory, err := f.Open(name); err == nil {
			_ = directory.Sync()
			_ = directory.Close()
		}
	}
}

// digest sums up a file's content.
type digest struct {
	bytes       int64
	sha256, md5 string
}

// copyAndDigest leaves out the MD5 unless it is asked for.
func copyAndDigest(to io.Writer, from io.Reader, withMD5 bool) (digest, error) {
	strong := sha256.New()
	weak := md5.New()
	writers := []io.Writer{to, strong}
	if withMD5 {
		writers = append(writers, weak)
	}
	sum := func(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)) }
	size, err := io.Copy(io.MultiWriter(writers...), from)
	found := digest{bytes: size, sha256: sum(strong)}
	if withMD5 {
		found.md5 = sum(weak)
	}
	return found, err
}

// interruptible lets a signal end the reading of a large file.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.from.Read(p)
}

// digestOf returns the zero digest where no regular file has the name.
func (f *folder) digestOf(ctx context.Context, name string, withMD5 bool) (digest, error) {
	if info, err := f.look(name); info == nil || !info.Mode().IsRegular() {
		return digest{}, err
	}
	file, err := f.Open(name)
	if err != nil {
		return digest{}, err
	}
	defer func() { _ = file.Close() }()
	return copyAndDigest(io.Discard, interruptible{ctx, file}, withMD5)
}

// holds reports whether an entry's file is there, with the content that was written.
func (f *folder) holds(ctx context.Context, e *entry) (bool, error) {
	found, err := f.digestOf(ctx, e.Path, false)
	return found.sha256 != "" && found.sha256 == e.SHA256, err
}

// inTheWay is the failure of a file whose name something else has.
func (f *folder) inTheWay(name string) error {
	return fault.Configf("%s was not written by this program and is left as it is, but the download needs its name", path.Join(f.Name(), name)).
		Fix("Move it away.")
}

// explain gives a failure of the file system its class and remedy.
func explain(err error, at string) error {
	if _, classed := errors.AsType[*fault.Error](err); classed || !isDiskFailure(err) {
		return err
	}
	cause := fmt.Errorf("files_path %s: %w", at, err)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return fault.Configf("the disk is full at %w", cause).Fix("Free some space or lower max_file_bytes, and run again.")
	}
	return fault.Configf("%w", cause).Fix("Make it a folder that this user can write, with no link or mount inside it, or choose another.")
}

func isDiskFailure(err error) bool {
	_, ofPath := errors.AsType[*fs.PathError](err)
	_, ofRename := errors.AsType[*os.LinkError](err)
	return ofPath || ofRename
}
