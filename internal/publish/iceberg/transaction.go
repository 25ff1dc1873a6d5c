//go:build iceberg

package iceberg

import (
	"context"

	"github.com/apache/iceberg-go/table"
)

// begin starts a transaction that commits only if the table still has the snapshot
// and the schema that it was loaded with. The library's own conditions let a
// retry pass over another writer's commit, for which our record would then
// vouch, and contradict each other once a schema has changed in two steps.
//
// With restart set, the transaction sees no current snapshot. It starts a new
// history, as REPLACE TABLE does, and so needs none of the old manifests.
func begin(held *table.Table, catalog table.CatalogIO, restart bool) (*table.Transaction, error) {
	var snapshot *int64
	if current := held.CurrentSnapshot(); current != nil {
		snapshot = &current.SnapshotID
	}
	metadata := held.Metadata()
	catalog = conditionalCatalog{CatalogIO: catalog, requirements: []table.Requirement{
		table.AssertTableUUID(metadata.TableUUID()),
		table.AssertRefSnapshotID(table.MainBranch, snapshot),
		table.AssertCurrentSchemaID(held.Schema().ID),
		table.AssertLastAssignedFieldID(metadata.LastColumnID()),
	}}
	if restart {
		builder, err := table.MetadataBuilderFromBase(metadata, "")
		if err != nil {
			return nil, err
		}
		if err := builder.RemoveSnapshotRef(table.MainBranch); err != nil {
			return nil, err
		}
		if metadata, err = builder.Build(); err != nil {
			return nil, err
		}
	}
	return table.New(held.Identifier(), metadata, held.MetadataLocation(), held.FS, catalog).NewTransactionOnBranchWithError(table.MainBranch)
}

// conditionalCatalog commits under its own requirements.
type conditionalCatalog struct {
	table.CatalogIO
	requirements []table.Requirement
}

func (c conditionalCatalog) CommitTable(ctx context.Context, name table.Identifier, _ []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	return c.CatalogIO.CommitTable(ctx, name, c.requirements, updates)
}

// commit ends a transaction of begin, and returns the table without its conditions.
func commit(ctx context.Context, transaction *table.Transaction, catalog table.CatalogIO) (*table.Table, error) {
	held, err := transaction.Commit(ctx)
	if err != nil {
		return nil, err
	}
	return table.New(held.Identifier(), held.Metadata(), held.MetadataLocation(), held.FS, catalog), nil
}
