package salesforce

import (
	"context"
	"encoding/json"
	"net/url"
	"time"
)

// Stamp is a datetime as Salesforce spells it in JSON.
type Stamp struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stamp) UnmarshalJSON(text []byte) error {
	parsed, err := time.Parse(`"2006-01-02T15:04:05Z0700"`, string(text))
	if err != nil {
		return s.Time.UnmarshalJSON(text)
	}
	s.Time = parsed.UTC()
	return nil
}

// Deletion is an entry of the delete log.
type Deletion struct {
	ID string `json:"id"`
	At Stamp  `json:"deletedDate"`
}

// DeleteLog is the deletes of one object within a window.
type DeleteLog struct {
	Deletions []Deletion `json:"deletedRecords"`
	// Earliest is the last purge of the log: earlier deletes may be lost.
	Earliest Stamp `json:"earliestDateAvailable"`
	// Covered is where the next window has to start.
	Covered Stamp `json:"latestDateCovered"`
}

// DeleteWindow is a stretch of the delete log, in whole minutes.
type DeleteWindow struct {
	Object     string
	Start, End time.Time
}

// NewDeleteWindow covers since up to now. Salesforce drops the seconds of both
// bounds, so the end is rounded up to take in the current minute.
func NewDeleteWindow(object string, since, now time.Time) DeleteWindow {
	end := now.Truncate(time.Minute)
	if since.After(now) {
		since = now
	}
	return DeleteWindow{object, since.Truncate(time.Minute), end.Add(time.Minute)}
}

// DeletedPath returns the resource that lists the window, for Prefetch.
func (c *Client) DeletedPath(w DeleteWindow) string {
	bounds := url.Values{"start": {w.Start.UTC().Format(time.RFC3339)}, "end": {w.End.UTC().Format(time.RFC3339)}}
	return c.root + "/sobjects/" + w.Object + "/deleted/?" + bounds.Encode()
}

// Deleted hands the window's log to each, in order, and in pieces if it is too
// long for one reply. prefetched, if set, is the reply for the whole window.
func (c *Client) Deleted(ctx context.Context, w DeleteWindow, prefetched json.RawMessage, each func(*DeleteLog) error) error {
	var log DeleteLog
	if prefetched != nil && json.Unmarshal(prefetched, &log) == nil {
		return each(&log)
	}
	err := c.get(ctx, c.DeletedPath(w), &log)
	if err == nil {
		return each(&log)
	}
	half := (w.End.Sub(w.Start) / 2).Truncate(time.Minute)
	if half == 0 || !refusalSays(err, "EXCEEDED_ID_LIMIT") {
		return err
	}
	if err := c.Deleted(ctx, DeleteWindow{w.Object, w.Start, w.Start.Add(half)}, nil, each); err != nil {
		return err
	}
	return c.Deleted(ctx, DeleteWindow{w.Object, w.Start.Add(half), w.End}, nil, each)
}
