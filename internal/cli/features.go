package cli

import (
	"maps"
	"slices"

	"source-salesforce/internal/config"
	"source-salesforce/internal/erase"
	"source-salesforce/internal/files"
	"source-salesforce/internal/fivetran"
	"source-salesforce/internal/local"
	"source-salesforce/internal/meta"
	"source-salesforce/internal/past"
	"source-salesforce/internal/privacy/preview"
	"source-salesforce/internal/proof"
	"source-salesforce/internal/publish/snapshot"
	"source-salesforce/internal/purge"
	"source-salesforce/internal/scrub"
)

// features lists what other packages add to sync, verify, plan and status, in the
// order in which they run. status has no config, and passes an empty one.
func (a *app) features(cfg *config.Source) []local.Feature {
	return []local.Feature{
		snapshot.Feature(),
		erase.Feature(a.log()),
		purge.Feature(a.log()),
		scrub.Feature(),
		preview.Feature(),
		proof.Feature(),
		meta.Feature(),
		past.Feature(),
		fivetran.Feature(cfg),
		// Downloads come last, as they can take hours.
		files.Feature(cfg, (&filesProgress{console: a.console}).watch),
	}
}

func (a *app) printSections(sections local.Sections) {
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		for _, line := range sections[name].Lines() {
			a.printf("%s", printable(line))
		}
	}
}
