package local

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

func TestATableKeepsTheNamesThatItWasGiven(t *testing.T) {
	describe := &salesforce.Describe{
		Summary: salesforce.Summary{Name: "Widget__c", Label: "Gadget"},
		Fields:  []salesforce.Field{{Name: "Id", Type: "id"}, {Name: "Size__c", Label: "Width", Type: "string"}},
	}
	labelled := func(field string, hasTable bool) *inventoryItem {
		naming := plan.Naming{Style: config.NamesLabel, Columns: map[string]string{field: "Old Size"}}
		return &inventoryItem{name: "Widget__c", table: "Old Widget", hasTable: hasTable, state: plan.State{Naming: naming}}
	}
	for name, c := range map[string]struct {
		style, taken  string
		item          *inventoryItem
		table, column string
	}{
		"new, in lowercase":           {style: config.NamesLowercase, table: "widget__c", column: "size__c"},
		"new, by API names":           {style: config.NamesAPI, table: "widget__c", column: "Size__c"},
		"new, by labels":              {style: config.NamesLabel, table: "Gadget", column: "Width"},
		"new, with its label taken":   {style: config.NamesLabel, taken: "GADGET", table: "Gadget (Widget__c)", column: "Width"},
		"chosen but never loaded":     {style: config.NamesLabel, item: new(neverLoaded("Widget__c")), table: "Gadget", column: "Width"},
		"after an edit of the labels": {style: config.NamesLabel, item: labelled("Size__c", true), table: "Old Widget", column: "Old Size"},
		"after a change of case":      {style: config.NamesLabel, item: labelled("SIZE__c", true), table: "Old Widget", column: "Old Size"},
		"under another style":         {style: config.NamesLowercase, item: labelled("Size__c", true), table: "Old Widget", column: "Old Size"},
		"dropped":                     {style: config.NamesLabel, item: labelled("Size__c", false), table: "Old Widget", column: "Old Size"},
		"dropped to change the style": {style: config.NamesLowercase, item: labelled("Size__c", false), table: "widget__c", column: "size__c"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := &config.Source{FieldNames: c.style}
			object, err := schema.Build(describe, cfg, logs.Logger{})
			require.NoError(t, err)
			tables := schema.Names{}
			tables.Reserve(cmp.Or(c.taken, "other"))
			stream := New(cfg, Ends{}, logs.Logger{}).newStream("Widget__c", c.item)
			table := nameTable(object, stream.Name, &stream.Naming, tables)
			require.Equal(t, c.table, table.Name)
			require.Equal(t, c.table, stream.Naming.Table)
			require.Len(t, table.Columns, 2)
			require.Equal(t, c.column, table.Columns[1].Name)
		})
	}
}

func TestOnlyADroppedTableGetsItsKeyAfresh(t *testing.T) {
	replica := New(&config.Source{}, Ends{}, logs.Logger{})
	for _, item := range []inventoryItem{loaded("Account"), dropped("Account")} {
		item.state = plan.State{Keyed: true, Keyless: true}
		require.Equal(t, plan.State{Keyed: item.hasTable, Keyless: item.hasTable}, replica.newStream(item.name, &item).State)
	}
}
