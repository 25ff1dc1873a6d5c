package local

import (
	"context"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/store"
)

// The keys of the file's settings.
const (
	// madeForKey is madeForAll if the first sync had no --objects.
	madeForKey   = "made_for"
	madeForAll   = "all objects"
	madeForNamed = "named objects"
	// byNameKey lists, with commas, the objects that --objects took although object_filter does not offer them.
	byNameKey = "taken_by_name"
)

// holdings is what a file holds, and how its objects were chosen.
type holdings struct {
	objects []holding
	madeFor string
	byName  []string
}

type holding struct {
	name, table string
	state       *plan.State
}

// readHoldings takes nil for a file that does not exist yet.
func readHoldings(ctx context.Context, db *store.DB) (*holdings, error) {
	h := &holdings{}
	if db == nil {
		return h, nil
	}
	streams, err := db.Streams(ctx)
	if err != nil {
		return nil, err
	}
	for _, stream := range streams {
		if stream.Gone {
			continue
		}
		state, err := plan.Parse(stream.State)
		if err != nil {
			return nil, fault.Configf("the file's state of %s cannot be used: %w", stream.Stream, err).
				Fix("Use the release that wrote it, or drop the table %s to load it again.", stream.Table)
		}
		h.objects = append(h.objects, holding{stream.Stream, stream.Table, state})
	}
	if h.madeFor, err = db.Setting(ctx, madeForKey); err != nil {
		return nil, err
	}
	byName, err := db.Setting(ctx, byNameKey)
	h.byName = strings.FieldsFunc(byName, func(r rune) bool { return r == ',' })
	return h, err
}

func (h *holdings) find(name string) *holding {
	if i := slices.IndexFunc(h.objects, func(held holding) bool { return strings.EqualFold(held.name, name) }); i >= 0 {
		return &h.objects[i]
	}
	return nil
}

// remember stores how a sync chose its objects, for later ones with no --objects.
func (h *holdings) remember(ctx context.Context, db *store.DB, patterns []string, byName []string) error {
	if h.madeFor == "" {
		madeFor := madeForAll
		if len(patterns) > 0 {
			madeFor = madeForNamed
		}
		if err := db.SetSetting(ctx, madeForKey, madeFor); err != nil {
			return err
		}
	}
	if len(byName) == 0 {
		return nil
	}
	return db.SetSetting(ctx, byNameKey, strings.Join(append(h.byName, byName...), ","))
}
