package proof

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/local"
	"source-salesforce/internal/store"
)

var listingTable = store.Companion{
	Kind: store.CompanionTable, Schema: "meta", Name: "formulas",
	Comment: "Each formula, its translation to SQL, and how that compares with Salesforce's values",
	Columns: []store.OwnColumn{
		{Name: "object", Type: "VARCHAR"},
		{Name: "field", Type: "VARCHAR"},
		{Name: "formula", Type: "VARCHAR"},
		{Name: "sql", Type: "VARCHAR"},
		{Name: "status", Type: "VARCHAR"},
		{Name: "reason", Type: "VARCHAR"},
		{Name: "rows_checked", Type: "BIGINT"},
	},
}

// listed is a row of meta.formulas.
type listed struct {
	Object  string `json:"object"`
	Field   string `json:"field"`
	Formula string `json:"formula,omitempty"`
	SQL     string `json:"sql,omitempty"`
	Status  status `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Checked int64  `json:"rows_checked"`
}

// saving is one attempt to store what a run has found.
type saving struct {
	bench  *store.Workbench
	run    *local.Run
	ledger ledger
	// rules is a digest of the run's rules on personal data.
	rules string
	// upkeeps has that of the listing first. Each object's view has its own, so that a run leaves those of other objects alone.
	upkeeps []*store.Upkeep
	// listings holds the new rows of the objects whose rows have changed, by name in lower case.
	listings map[string][]listed
}

// save stores the records of the subjects, whose trials have ended.
func (k *keeper) save(ctx context.Context, run *local.Run, found *survey, subjects []*subject) error {
	rules := digest(fmt.Sprint(run.Config.Privacy.Rules))
	err := run.File.Work(ctx, func(bench *store.Workbench) error {
		s := &saving{bench: bench, run: run, ledger: readLedger(bench), rules: rules, listings: map[string][]listed{}}
		before := encode(s.ledger)
		s.ledger.Zone = found.ledger.Zone
		s.surveyListing()
		s.forgetLost(subjects)
		for _, subject := range subjects {
			s.note(subject)
		}
		due := slices.ContainsFunc(s.upkeeps, (*store.Upkeep).Due) || encode(s.ledger) != before
		for _, subject := range subjects {
			if e := s.ledger.Objects[strings.ToLower(subject.stream.Name)]; e != nil && e.Day != found.day && subject.readsClock() {
				e.Day = found.day
				due = due || k.days == nil
			}
		}
		if due {
			s.commit()
		}
		return nil
	})
	if err != nil {
		return err
	}
	if k.days == nil {
		k.days = map[string]string{}
	}
	for _, subject := range subjects {
		k.days[strings.ToLower(subject.stream.Name)] = found.day
	}
	return nil
}

func (s *subject) readsClock() bool {
	return slices.ContainsFunc(standing(s.claims), func(c *claim) bool { return c.shown.ReadsClock })
}

func (s *saving) survey(feature string, wanted ...store.Companion) *store.Upkeep {
	upkeep := s.bench.Survey(feature, wanted)
	for _, clash := range upkeep.Clashes {
		// No row of the org is lost by it, so a file that had such a table before keeps syncing.
		s.run.LogOnce.Warnf("%v", clash.Err)
	}
	s.upkeeps = append(s.upkeeps, upkeep)
	return upkeep
}

func (s *saving) surveyListing() {
	if s.survey(featureName, listingTable).Due() {
		for _, e := range s.ledger.Objects {
			e.Listing = ""
		}
	}
}

func viewFeature(object string) string { return featureName + " of " + object }

// forgetLost drops what is left of the other objects whose tables are gone or whose formulas new
// rules on personal data may protect, and their views that no longer fit the columns.
func (s *saving) forgetLost(subjects []*subject) {
	others := maps.Clone(s.ledger.Objects)
	for _, subject := range subjects {
		delete(others, strings.ToLower(subject.stream.Name))
	}
	for name, e := range others {
		switch {
		case s.bench.Table(e.Table) == nil, e.Rules != s.rules:
			s.forget(name)
		case !s.hasColumns(e.ViewReads):
			s.survey(viewFeature(name))
			e.ViewReads = nil
		}
	}
}

func (s *saving) forget(name string) {
	s.survey(viewFeature(name))
	s.listings[name] = nil
	delete(s.ledger.Objects, name)
}

func (s *saving) hasColumns(byTable map[string]map[string]string) bool {
	for name, types := range byTable {
		table := s.bench.Table(name)
		for column, was := range types {
			if table == nil || table.Column(column) == nil || table.Column(column).Type != was {
				return false
			}
		}
	}
	return true
}

func (s *saving) note(subject *subject) {
	name := strings.ToLower(subject.stream.Name)
	if len(subject.claims) == 0 {
		s.forget(name)
		return
	}
	e := s.ledger.Objects[name]
	if e == nil {
		e = &entry{}
		s.ledger.Objects[name] = e
	}
	e.Table = subject.table.Name
	e.Rules = s.rules
	e.Formulas = map[string]record{}
	var listing []listed
	for _, c := range subject.claims {
		if c.skipped {
			c.Level = revisions{}
		} else if c.inView() {
			// The trials have written only formula columns, which no formula reads.
			c.Level = c.revisions(func(t *table) *store.OwnTable { return cmp.Or(s.bench.Table(t.Table.Name), t.Table) })
		}
		e.Formulas[c.field.Name] = c.record
		listing = append(listing, listed{subject.stream.Object().Name, c.field.Name, c.field.Formula, c.sql, c.Status, c.Reason, c.Checked})
	}
	e.CallsSaved = callsSaved(s.run, subject)
	if sum := digest(listing); sum != e.Listing {
		e.Listing = sum
		s.listings[name] = listing
	}
	var views []store.Companion
	views, e.ViewReads = subject.view()
	s.survey(viewFeature(name), views...)
}

func (s *saving) commit() {
	commit := s.bench.Transaction
	if slices.ContainsFunc(s.upkeeps, (*store.Upkeep).Due) {
		commit = s.bench.Define
	}
	commit(func() {
		for _, upkeep := range s.upkeeps {
			s.bench.Apply(upkeep)
		}
		if len(s.listings) > 0 && len(s.upkeeps[0].Clashes) == 0 {
			s.relist()
		}
		s.bench.SetSetting(ledgerKey, encode(s.ledger))
	})
}

func (s *saving) relist() {
	table := s.bench.Name(listingTable.Schema, listingTable.Name)
	names := slices.Sorted(maps.Keys(s.listings))
	s.bench.Exec("DELETE FROM "+table+" WHERE lower(object) IN (SELECT unnest(string_split(?, ',')))", strings.Join(names, ","))
	into := s.bench.Inserter(listingTable)
	for _, name := range names {
		store.Insert(into, s.listings[name]...)
	}
	into.Flush()
}
