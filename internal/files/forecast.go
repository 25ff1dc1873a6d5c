package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"source-salesforce/internal/local"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/store"
)

// maxSizesRead is how many records of an object a forecast looks at, which takes about 50 calls.
const maxSizesRead = 100_000

var errEnoughRead = errors.New("enough sizes have been read")

// Forecast is the files' part of plan.
type Forecast struct {
	Backlog
	APICalls int64 `json:"api_calls"`
	// Estimated is set if an object had too many records to look at each.
	Estimated bool `json:"estimated,omitempty"`
}

// Lines implements local.Section.
func (f *Forecast) Lines() []string {
	about := ""
	if f.Estimated {
		about = "about "
	}
	return []string{fmt.Sprintf("Files: %s%s to download, %s (%s bytes), in %s of those calls", about, files(f.Files), size(f.Bytes), humanize.Comma(f.Bytes), humanize.Comma(f.APICalls)) +
		counted(f.TooLarge, "left out as too large") + counted(f.External, "kept outside Salesforce") + "."}
}

// forecast adds what the tables already call for to what the org's new and changed records will.
func forecast(ctx context.Context, run *local.Run, total *local.Forecast) (local.Section, error) {
	sc, err := viewScope(ctx, run)
	if err != nil {
		return nil, err
	}
	result := &Forecast{}
	var failures []error
	for _, s := range sc.fetched() {
		if streamOf(run, s.Object).Err != nil {
			continue
		}
		survey := &sizeSurvey{run: run, source: s, maxBytes: sc.manifest.MaxBytes, lost: !isDirectory(filepath.Join(sc.manifest.Folder, s.directory()))}
		if err := survey.addTo(ctx, result); err != nil {
			failures = append(failures, fmt.Errorf("cannot count the files of %s: %w", s.Object, err))
		}
	}
	result.APICalls = result.Files + result.External
	total.AddCalls(result.APICalls)
	return result, errors.Join(failures...)
}

// sizeSurvey counts one source's files. It lists the records, since SOQL can
// neither compare a checksum with the ledger nor sum a large object in time.
type sizeSurvey struct {
	run      *local.Run
	source   *source
	maxBytes int64
	// lost is set if the source has no directory, so that its stored files are fetched again.
	lost bool

	// places has each column's place among the listed fields.
	places map[string]int
	// loaded is set if the source has a table.
	loaded          bool
	announced, read int64
	found           Backlog
}

func (s *sizeSurvey) addTo(ctx context.Context, result *Forecast) error {
	if s.run.File != nil {
		var due Backlog
		err := s.run.File.Work(ctx, func(w *store.Workbench) error {
			s.loaded = recordsOf(w, s.source) != ""
			due = backlogOf(w, s.source, fmt.Sprintf("%s OR %s OR %t AND l.path IS NOT NULL", isFresh(s.maxBytes), isRetry, s.lost), s.maxBytes)
			return nil
		})
		if err != nil {
			return err
		}
		result.add(due)
	}
	_, err := s.run.Client.Query(ctx, s.query(), nil, salesforce.Receiver{
		Total: func(total int64) error { s.announced = total; return nil },
		Rows:  func(batch *rows.Batch) error { return s.count(ctx, batch) },
		Page: func() error {
			if s.read >= maxSizesRead && s.read < s.announced {
				return errEnoughRead
			}
			return nil
		},
	})
	if errors.Is(err, errEnoughRead) {
		result.Estimated = true
		s.found = s.found.scaled(float64(s.announced) / float64(s.read))
		err = nil
	}
	result.add(s.found)
	return err
}

func (b Backlog) scaled(factor float64) Backlog {
	scale := func(n int64) int64 { return int64(float64(n) * factor) }
	return Backlog{Files: scale(b.Files), Bytes: scale(b.Bytes), External: scale(b.External), TooLarge: scale(b.TooLarge)}
}

// query lists the live records that the next sync reads.
func (s *sizeSurvey) query() salesforce.Query {
	stream := streamOf(s.run, s.source.Object)
	object := stream.Object()
	told := s.source.Facts
	wanted := []string{told.Size, told.LongSize, told.Checksum, told.Stamp, told.Link, told.Location}
	columns := object.KeyAnd(func(field *salesforce.Field) bool { return schema.Named(wanted, object.NameOf(field)) })
	s.places = map[string]int{}
	for i, column := range columns {
		s.places[column.Name] = i
	}
	var since time.Time
	if through := stream.State.Through; s.loaded && !through.IsZero() {
		since = through.Add(-s.run.Config.Lookback)
	}
	return s.run.Engine.LiveRowsQuery(stream, columns, since)
}

func (s *sizeSurvey) count(ctx context.Context, batch *rows.Batch) error {
	s.read += int64(batch.Len())
	text := func(row int, column string) string {
		if place, listed := s.places[column]; listed {
			return string(batch.Text(batch.Row(row)[place]))
		}
		return ""
	}
	ids := make([]string, batch.Len())
	for row := range ids {
		ids[row] = text(row, s.source.Key)
	}
	var known map[string]liveRecord
	var err error
	if s.loaded {
		known, err = liveRecords(ctx, s.run.File, s.source, ids)
	}
	told := s.source.Facts
	for row, id := range ids {
		bytes, _ := strconv.ParseFloat(cmp.Or(text(row, told.LongSize), text(row, told.Size)), 64) // no size counts as 0
		location := text(row, told.Location)
		switch was, isKnown := known[id]; {
		case isKnown && was.covers(text(row, told.Stamp), text(row, told.Checksum)):
		case text(row, told.Link) != "", told.Optional && bytes == 0:
		case int64(bytes) > s.maxBytes:
			s.found.TooLarge++
		case location == "E" || location == "L":
			s.found.External++
		default:
			s.found.Files++
			s.found.Bytes += int64(bytes)
		}
	}
	return err
}

// covers reports that the org's record has the row's content, which is stored or has been counted.
func (k liveRecord) covers(stamp, checksum string) bool {
	at, err := time.Parse(rows.TimestampLayout, stamp)
	return err != nil || at.UnixMilli() == k.stamp || k.version == checksumVersion+strings.ToLower(checksum)
}
