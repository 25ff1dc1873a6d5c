package modeltest

import (
	"maps"
	"slices"
	"time"

	"source-salesforce/internal/config"
)

// act is something that the user does to the settings or the file, with one object in mind.
type act struct {
	name  string
	apply func(h *history, o *object)
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) changeSettings(o *object, change func(*config.Object)) {
	settings := h.config.Objects[lower(o.name)]
	change(&settings)
	h.config.Objects[lower(o.name)] = settings
}

// someDate is unset, or a time at which the org was changing.
func (h *history) someDate() time.Time {
	return oneOf(h, time.Time{}, time.Time{}, oneOf(h, h.moments...), h.now.Add(day))
}

// changedFields notes that columns may have to be filled in.
func (h *history) changedFields() {
	for _, o := range h.objects {
		o.fieldsChangedAt = h.now
	}
}

var settingChanges = []act{
	{"where", func(h *history, o *object) {
		h.changeSettings(o, func(s *config.Object) {
			s.Where = oneOf(h, "", "", "Tier = 'a'", "Tier = 'a'", "Tier = 'b'", mistypedFilter)
		})
	}},
	{"no where", func(h *history, o *object) { h.changeSettings(o, func(s *config.Object) { s.Where = "" }) }},
	{"cursor", func(h *history, o *object) {
		if o.has("CreatedDate") {
			h.changeSettings(o, func(s *config.Object) { s.Cursor = oneOf(h, "", "", "CreatedDate") })
		}
	}},
	{"exclude_fields", func(h *history, o *object) {
		h.changeSettings(o, func(s *config.Object) { s.ExcludeFields = oneOf(h, nil, []string{"Tier"}) })
		h.changedFields()
	}},
	{"history", func(h *history, o *object) { h.changeSettings(o, func(s *config.Object) { s.History = !s.History }) }},
	{"scope", func(h *history, _ *object) { h.config.Scope = oneOf(h, "", "", "mine") }},
	{"start_date and end_date", func(h *history, _ *object) {
		start, end := h.someDate(), h.someDate()
		if end.IsZero() || start.Before(end) {
			h.config.StartDate = start
			h.config.EndDate = end
		}
	}},
	{"include_deleted", func(h *history, _ *object) { h.config.IncludeDeleted = !h.config.IncludeDeleted }},
	{"delete_mode", func(h *history, _ *object) { h.config.HardDelete = !h.config.HardDelete }},
	{"skip_formula_fields", func(h *history, _ *object) {
		h.config.SkipFormulaFields = !h.config.SkipFormulaFields
		h.changedFields()
	}},
	{"field_names", func(h *history, _ *object) {
		h.config.FieldNames = oneOf(h, config.NamesLowercase, config.NamesAPI, config.NamesLabel)
	}},
	{"lookback_window", func(h *history, _ *object) { h.config.Lookback = oneOf(h, 0, 10*time.Minute, day) }},
	{"sweep_interval", func(h *history, _ *object) { h.config.SweepInterval = oneOf(h, 0, 7*day, config.Never) }},
	{"formula_refresh_interval", func(h *history, _ *object) { h.config.FormulaRefreshInterval = oneOf(h, 0, day, config.Never) }},
	{"exclude_objects", func(h *history, o *object) {
		h.config.ExcludeObjects = oneOf(h, nil, nil, []string{o.name})
	}},
}

// ourTable wraps an act on a table that a sync has made.
func ourTable(apply func(h *history, o *object, name string, t *table)) func(*history, *object) {
	return func(h *history, o *object) {
		if t := h.disk.read(lower(o.name)); t != nil && !t.isOwn() {
			h.tampered(o)
			apply(h, o, lower(o.name), t)
		}
	}
}

// tampered forgets what the history knew of an object's table.
func (h *history) tampered(o *object) {
	o.fieldsChangedAt = h.now
	delete(h.readWholeAt, o)
	delete(h.refreshed, o)
}

// removeTable also takes DurableId away, with which a new table would have no key.
func (h *history) removeTable(o *object) {
	h.tampered(o)
	h.disk.dropTable(lower(o.name))
	delete(h.tableBackups, o)
	o.durableID = false
}

var fileChanges = []act{
	{"drop the table", (*history).removeTable},
	{"make a table of their own", func(h *history, o *object) {
		h.removeTable(o)
		h.disk.makeOwnTable(lower(o.name))
	}},
	{"drop their own table", func(h *history, o *object) {
		if h.disk.read(lower(o.name)).isOwn() {
			h.removeTable(o)
		}
	}},
	{"drop a column", ourTable(func(h *history, _ *object, name string, t *table) {
		if column := oneOf(h, "name", "tier", "extra__c", "score__c", "systemmodstamp"); t.columns[column] {
			h.disk.dropColumn(name, column)
		}
	})},
	{"delete a row", ourTable(func(h *history, _ *object, name string, t *table) {
		if len(t.rows) > 0 {
			h.disk.deleteRow(name, oneOf(h, slices.Sorted(maps.Keys(t.rows))...))
		}
	})},
	{"back up or restore the table", ourTable(func(h *history, o *object, name string, _ *table) {
		if restore := h.tableBackups[o]; restore != nil {
			restore()
		} else {
			h.tableBackups[o] = h.disk.backUpTable(name)
		}
	})},
	{"back up or restore the file", func(h *history, _ *object) {
		if h.fileBackup == nil {
			h.fileBackup = h.disk.backUpFile()
			return
		}
		h.fileBackup()
		clear(h.chosen)
		clear(h.tableBackups)
		for _, o := range h.objects {
			h.tampered(o)
			o.durableID = false
		}
	}},
}
