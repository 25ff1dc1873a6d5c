package store

// An edition names what a file's tables hold, and is found without attaching the
// file. Two looks that give one edition saw the same tables. The converse need not hold.
//
// It is a stamp of the file's bytes, which any write moves. A sync that finds
// nothing still writes its progress, though. So a writer follows the stamp through
// each write that is known to change no table. If there was no other write, it
// notes beside the file that the new stamp stands for the old edition.

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

const (
	// NotesSuffix ends the name of the folder in which publishes keep their notes, beside the file.
	NotesSuffix = ".publish"
	editionFile = "edition.json"
	// headerBytes covers DuckDB's three headers, which count the checkpoints.
	headerBytes = 3 * 4096
)

// stampOf moves with each commit, however coarse the clock, since that grows a log or
// rewrites a header. The caller keeps other writers out. A failure gives a stamp that equals no other.
func stampOf(file *os.File) string {
	hash := sha256.New()
	for _, suffix := range append([]string{""}, logSuffixes...) {
		switch info, err := os.Stat(file.Name() + suffix); {
		case err == nil:
			_, _ = fmt.Fprintln(hash, suffix, info.Size(), info.ModTime().UnixNano())
		case !errors.Is(err, fs.ErrNotExist):
			return rand.Text()
		}
	}
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, headerBytes)); err != nil || !isAtItsPath(file) {
		return rand.Text()
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func isAtItsPath(file *os.File) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(file.Name())
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

// editionNote says that the file with this stamp is of this edition.
type editionNote struct {
	Stamp   string `json:"stamp"`
	Edition string `json:"edition"`
}

func editionPath(file *os.File) string { return filepath.Join(file.Name()+NotesSuffix, editionFile) }

// editionOf takes a missing, damaged or outdated note for none.
func editionOf(file *os.File) editionNote {
	stamp := stampOf(file)
	var noted editionNote
	text, err := os.ReadFile(editionPath(file))
	if err != nil || json.Unmarshal(text, &noted) != nil || noted.Stamp != stamp {
		return editionNote{Stamp: stamp, Edition: stamp}
	}
	return noted
}

// followedEdition is what a writer knows of the edition. Once Stamp is left behind, it stays so.
type followedEdition struct {
	editionNote
	// file stays open until the database is detached, since closing it would drop DuckDB's lock.
	file *os.File
	// states is the part of the progress that an Export reads.
	states map[string]exportState
}

// followEdition is for a writer that has just attached the file. It is of no use to one
// that was never published, nor to a follower, which writes only when a table changes.
func (s *session) followEdition() {
	if _, err := os.Stat(s.path + NotesSuffix); err != nil || s.options.Share || s.err != nil {
		return
	}
	if file, err := os.Open(s.path); err == nil {
		s.edition = &followedEdition{editionNote: editionOf(file), file: file, states: s.exportStates()}
	}
}

// keepingEdition runs a write, which reports whether it has left every table as it was.
func (s *session) keepingEdition(write func() (kept bool)) {
	followed := s.edition != nil && s.edition.Stamp == stampOf(s.edition.file)
	if write() && followed && s.err == nil {
		s.edition.Stamp = stampOf(s.edition.file)
	}
}

// noteEdition comes after the last write, while the file is still locked.
func (s *session) noteEdition() {
	e := s.edition
	if e == nil || e.Stamp != stampOf(e.file) || !maps.Equal(e.states, s.exportStates()) || s.err != nil {
		return
	}
	if text, err := json.Marshal(e.editionNote); err == nil {
		_ = os.WriteFile(editionPath(e.file), text, 0o644) // without it, the next publish reads the file
	}
}

// dropEdition comes after the file is detached.
func (f *file) dropEdition() {
	if f.edition != nil {
		_ = f.edition.file.Close() // it was only read
		f.edition = nil
	}
}
