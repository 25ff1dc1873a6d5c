package files

import (
	"cmp"
	"context"
	"errors"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
)

// settle makes an outcome true of the folder, and notes it for the ledger.
func (p *pass) settle(ctx context.Context, o *outcome) {
	if o.status == failed && p.interrupted(ctx) != nil {
		p.stale = true // The file is still due, so the pass must not end as if it were not.
		return
	}
	e := o.held
	e.Object = o.source.Object
	e.Field = o.source.Field
	e.ID = o.id
	e.Status = o.status
	e.Version = o.version
	e.Round = p.round
	e.Reason = ""
	if err := p.apply(o, &e); err != nil {
		o.status = failed
		o.err = explain(errors.Join(err, p.shelf.folder.discard(o)), p.shelf.path)
		e.Status = failed
	}
	p.tell(o, &e)
	p.unsaved = append(p.unsaved, e)
	p.meter.count(o)
}

// apply leaves the entry describing the file that we hold, whether or not it fails.
func (p *pass) apply(o *outcome, e *entry) error {
	folder := p.shelf.folder
	switch o.status {
	case failed, notFound:
		return nil
	case tooLarge, noContent:
		if err := folder.remove(e.Path); err != nil {
			return err
		}
		e.describe("", digest{bytes: o.content.bytes})
		return nil
	}
	line := arrival{entry: *e}
	line.describe(o.path, o.content)
	if e.Path != o.path {
		line.Replaces = e.Path
		// A download may have taken hours, in which somebody can have taken the name.
		if occupant, err := folder.look(o.path); o.from != "" && (occupant != nil || err != nil) {
			return cmp.Or(err, folder.inTheWay(o.path))
		}
	}
	if err := p.journal.write(line); err != nil {
		return err
	}
	if o.from != "" {
		if err := folder.install(o.from, o.path); err != nil {
			return err
		}
	}
	*e = line.entry
	if err := folder.remove(line.Replaces); err != nil {
		p.log.Warnf("The earlier version of %s %s stays: %v", e.Object, e.ID, err)
	}
	return nil
}

func (e *entry) describe(path string, content digest) {
	e.Path = path
	e.Bytes = content.bytes
	e.SHA256 = content.sha256
}

// tell names a file that was not stored, and keeps count of the failures.
func (p *pass) tell(o *outcome, e *entry) {
	switch o.status {
	case tooLarge:
		e.Reason = "it is larger than max_file_bytes"
		p.log.Warnf("%s is left out: it has %s or more, and max_file_bytes is %s", e.name(), size(e.Bytes), size(p.manifest.MaxBytes))
	case notFound:
		e.Reason = "Salesforce did not find the record's content"
		p.log.Warnf("%s: %s. It may have just been deleted; otherwise the next sync asks again", e.name(), e.Reason)
	case failed:
		e.Reason = salesforce.Reason(o.err).Error()
		p.log.Warnf("%s failed: %v", e.name(), o.err)
	}
	if isDiskFailure(o.err) || salesforce.IsOutage(o.err) && !errors.Is(o.err, errMismatch) {
		p.trouble++
		p.cause = o.err
	} else if o.downloaded {
		p.trouble = 0
	}
	// Another run is worth making if it can mend any of them.
	if o.err != nil && (p.cause == nil || fault.KindOf(o.err) == fault.Transient) {
		p.cause = o.err
	}
}
