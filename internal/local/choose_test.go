package local

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

// globalDescribe has two objects that the default filter offers, one that it does not, and one that cannot be queried.
const globalDescribe = `[
	{"name": "Account", "replicateable": true},
	{"name": "AccountShare"},
	{"name": "Contact", "replicateable": true},
	{"name": "Locked", "replicateable": true, "queryable": false}]`

func loaded(name string) inventoryItem { return inventoryItem{name: name, table: name, hasTable: true} }

func dropped(name string) inventoryItem { return inventoryItem{name: name, table: name} }

func neverLoaded(name string) inventoryItem { return inventoryItem{name: name} }

func holding(madeFor string, items ...inventoryItem) inventory {
	return inventory{madeFor: madeFor, objects: items}
}

type choiceCase struct {
	config        config.Source
	inventory     inventory
	patterns      []string
	inventoryOnly bool
}

// choose returns the choice, and the warnings that came with it.
func (c choiceCase) choose(t *testing.T) (*choice, string, error) {
	t.Helper()
	var objects []salesforce.Summary
	require.NoError(t, json.Unmarshal([]byte(globalDescribe), &objects))
	var warnings string
	log := logs.To(func(level slog.Level, message string) {
		if level == slog.LevelWarn {
			warnings += message
		}
	})
	chosen, err := (&chooser{config: &c.config, inventory: &c.inventory, patterns: c.patterns, inventoryOnly: c.inventoryOnly, log: log}).choose(objects)
	return chosen, warnings, err
}

func TestWhichObjectsARunTakes(t *testing.T) {
	account := []string{"Account"}
	both := []string{"Account", "Contact"}
	unoffered := []string{"AccountShare", "Locked"}
	withoutContact := config.Source{ExcludeObjects: []string{"contact"}}
	for name, c := range map[string]struct {
		given choiceCase
		want  choice
		warns string
	}{
		"all that are offered, for a new file": {want: choice{names: both, forgotten: unoffered}},
		"new ones, for a file made for all": {
			given: choiceCase{inventory: holding(madeForAll, loaded("Account"))},
			want:  choice{names: both, forgotten: unoffered},
		},
		"no new one, for a file made for some": {
			given: choiceCase{inventory: holding(madeForNamed, loaded("Account"))},
			want:  choice{names: account},
		},
		"new ones, with include_objects": {
			given: choiceCase{inventory: holding(madeForNamed, loaded("Account")), config: config.Source{IncludeObjects: []string{"*Share"}}},
			want:  choice{names: []string{"Account", "AccountShare", "Contact"}, forgotten: []string{"Locked"}},
		},
		"no new one, for verify": {
			given: choiceCase{inventory: holding(madeForAll, loaded("Account")), patterns: []string{"*"}, inventoryOnly: true},
			want:  choice{names: account},
		},
		"one that never loaded": {
			given: choiceCase{inventory: holding(madeForNamed, loaded("Account"), neverLoaded("Contact")), inventoryOnly: true},
			want:  choice{names: both},
		},
		"one in another letter case, as the org spells it": {
			given: choiceCase{inventory: holding(madeForNamed, loaded("ACCOUNT"))},
			want:  choice{names: account},
		},
		"by a pattern, only what is offered": {
			given: choiceCase{patterns: []string{"acc*"}},
			want:  choice{names: account, forgotten: []string{"AccountShare"}},
		},
		"by its name, one that is not offered": {
			given: choiceCase{patterns: []string{"accountshare"}},
			want:  choice{names: []string{"AccountShare"}, byName: []string{"AccountShare"}},
		},
		"one that was taken by its name before": {
			given: choiceCase{inventory: inventory{madeFor: madeForNamed, objects: []inventoryItem{loaded("AccountShare")}, byName: []string{"AccountShare"}}},
			want:  choice{names: []string{"AccountShare"}},
		},
		"not an excluded one, which stays in the file": {
			given: choiceCase{inventory: holding(madeForNamed, loaded("Account"), loaded("Contact")), config: withoutContact},
			want:  choice{names: account},
			warns: "Contact is in the file, but is no longer kept up to date",
		},
		"not an excluded one that never loaded": {
			given: choiceCase{inventory: holding(madeForNamed, loaded("Account"), neverLoaded("Contact")), config: withoutContact},
			want:  choice{names: account, forgotten: []string{"Contact"}},
		},
		"those that the org no longer shows": {
			given: choiceCase{inventory: holding(madeForNamed, neverLoaded("Gone"), loaded("Locked"))},
			want:  choice{names: []string{"Gone", "Locked"}, vanished: []string{"Gone", "Locked"}},
		},
		"not a vanished one whose table is dropped": {
			given: choiceCase{inventory: holding(madeForNamed, dropped("Account"), dropped("Gone"))},
			want:  choice{names: account, forgotten: []string{"Gone"}},
		},
		"not a vanished one that is excluded": {
			given: choiceCase{inventory: holding(madeForNamed, loaded("Account"), loaded("Gone"), neverLoaded("GoneToo")), config: config.Source{ExcludeObjects: []string{"Gone*"}}},
			want:  choice{names: account, forgotten: []string{"GoneToo"}},
		},
		"not a vanished one outside the patterns": {
			given: choiceCase{inventory: holding(madeForAll, loaded("Gone")), patterns: account},
			want:  choice{names: account},
		},
	} {
		t.Run(name, func(t *testing.T) {
			chosen, warnings, err := c.given.choose(t)
			require.NoError(t, err)
			c.want.patterns = c.given.patterns
			require.Equal(t, c.want, *chosen)
			require.Contains(t, warnings, c.warns)
			require.Equal(t, c.warns == "", warnings == "")
		})
	}
}

func TestAChoiceThatCannotBeMetIsRefused(t *testing.T) {
	excludeAll := config.Source{ExcludeObjects: []string{"*"}}
	for says, given := range map[string]choiceCase{
		"--objects names Contact, but it matches exclude_objects": {patterns: []string{"Contact"}, config: excludeAll},
		"--objects names Locked, but it is not queryable":         {patterns: []string{"Locked"}},
		`--objects has "Led*", which fits no object`:              {patterns: []string{"Account", "Led*"}},
		"the filters leave out all 4 objects":                     {config: excludeAll},
		"the file holds no object":                                {inventoryOnly: true},
	} {
		t.Run(says, func(t *testing.T) {
			_, _, err := given.choose(t)
			require.ErrorContains(t, err, says)
			require.Equal(t, fault.Config, fault.KindOf(err))
		})
	}
}
