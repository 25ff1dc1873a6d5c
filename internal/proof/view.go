package proof

import (
	"source-salesforce/internal/formula"
	"source-salesforce/internal/store"
)

const viewSchema = "formulas"

// view declares formulas.<table>, unless the object has no key, and returns the types of the columns that it reads.
func (s *subject) view() (views []store.Companion, reads map[string]map[string]string) {
	keys := s.stream.Table().Key
	if len(keys) == 0 {
		return nil, nil
	}
	reads = map[string]map[string]string{}
	read := func(table *store.OwnTable, name string) {
		if reads[table.Name] == nil {
			reads[table.Name] = map[string]string{}
		}
		reads[table.Name][name] = table.Column(name).Type
	}
	read(s.table, keys[0])
	var shown []*formula.Formula
	for _, c := range standing(s.claims) {
		shown = append(shown, c.shown)
		for _, input := range c.shown.Inputs {
			read(c.tableOf(input.Object).Table, input.Field.Column)
		}
	}
	view := store.Companion{
		Kind: store.CompanionView, Schema: viewSchema, Name: s.table.Name,
		Comment: "The formulas of the live rows, computed from the tables at query time",
		Query:   formula.Select(formula.Table{SQL: liveRows(s.table.Name), Key: keys[0]}, shown...),
	}
	return []store.Companion{view}, reads
}
