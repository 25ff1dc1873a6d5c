package modeltest

import (
	"fmt"
	"slices"
	"time"

	"source-salesforce/internal/config"
)

// oracle says what one object's table has to hold, from the org's contents and
// the settings alone. It is the guarantees page as code.
type oracle struct {
	*object
	config *config.Source
	now    time.Time
	// readWholeAt is the time of the last sync --full or deep repair that succeeded.
	readWholeAt time.Time
}

func (m oracle) settings() config.Object { return m.config.Objects[lower(m.name)] }

func (m oracle) cursor() string {
	for _, field := range []string{m.settings().Cursor, "SystemModstamp", "LastModifiedDate", "CreatedDate"} {
		if m.has(field) {
			return field
		}
	}
	return ""
}

// fields lists those that the settings let through.
func (m oracle) fields() []string {
	return slices.DeleteFunc(m.fieldNames(), func(field string) bool {
		return slices.Contains(m.settings().ExcludeFields, field) || field == "Score__c" && m.config.SkipFormulaFields
	})
}

// differences lists the ways in which a table is not the org. With lenient set,
// it leaves out those that a sync may leave for later.
func (m oracle) differences(t *table, lenient bool) []string {
	var found []string
	for _, r := range m.records {
		if lenient && m.mayLag(r) {
			continue
		}
		wanted := r.live() && r.matches(m.settings().Where, m.config.Scope)
		inDates := m.cursor() == "" || within(r.time(m.cursor()), m.config.StartDate, m.config.EndDate)
		switch {
		case !wanted && t.live(r.id) && !m.mayHaveExpired(r):
			found = append(found, r.id+" is left over")
		case !wanted || !inDates:
		case !t.live(r.id):
			found = append(found, r.id+" is missing")
		default:
			for _, field := range m.fields() {
				stored := t.rows[r.id].values[lower(field)]
				if stored != m.value(r, field) && (!lenient || field != "Score__c" || !m.formulaMayLag(r)) {
					found = append(found, fmt.Sprintf("%s has %s %q, not %q", r.id, field, stored, m.value(r, field)))
				}
			}
		}
	}
	return found
}

// mayLag reports a row that changed during the run, or without a trace since the last sweep that was owed.
func (m oracle) mayLag(r *record) bool {
	silentAt := r.silentAt
	// Edits do not move the day on which a row was made.
	if m.cursor() == "CreatedDate" && r.changedAt.After(r.created) && r.deleted.IsZero() {
		silentAt = r.changedAt
	}
	return !r.changedAt.Before(m.now) || m.cursor() != "" && m.recent(silentAt, m.config.SweepInterval)
}

func (m oracle) formulaMayLag(r *record) bool {
	interval := m.config.FormulaRefreshInterval
	return m.cursor() != "" && (m.recent(m.rateChangedAt, interval) || m.recent(r.silentAt, interval))
}

func (m oracle) recent(changedAt time.Time, interval time.Duration) bool {
	return !changedAt.Before(m.readWholeAt) && m.now.Sub(changedAt) <= interval
}

// mayHaveExpired reports a row whose absence nobody can tell from expiry.
func (m oracle) mayHaveExpired(r *record) bool {
	promised := map[string]time.Duration{"AccountHistory": 540 * day, "AsyncApexJob": 7 * day}[m.name]
	return !r.visible() && promised > 0 && m.now.Sub(r.created) >= promised
}

// losses lists what a run has destroyed. It holds for runs that fail too.
func (m oracle) losses(before, after *table, allowMassDelete bool) []string {
	if before == nil || m.keyless && !before.isOwn() {
		return nil
	}
	if before.isOwn() || after == nil {
		if !after.isOwn() || len(after.columns) != 1 || len(after.rows) != len(before.rows) {
			return []string{"the table was dropped, or is the user's and was written"}
		}
		return nil
	}
	var found []string
	var vanished, left int
	for _, r := range m.records {
		was, stored := before.rows[r.id]
		is, kept := after.rows[r.id]
		switch {
		case stored && !kept && !m.config.HardDelete:
			found = append(found, r.id+" was erased")
		case r.expired && before.live(r.id) && !after.live(r.id):
			found = append(found, r.id+" expired, and was deleted")
		case stored && kept && !r.visible() && r.changedAt.Before(m.now) && len(m.jobs) == 0 && was.values["name"] != is.values["name"]:
			found = append(found, r.id+" is gone, and lost its last values")
		}
		if after.live(r.id) {
			left++
		} else if r.hidden && before.live(r.id) {
			vanished++
		}
	}
	if vanished >= 5 && vanished > left+m.explained(before, after) && !allowMassDelete {
		found = append(found, fmt.Sprintf("%d rows were deleted for lost access, and %d left", vanished, left))
	}
	return found
}

// explained counts the rows that a run may have held as live and then deleted for a reason.
func (m oracle) explained(before, after *table) (count int) {
	for _, r := range m.records {
		if !after.live(r.id) && (!r.hidden || !before.live(r.id)) && (before.live(r.id) || len(m.jobs) > 0) {
			count++
		}
	}
	return count
}

// mayRefuse reports whether enough live rows are gone from the org for the mass-delete guard to have a case.
func (m oracle) mayRefuse(t *table) bool {
	var gone, others int
	for _, r := range m.records {
		switch {
		case !t.live(r.id) || m.mayHaveExpired(r):
		case r.visible():
			others++
		default:
			gone++
		}
	}
	return gone >= 5 && gone > others
}
