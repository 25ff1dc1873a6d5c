package publish

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/store"
)

// Beside FILE, the folder FILE.publish has a folder of notes for each target, with these in it.
const (
	notesSuffix = store.NotesSuffix
	statusFile  = "status.json"
	lockFile    = "lock"
	scratchDir  = "work"
	stampsDir   = "stamps"
)

// Status is what the notes beside a file say of one target.
type Status struct {
	Target string `json:"target"`
	// PublishedAt is the start of the last publish that brought every table level, and zero if none has.
	PublishedAt time.Time `json:"published_at,omitzero"`
	// Objects holds that publish's --objects.
	Objects   []string  `json:"objects,omitempty"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// Differing lists the tables that a check found wrong, until they are mended.
	Differing []string `json:"differing_tables,omitempty"`
	// Error is that of the last publish.
	Error string `json:"error,omitempty"`
}

// ReadStatus returns the targets that the DuckDB file at path was published to, by name.
func ReadStatus(path string) ([]Status, error) {
	path, err := store.ExistingPath(path)
	if err != nil {
		return nil, err
	}
	targets, _ := os.ReadDir(path + notesSuffix) // a file that was never published has no notes
	all := []Status{}
	for _, target := range targets {
		if status := readStatus(filepath.Join(path+notesSuffix, target.Name())); status.Target != "" {
			all = append(all, status)
		}
	}
	slices.SortFunc(all, func(a, b Status) int { return strings.Compare(a.Target, b.Target) })
	return all, nil
}

// readStatus takes a missing or damaged note for none.
func readStatus(dir string) (status Status) {
	text, err := os.ReadFile(filepath.Join(dir, statusFile))
	if err != nil || json.Unmarshal(text, &status) != nil {
		return Status{}
	}
	return status
}

// after returns the status once a run that began at the given time has ended.
func (s Status) after(report *TargetReport, o Options, began time.Time) Status {
	s.Target = report.Target
	s.Differing = slices.Clone(s.Differing)
	for _, table := range report.Tables {
		if table.Result != Failed {
			s.Differing = slices.DeleteFunc(s.Differing, func(name string) bool { return name == table.Table })
		}
		if table.Result == Different {
			s.Differing = append(s.Differing, table.Table)
		}
	}
	if !o.Check {
		s.Error = report.Error
	}
	switch {
	case report.Error != "":
	case o.Check:
		s.CheckedAt = began
	default:
		s.PublishedAt = began
		s.Objects = o.Objects
	}
	return s
}

// notes is one target's folder, held under its lock.
type notes struct {
	dir    string
	lock   *flock.Flock
	status Status
	log    logs.Logger
	// temporary is set when the file's own folder cannot be written.
	temporary bool
}

func nameHash(name string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))) }

func openNotes(ctx context.Context, path, target string, log logs.Logger) (*notes, error) {
	n := &notes{dir: filepath.Join(path+notesSuffix, nameHash(target)), log: log}
	err := n.take(ctx, target)
	if _, unwritable := errors.AsType[*fs.PathError](err); unwritable {
		log.Warnf("Cannot keep notes beside the file (%v), so status will not show this run, and the next publish will not learn what a check finds", err)
		n.temporary = true
		if n.dir, err = os.MkdirTemp("", "source-salesforce-"); err == nil {
			err = n.take(ctx, target)
		}
	}
	return n, err
}

// take locks the folder, and clears away the working files of a run that was killed.
func (n *notes) take(ctx context.Context, target string) (err error) {
	if err := os.MkdirAll(filepath.Join(n.dir, stampsDir), 0o755); err != nil {
		return err
	}
	if n.lock, err = Lock(ctx, filepath.Join(n.dir, lockFile), target, n.log); err != nil {
		return err
	}
	n.status = readStatus(n.dir)
	if err := errors.Join(os.RemoveAll(n.scratchDir()), os.Mkdir(n.scratchDir(), 0o700)); err != nil {
		return errors.Join(err, n.lock.Unlock())
	}
	return nil
}

// Lock takes the lock file at path, and waits for as long as another publish to the target has it.
func Lock(ctx context.Context, path, target string, log logs.Logger) (*flock.Flock, error) {
	const poll = 50 * time.Millisecond
	lock := flock.New(path, flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if locked || err != nil {
		return lock, err
	}
	log.Infof("Another publish to %s is under way; waiting", target)
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return nil, fault.Transientf("wait for another publish: %w", err)
	}
	return lock, nil
}

func (n *notes) scratchDir() string { return filepath.Join(n.dir, scratchDir) }

func (n *notes) suspects(table string) bool { return slices.Contains(n.status.Differing, table) }

// record notes how a run ended. A check that could reach nothing leaves no trace of a mistyped target.
func (n *notes) record(report *TargetReport, o Options, began time.Time) {
	if len(report.Tables) == 0 && (o.Check || len(o.Objects) > 0) {
		return
	}
	text, err := json.Marshal(n.status.after(report, o, began.UTC()))
	fresh := filepath.Join(n.scratchDir(), statusFile)
	if err == nil {
		err = os.WriteFile(fresh, text, 0o644)
	}
	if err == nil {
		err = os.Rename(fresh, filepath.Join(n.dir, statusFile))
	}
	if err != nil {
		n.log.Warnf("Cannot note the outcome for %s beside the file: %v", report.Target, err)
	}
}

// close leaves what it cannot remove to the next run.
func (n *notes) close() {
	_ = os.RemoveAll(n.scratchDir())
	_ = n.lock.Unlock()
	if n.temporary {
		_ = os.RemoveAll(n.dir)
	}
}
