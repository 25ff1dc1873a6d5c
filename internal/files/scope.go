package files

import (
	"context"
	"os"
	"slices"
	"strings"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

// tracked is a source with what a run knows of it.
type tracked struct {
	source
	// fetched is set if its files are to be downloaded.
	fetched bool
	// complete is set if its table has all its rows, so that a record which is not there is gone.
	complete bool
	// unsynced is set if its object no longer has the field among its columns. For one that was
	// not described, it is set if a rule on personal data may have taken the column away.
	unsynced bool
	// revision changes with the table's rows.
	revision string
}

// scope is the files of one run.
type scope struct {
	manifest manifest
	sources  []tracked
	// formerFolder is set if files_path has changed since the last sync.
	formerFolder string
}

// readScope sets the run's objects and settings against what the database remembers. It changes nothing.
// w is nil where there is no database yet. The manifest has no Folder if files_path has never been set.
func readScope(w *store.Workbench, run *local.Run) (sc scope, err error) {
	database := ""
	if w != nil {
		database = w.Path()
		if sc.manifest, err = readManifest(w); err != nil {
			return sc, err
		}
	}
	m := &sc.manifest
	enabled := run.Config.FilesPath != ""
	switch {
	case enabled:
		before := *m
		if *m, err = before.placed(run.Config.FilesPath, database); err != nil {
			return sc, err
		}
		if before.Folder != "" && !sameDirectory(before.locate(database), m.Folder) {
			sc.formerFolder = before.locate(database)
		}
		m.MaxBytes = run.Config.MaxFileBytes
	case m.Folder == "":
		return sc, nil
	default:
		m.Folder = m.locate(database)
	}
	synced := describedSources(run)
	for i := 0; enabled && i < len(synced); i++ {
		m.note(synced[i])
	}
	for _, known := range m.Sources {
		s := tracked{source: known}
		if stream := streamOf(run, known.Object); stream != nil {
			s.unsynced = !slices.ContainsFunc(synced, known.is)
			s.fetched = enabled && !s.unsynced
			s.complete = stream.Err == nil
		} else {
			s.unsynced = len(run.Config.Privacy.Rules) > 0
		}
		if w != nil {
			if table := w.Table(known.Table); table != nil {
				s.revision = table.Revision
			}
		}
		sc.sources = append(sc.sources, s)
	}
	return sc, nil
}

func isDescribed(stream *engine.Stream) bool { return stream.Object() != nil && stream.Refusal == nil }

// streamOf returns nil for an object that the run lacks or could not describe.
func streamOf(run *local.Run, object string) *engine.Stream {
	for _, stream := range run.Streams {
		if strings.EqualFold(stream.Name, object) && isDescribed(stream) {
			return stream
		}
	}
	return nil
}

func describedSources(run *local.Run) (all []source) {
	for _, stream := range run.Streams {
		if !isDescribed(stream) {
			continue
		}
		sources, withheld := sourcesOf(stream.Object(), stream.Table().Name)
		all = append(all, sources...)
		if len(withheld) > 0 && run.Config.FilesPath != "" {
			run.LogOnce.Infof("Key material is never downloaded: %s", strings.Join(withheld, ", "))
		}
	}
	return all
}

// viewScope is readScope for a command that only reads.
func viewScope(ctx context.Context, run *local.Run) (sc scope, err error) {
	if run.File == nil {
		return readScope(nil, run)
	}
	err = run.File.Work(ctx, func(w *store.Workbench) (err error) {
		sc, err = readScope(w, run)
		return err
	})
	return sc, err
}

// openScope is readScope for a command that downloads. The folder is made before
// the database remembers it, so that a mistyped path is not remembered.
func openScope(ctx context.Context, run *local.Run) (scope, error) {
	sc, err := viewScope(ctx, run)
	if err != nil || run.Config.FilesPath == "" {
		return sc, err
	}
	err = os.MkdirAll(sc.manifest.Folder, directoryMode)
	if err == nil && sc.formerFolder != "" {
		err = sc.relocate(ctx, run)
	}
	if err != nil {
		return sc, explain(err, sc.manifest.Folder)
	}
	return sc, run.File.Work(ctx, func(w *store.Workbench) error {
		if err := keepLedger(w); err != nil {
			return err
		}
		return sc.manifest.save(w)
	})
}

// fetched returns the sources whose files the run downloads.
func (sc *scope) fetched() (sources []*source) {
	for i := range sc.sources {
		if sc.sources[i].fetched {
			sources = append(sources, &sc.sources[i].source)
		}
	}
	return sources
}
