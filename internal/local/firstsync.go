package local

import (
	"source-salesforce/internal/config"
	"source-salesforce/internal/salesforce"
)

// FirstSyncObjects returns the objects that a sync into a new file would take.
// An error is that sync's failure, and comes with the names that did fit.
func FirstSyncObjects(objects []salesforce.Summary, cfg *config.Source, patterns []string) ([]string, error) {
	c := chooser{config: cfg, inventory: &inventory{}, patterns: patterns}
	chosen, err := c.choose(objects)
	return chosen.names, err
}
