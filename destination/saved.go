package destination

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/store"
)

// savedKey is the setting that holds a list of savedStream. The file's format version covers it.
const savedKey = store.NamesSetting

// savedStream is what the file remembers of a stream.
//
// Release 0.1.0 knows only the names, and drops the rest whenever it writes the
// file. So nothing here is left stale by a write that did not keep it.
type savedStream struct {
	Namespace string `json:"namespace,omitempty"`
	Stream    string `json:"stream"`
	// The names are kept so that two which differ only in letter case never trade places.
	Schema string `json:"schema"`
	Table  string `json:"table"`
	// Columns lists the keys whose column has another name.
	Columns map[string]string `json:"columns,omitempty"`

	// Mode is the destination sync mode of the last write whose input was not empty, if that is known.
	Mode string `json:"mode,omitempty"`
	// Key names the columns by which the table is known to hold each row once.
	Key []string `json:"key,omitempty"`
	// ClearDeferred is set after what may have been a Clear. The stream's next rows replace the table's.
	ClearDeferred bool `json:"clear_deferred,omitempty"`
}

func loadSavedStreams(ctx context.Context, db *store.DB) ([]*savedStream, error) {
	text, err := db.Setting(ctx, savedKey)
	if err != nil {
		return nil, err
	}
	var saved []*savedStream
	if err := json.Unmarshal([]byte(cmp.Or(text, "[]")), &saved); err != nil || slices.Contains(saved, nil) {
		return nil, fault.Configf("the setting %s in _sync.settings is damaged", savedKey).Fix("Delete that row.")
	}
	return saved, nil
}

// save stores what the file is to remember, durably.
func (r *run) save(ctx context.Context) error {
	text, err := json.Marshal(r.saved)
	if err != nil {
		return err
	}
	return r.db.SetSetting(ctx, savedKey, string(text))
}

// noteData is called for a record or state. The first shows that the source runs
// in the catalog's modes, which are saved before any of its rows.
func (r *run) noteData(ctx context.Context) error {
	if r.sawData {
		return nil
	}
	r.sawData = true
	for _, s := range r.streams {
		if s.refused() {
			continue
		}
		s.saved.Mode = s.DestinationSyncMode
		if s.overwrites() {
			s.saved.Mode = airbyte.Overwrite
		}
		if !slices.Equal(s.saved.Key, s.load.Key) {
			s.saved.Key = nil
		}
	}
	return r.save(ctx)
}
