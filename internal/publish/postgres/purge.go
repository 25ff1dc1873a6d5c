package postgres

import "fmt"

// Deleted rows and dropped columns stay in a table's files until those are written
// anew. VACUUM FULL would keep the rows that an older transaction can still see, and
// cannot share a transaction with the note that says it is done.

// purging returns the plan that leaves no byte of the table's earlier rows.
func (p plan) purging(want *layout, table relation) plan {
	if p.method == create {
		return p
	}
	p.purge = true
	if !hasUserData(want, table) {
		p.method = reload
	}
	return p
}

// purgeStatements follow the rows. A reload has given the table new files already.
func (p plan) purgeStatements(want *layout) (statements []string) {
	if !p.purge {
		return nil
	}
	if p.method != reload {
		// A volatile default makes PostgreSQL copy the live rows to new files. Unlike a change of type, no view forbids it.
		statements = []string{
			"SET CONSTRAINTS ALL IMMEDIATE",
			fmt.Sprintf("ALTER TABLE %s ADD _sync_purge float8 DEFAULT random()", want.table()),
			fmt.Sprintf("ALTER TABLE %s DROP _sync_purge", want.table()),
		}
	}
	// The planner's statistics hold a sample of each column's values.
	return append(statements, "ANALYZE "+want.table())
}
