// Package fivetran keeps views that give the file's tables Fivetran's names and
// system columns, so that dbt projects written for Fivetran run on the file.
//
// The views are a function of the tables' columns and of the API names in their
// states. So a sync of some objects keeps the views of all, and makes no API call for them.
//
// Two API names can want one name. The file remembers who got which, so that a
// name never passes from one field to another when a third comes or goes.
package fivetran

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/config"
	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

const (
	featureName = "fivetran"
	namesKey    = "fivetran_names"
)

// packageObjects are those that Fivetran's dbt package reads.
var packageObjects = []string{
	"Account", "Contact", "Event", "Lead", "Opportunity", "OpportunityLineItem", "Order", "Product2", "Task", "User", "UserRole",
}

// Feature keeps the views while fivetran_views is set, and drops them once it is not.
func Feature(cfg *config.Source) local.Feature {
	feature := local.Feature{Name: featureName, AfterRows: afterRows}
	if cfg.FivetranViews {
		feature.Objects = packageObjects
	}
	return feature
}

func afterRows(ctx context.Context, run *local.Run) (local.Section, error) {
	var upkeep *store.Upkeep
	err := run.File.Work(ctx, func(bench *store.Workbench) error {
		upkeep = keepViews(bench, run.Config)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("update the views of fivetran_views: %w", err)
	}
	var clashes []error
	for _, clash := range upkeep.Clashes {
		clashes = append(clashes, fmt.Errorf("fivetran_views: %w", clash.Err))
	}
	return nil, errors.Join(clashes...)
}

func keepViews(bench *store.Workbench, cfg *config.Source) *store.Upkeep {
	if !cfg.FivetranViews {
		return bench.Keep(featureName, nil)
	}
	stored := bench.Setting(namesKey)
	names := remembered{Views: given{}, Columns: map[string]given{}}
	_ = json.Unmarshal([]byte(stored), &names) // without them, the names are given afresh
	upkeep := bench.Survey(featureName, names.views(local.StoredObjects(bench, func(store.Stream) bool { return true }), cfg))
	if upkeep.Due() {
		text, _ := json.Marshal(names) // texts always encode
		bench.Define(func() {
			bench.Apply(upkeep)
			bench.SetSetting(namesKey, string(text))
		})
	}
	return upkeep
}

// remembered is the names that the file has given.
type remembered struct {
	// Views has every object, as nothing else says which of two came first.
	Views given `json:"views"`
	// Columns has the fields that collided, by object in lower case.
	Columns map[string]given `json:"columns"`
}

// views declares the objects' views, and remembers the names that they are given.
func (r remembered) views(objects []*local.StoredObject, cfg *config.Source) []store.Companion {
	// A table whose first load was cut short before its first state has no fields to name.
	objects = slices.DeleteFunc(slices.Clone(objects), func(object *local.StoredObject) bool { return object.State.Empty() })
	apiNames := make([]string, len(objects))
	for i, object := range objects {
		apiNames[i] = object.Name
	}
	var views []store.Companion
	for i, name := range r.Views.assign(apiNames) {
		object := objects[i]
		key := strings.ToLower(object.Name)
		r.Views[key] = name
		collided := given{}
		maps.Copy(collided, r.Columns[key])
		columns := fieldNames(object, collided)
		if len(collided) > 0 {
			r.Columns[key] = collided
		}
		views = append(views, currentView(name, object.Table, columns))
		// A history that is turned off would show old versions as active.
		if object.Table.History != nil && cfg.Objects[key].History {
			views = append(views, historyView(name, object.Table, columns))
		}
	}
	return views
}
