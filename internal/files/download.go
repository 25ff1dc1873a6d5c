package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
)

var (
	errMismatch = errors.New("the download is not the file that its record describes")
	errTooLarge = errors.New("the file is larger than max_file_bytes")
	errEmpty    = errors.New("the org does not relay the file")
)

// outcome is what came of a task, before anything is renamed or noted.
type outcome struct {
	task
	status status
	// path and content describe a stored file. For one that is too large, content has only the size.
	path    string
	content digest
	// from is the file that has to be renamed to path, or is empty if the content is there already.
	from string
	// downloaded is set if from is an incoming file.
	downloaded bool
	err        error
}

// downloader is safe for concurrent use. It writes only incoming files.
type downloader struct {
	client   *salesforce.Client
	folder   *folder
	maxBytes int64
}

func (d *downloader) do(ctx context.Context, t task) outcome {
	result := outcome{task: t, status: stored}
	err := d.obtain(ctx, &result)
	switch {
	case err == nil:
	case errors.Is(err, errTooLarge):
		result.status = tooLarge
		result.content.bytes = max(t.size, d.maxBytes+1)
	case salesforce.IsNotFound(err) && t.promisesContent() && t.wasTried():
		// A record that had only just been deleted would be marked so by now.
		result.status = failed
		result.err = errors.New("the record is live and has a size, but Salesforce does not find its content")
	case salesforce.IsNotFound(err) && t.promisesContent():
		result.status = notFound
	case salesforce.IsNotFound(err), errors.Is(err, errEmpty), t.external && salesforce.IsRefusal(err) && d.client.Halted() == nil:
		result.status = noContent
	default:
		result.status = failed
		result.err = explain(err, d.folder.Name())
	}
	return result
}

// wasTried reports that this version has been asked for in vain before.
func (t *task) wasTried() bool {
	return t.held.Version == t.version && (t.held.Status == notFound || t.held.Status == failed)
}

// obtain finds the content on the disk, or else downloads it.
func (d *downloader) obtain(ctx context.Context, o *outcome) (err error) {
	if o.path, err = o.source.path(o.id, o.extension); err != nil {
		return err
	}
	occupant, err := d.folder.look(o.path)
	if err != nil {
		return err
	}
	if found, err := d.findOnDisk(ctx, o, occupant != nil); found || err != nil {
		return err
	}
	if o.size > d.maxBytes {
		return errTooLarge
	}
	foreign := occupant != nil && (o.path != o.held.Path || !occupant.Mode().IsRegular())
	if foreign && !o.couldBe(occupant) {
		return d.folder.inTheWay(o.path)
	}
	if err := d.download(ctx, o); err != nil || !foreign {
		return err
	}
	// Without a checksum, only the download tells whether the file in the way is the same.
	there, err := d.folder.digestOf(ctx, o.path, false)
	if err := errors.Join(err, d.folder.discard(o)); err != nil {
		return err
	}
	if there.sha256 != o.content.sha256 {
		return d.folder.inTheWay(o.path)
	}
	return nil
}

// couldBe reports that a file which no checksum has vouched for may still be the record's content.
func (r *record) couldBe(file fs.FileInfo) bool {
	return file.Mode().IsRegular() && r.checksum == "" && (r.size == unknownSize || r.size == file.Size())
}

// findOnDisk spares the call for content that has only changed its name, or that its checksum vouches for.
func (d *downloader) findOnDisk(ctx context.Context, o *outcome, nameTaken bool) (found bool, err error) {
	candidate := o.held.Path
	if nameTaken {
		candidate = o.path
	}
	sameVersion := o.held.Status == stored && o.held.Version == o.version
	if !pathShape.MatchString(candidate) || o.checksum == "" && !sameVersion {
		return false, nil
	}
	there, err := d.folder.digestOf(ctx, candidate, o.checksum != "")
	vouched := o.checksum != "" && there.md5 == o.checksum || sameVersion && there.sha256 == o.held.SHA256
	if err != nil || !vouched {
		return false, err
	}
	o.content = there
	if !nameTaken {
		o.from = candidate
	}
	return true, nil
}

// download leaves an incoming file only if that is whole.
func (d *downloader) download(ctx context.Context, o *outcome) error {
	file, name, err := d.folder.createIncoming()
	if err != nil {
		return err
	}
	o.from = name
	o.downloaded = true
	blob := salesforce.Blob{Object: o.source.Object, ID: o.id, Field: o.source.Field, Bytes: o.expectedSize()}
	err = d.client.Download(ctx, blob, func(body io.Reader) error { return d.receive(file, body, o) })
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, d.folder.discard(o))
	}
	return nil
}

// expectedSize distrusts the size 0 of a file that Salesforce does not hold.
func (r *record) expectedSize() int64 {
	if r.size < 0 || r.external && r.size == 0 {
		return unknownSize
	}
	return r.size
}

// receive is one attempt. It reads at most one byte more than it can use.
func (d *downloader) receive(file *os.File, body io.Reader, o *outcome) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	most := o.expectedSize()
	if most == unknownSize {
		most = d.maxBytes
	}
	got, err := copyAndDigest(file, io.LimitReader(body, most+1), o.checksum != "")
	if err != nil {
		return err
	}
	before := o.content
	o.content = got
	err = o.check(got, d.maxBytes)
	switch {
	case !errors.Is(err, errMismatch):
		return err
	case got == before:
		// The same bytes twice are no accident of the network.
		return fault.Transientf("%w", err).Fix("It may have just changed; run again.")
	}
	return salesforce.Damaged(err)
}

// check compares a download with its record.
func (r *record) check(got digest, maxBytes int64) error {
	size := r.expectedSize()
	switch {
	case r.external && got.bytes == 0:
		return errEmpty
	case size == unknownSize && got.bytes > maxBytes:
		return errTooLarge
	case size != unknownSize && got.bytes > size:
		return fmt.Errorf("%w: it is longer than the size of %d bytes", errMismatch, size)
	case size != unknownSize && got.bytes < size:
		return fmt.Errorf("%w: it has %d bytes, and the size is %d", errMismatch, got.bytes, size)
	case got.md5 != r.checksum:
		return fmt.Errorf("%w: its MD5 is %s, and the checksum is %s", errMismatch, got.md5, r.checksum)
	}
	return nil
}

// discard removes an outcome's incoming file, if it has one.
func (f *folder) discard(o *outcome) error {
	if !o.downloaded {
		return nil
	}
	name := o.from
	o.from = ""
	o.downloaded = false
	return f.Remove(name)
}
