package local

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/store"
)

// memoryFile is the settings and states of a File. Its other methods are not for use.
type memoryFile struct {
	File
	settings map[string]string
	streams  []store.Stream
	writes   int
}

func (f *memoryFile) Setting(_ context.Context, key string) (string, error) {
	return f.settings[key], nil
}

func (f *memoryFile) SetSetting(_ context.Context, key, value string) error {
	f.settings[key] = value
	f.writes++
	return nil
}

func (f *memoryFile) Streams(context.Context) ([]store.Stream, error) { return f.streams, nil }

func (f *memoryFile) inventory(t *testing.T) *inventory {
	t.Helper()
	inv, err := readInventory(t.Context(), f)
	require.NoError(t, err)
	return inv
}

func TestTheInventoryIsTheTablesAndWhatWasChosen(t *testing.T) {
	streams := []store.Stream{{Stream: "Contact", Table: "Contact"}, {Stream: "Lead", Table: "Lead", Gone: true}}
	for name, c := range map[string]struct {
		chosen string
		want   []inventoryItem
	}{
		"a file with no list":        {"", []inventoryItem{loaded("Contact"), dropped("Lead")}},
		"an empty list":              {",", []inventoryItem{loaded("Contact")}},
		"a dropped table, chosen":    {",Lead", []inventoryItem{loaded("Contact"), dropped("Lead")}},
		"an object with no table":    {",Account,Contact", []inventoryItem{neverLoaded("Account"), loaded("Contact")}},
		"names in other letter case": {",CONTACT,LEAD", []inventoryItem{loaded("Contact"), dropped("Lead")}},
	} {
		t.Run(name, func(t *testing.T) {
			file := &memoryFile{settings: map[string]string{chosenKey: c.chosen}, streams: streams}
			require.Equal(t, c.want, file.inventory(t).objects)
		})
	}
}

func TestAStateOfALaterReleaseIsRefusedUntilItsTableIsDropped(t *testing.T) {
	file := &memoryFile{streams: []store.Stream{{Stream: "Lead", Table: "Lead", State: json.RawMessage(`{"version":99}`)}}}
	_, err := readInventory(t.Context(), file)
	require.ErrorContains(t, err, "drop the table Lead")
	require.Equal(t, fault.Config, fault.KindOf(err))
	file.streams[0].Gone = true
	require.Equal(t, []inventoryItem{dropped("Lead")}, file.inventory(t).objects)
}

func TestAChosenObjectIsRememberedUntilItIsForgotten(t *testing.T) {
	file := &memoryFile{settings: map[string]string{}}
	remember := func(patterns []string, chosen choice) []inventoryItem {
		chosen.patterns = patterns
		require.NoError(t, file.inventory(t).remember(t.Context(), file, &chosen))
		return file.inventory(t).objects
	}
	remember([]string{"Lead", "LeadShare"}, choice{names: []string{"Lead", "LeadShare"}, byName: []string{"LeadShare"}})
	require.Equal(t, []inventoryItem{neverLoaded("Account"), neverLoaded("LEAD"), neverLoaded("LeadShare")}, remember(nil, choice{names: []string{"LEAD", "Account"}}))
	require.Equal(t, []inventoryItem{neverLoaded("Account"), neverLoaded("LeadShare")}, remember(nil, choice{forgotten: []string{"Lead"}}))
	require.Equal(t, madeForNamed, file.inventory(t).madeFor)
	require.Equal(t, []string{"LeadShare"}, file.inventory(t).byName)
}

func TestTheSameChoiceAgainWritesNothing(t *testing.T) {
	file := &memoryFile{settings: map[string]string{}}
	chosen := &choice{names: []string{"Account"}}
	require.NoError(t, file.inventory(t).remember(t.Context(), file, chosen))
	require.Equal(t, madeForAll, file.inventory(t).madeFor)
	file.writes = 0
	require.NoError(t, file.inventory(t).remember(t.Context(), file, chosen))
	require.Zero(t, file.writes)
}
