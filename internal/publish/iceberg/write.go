//go:build iceberg

package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

func (t *target) Write(ctx context.Context, change *publish.Change) error {
	return t.attempt(ctx, func(ctx context.Context) (err error) {
		name := change.Table.Name
		held := t.loaded(name)
		if held == nil {
			if held, err = t.create(ctx, change.Table); err != nil {
				return err
			}
		}
		if err := spareUsersColumns(ctx, held, change.Table); err != nil {
			return err
		}
		write := t.update
		if change.Purge && change.Held.Exists {
			write = t.purge
		}
		if held, err = write(ctx, held, change); err != nil {
			return err
		}
		t.remember(name, held)
		return nil
	})
}

// spareUsersColumns refuses a write that would drop a column in which somebody else may have values.
func spareUsersColumns(ctx context.Context, held *table.Table, wanted *publish.Table) error {
	for _, field := range usersColumns(held, wanted.Columns) {
		files, err := dataFiles(ctx, held)
		if isDamage(err) || slices.ContainsFunc(files, func(file iceberg.DataFile) bool { return hasValues(file, field) }) {
			return publish.NotOurs("column", wanted.Name+"."+field.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// create makes a table with no snapshot. Only then does the catalog say where its files go.
func (t *target) create(ctx context.Context, wanted *publish.Table) (*table.Table, error) {
	if err := t.ensureNamespace(ctx); err != nil {
		return nil, err
	}
	created, err := t.catalog.CreateTable(ctx, t.identifier(wanted.Name), newSchema(wanted.Columns), catalog.WithProperties(iceberg.Properties{
		createdProperty:                      timeText(time.Now()),
		table.PropertyFormatVersion:          "2",
		table.MetadataPreviousVersionsMaxKey: strconv.Itoa(metadataLogLength),
	}))
	switch {
	case errors.Is(err, catalog.ErrTableAlreadyExists):
		return nil, publish.NotOurs("Iceberg table or view", wanted.Name)
	case errors.Is(err, rest.ErrBadRequest):
		return nil, refusedName(wanted.Name, err)
	case err != nil:
		return nil, fmt.Errorf("create the table %s: %w", wanted.Name, err)
	}
	return created, nil
}

// ensureNamespace looks before it creates, since a token may be allowed one namespace and no new ones.
func (t *target) ensureNamespace(ctx context.Context) error {
	t.namespaceGuard.Lock()
	defer t.namespaceGuard.Unlock()
	if t.hasNamespace {
		return nil
	}
	_, err := t.catalog.LoadNamespaceProperties(ctx, t.address.namespace)
	if errors.Is(err, catalog.ErrNoSuchNamespace) {
		err = t.catalog.CreateNamespace(ctx, t.address.namespace, iceberg.Properties{})
	}
	switch {
	case errors.Is(err, rest.ErrBadRequest), errors.Is(err, catalog.ErrNoSuchNamespace):
		return fault.Configf("the catalog does not take the namespace: %w", err).Fix("Choose another, or create it and its parents first.")
	case err != nil && !errors.Is(err, catalog.ErrNamespaceAlreadyExists):
		return fmt.Errorf("create the namespace: %w", err)
	}
	t.hasNamespace = true
	return nil
}

// update uploads the new files, and then commits them with the schema and the record.
func (t *target) update(ctx context.Context, held *table.Table, change *publish.Change) (*table.Table, error) {
	files, err := dataFiles(ctx, held)
	damaged := isDamage(err)
	if err != nil && !damaged {
		return nil, err
	}
	return t.replaceFiles(ctx, held, change, files, damaged)
}

// replaceFiles is update for a table with these files. With restart set, it starts a new history.
func (t *target) replaceFiles(ctx context.Context, held *table.Table, change *publish.Change, files []iceberg.DataFile, restart bool) (*table.Table, error) {
	stale, ranges, err := planRewrite(ctx, held.Schema(), files, change)
	if err != nil {
		return nil, err
	}
	transaction, err := begin(held, t.catalog, restart)
	if err != nil {
		return nil, err
	}
	if err := evolveSchema(transaction, held.Schema(), change.Table.Columns); err != nil {
		return nil, fmt.Errorf("change the table's columns: %w", err)
	}
	staged, err := transaction.StagedTable()
	if err != nil {
		return nil, err
	}
	fresh, err := t.writeRanges(ctx, staged.Table, change, ranges)
	if err != nil {
		return nil, err
	}
	err = transaction.ReplaceDataFilesWithDataFiles(ctx, stale, fresh, nil, table.WithoutAutoNameMapping(), table.WithoutDuplicateCheck())
	if err != nil {
		return nil, fmt.Errorf("write the manifests: %w", err)
	}
	// A restart that has no rows to add has made no snapshot, and the old one would stay current.
	if restart && len(fresh) == 0 {
		if err := transaction.Delete(ctx, iceberg.AlwaysTrue{}, nil); err != nil {
			return nil, fmt.Errorf("write the manifests: %w", err)
		}
	}
	if err := setRecord(transaction, change); err != nil {
		return nil, err
	}
	committed, err := commit(ctx, transaction, t.catalog)
	if err != nil {
		return nil, fmt.Errorf("commit: %w", err)
	}
	removeOldMetadata(ctx, held, committed)
	return committed, nil
}

// planRewrite returns the files to remove, and the ranges of keys to write in their place.
func planRewrite(ctx context.Context, schema *iceberg.Schema, files []iceberg.DataFile, change *publish.Change) ([]iceberg.DataFile, []publish.KeyRange, error) {
	key, _ := schema.FindFieldByName(change.Table.Key)
	ordered := inKeyOrder(files, key.ID)
	ranges := rangesOf(ordered)
	if change.Delta == nil || ranges == nil {
		return files, []publish.KeyRange{{}}, nil
	}
	touched, err := change.Delta.Touches(ctx, ranges)
	if err != nil {
		return nil, nil, err
	}
	var stale []iceberg.DataFile
	for i, keyed := range ordered {
		if touched[i] {
			stale = append(stale, keyed.file)
		}
	}
	return stale, joinTouched(ranges, touched), nil
}

// setRecord is a transaction's last step, since the record names the position that the others lead to.
func setRecord(transaction *table.Transaction, change *publish.Change) error {
	staged, err := transaction.StagedTable()
	if err != nil {
		return err
	}
	record, err := json.Marshal(storedRecord{Record: change.Record, position: positionOf(staged.Table)})
	if err != nil {
		return err
	}
	return transaction.SetProperties(iceberg.Properties{recordProperty: string(record), "comment": change.Table.Comment})
}
