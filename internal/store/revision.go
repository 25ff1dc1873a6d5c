package store

// A writer's caller plans from states that it read some time ago. If the file
// has meanwhile been replaced by a backup, or its states have been edited, saving
// the caller's next state would claim rows that the file does not have.

import (
	"fmt"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
)

// unknownRevision is that of a file whose bookkeeping could not be read.
const unknownRevision = "unknown"

// readRevision returns a digest of the states, of the registry's fingerprints and
// of the last run's number. So it moves with every commit of rows or states.
func (s *session) readRevision() string {
	revision := unknownRevision
	if s.has(stateTable) && s.has(registryTable) && s.has(runsTable) {
		s.one(fmt.Sprintf(`SELECT md5(string_agg(part, ',' ORDER BY part)) FROM (
			SELECT md5(concat_ws(' ', schema_name, stream, table_name, epoch_us(updated_at), state::VARCHAR)) AS part FROM %s
			UNION ALL SELECT concat_ws(' ', schema_name, table_name, live_rows, checksum, epoch_us(last_synced_at)) FROM %s
			UNION ALL SELECT coalesce(max(id), 0)::VARCHAR FROM %s)`, stateTable, registryTable, runsTable), &revision)
	}
	return revision
}

// checkRevision notes whether a file that others may have changed is still the
// one that the caller's states and the idle work are true of.
func (s *session) checkRevision() {
	if s.options.ReadOnly && s.idle.isEmpty() {
		return
	}
	now := s.readRevision()
	if s.err != nil {
		return
	}
	if now != s.idle.Extends {
		s.forgetIdleWork()
	}
	if !s.options.ReadOnly {
		s.outdated = s.outdated || s.revision != "" && s.revision != now
		s.revision = now
	}
}

// outdatedRefusal returns why no stream may be written, or nil.
func (f *file) outdatedRefusal() error {
	if !f.outdated {
		return nil
	}
	return fault.Transientf("%w: %s no longer holds the progress that this process saved", rows.ErrChangedElsewhere, f.path).
		Fix("The next sync carries on from what the file holds now.")
}
