package modeltest

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"source-salesforce/internal/rows"
)

// memoryCopy writes and reads one table of a memoryFile.
type memoryCopy struct {
	file     *memoryFile
	declared rows.Table
	// incoming gathers the rows of a keyless table until Complete.
	incoming *table
}

func (c *memoryCopy) stored() *table { return c.file.tables[lower(c.declared.Name)] }
func (c *memoryCopy) keyless() bool  { return len(c.declared.Key) == 0 }

// target returns the table that writes go to, with every declared column.
func (c *memoryCopy) target() *table {
	t := c.incoming
	if !c.keyless() {
		if c.stored() == nil {
			c.file.forgetTampering(lower(c.declared.Name))
			c.file.tables[lower(c.declared.Name)] = t
		}
		t = c.stored()
	}
	for _, column := range c.declared.Columns {
		t.columns[lower(column.Name)] = true
	}
	return t
}

func valuesOf(columns []string, batch *rows.Batch) []map[string]string {
	var all []map[string]string
	for i := range batch.Len() {
		values := map[string]string{}
		for c, cell := range batch.Row(i) {
			values[lower(columns[c])] = string(batch.Text(cell))
		}
		all = append(all, values)
	}
	return all
}

func (c *memoryCopy) Upsert(_ context.Context, batch *rows.Batch) error {
	defer c.file.lock()()
	t := c.target()
	var columns []string
	for _, column := range c.declared.Columns {
		columns = append(columns, column.Name)
	}
	for _, values := range valuesOf(columns, batch) {
		id := values["id"]
		row := storedRow{values: map[string]string{}}
		maps.Copy(row.values, t.rows[id].values)
		maps.Copy(row.values, values)
		if values["isdeleted"] == "true" {
			row.deletedBy = string(rows.ByRecycleBin)
		}
		t.rows[id] = row
		if row.deletedBy != "" && c.file.hardDelete {
			delete(t.rows, id)
		}
	}
	return nil
}

func (c *memoryCopy) Patch(_ context.Context, columns []string, batch *rows.Batch, backfill bool) error {
	defer c.file.lock()()
	t := c.target()
	for _, values := range valuesOf(columns, batch) {
		delete(values, "isdeleted")
		row, stored := t.rows[values["id"]]
		for column, value := range values {
			if stored && (row.deletedBy == "" || backfill && row.values[column] == "") {
				row.values[column] = value
			}
		}
	}
	return nil
}

func (c *memoryCopy) Delete(_ context.Context, gone []rows.Tombstone) error {
	defer c.file.lock()()
	t := c.target()
	for _, tombstone := range gone {
		switch {
		case !t.live(tombstone.ID):
		case tombstone.Remove:
			delete(t.rows, tombstone.ID)
		default:
			t.rows[tombstone.ID] = storedRow{values: t.rows[tombstone.ID].values, deletedBy: string(tombstone.By)}
		}
	}
	return nil
}

func (c *memoryCopy) Checkpoint(_ context.Context, state json.RawMessage) error {
	defer c.file.lock()()
	if !c.keyless() {
		c.target()
		c.file.saveState(c.declared, state)
	}
	return nil
}

func (c *memoryCopy) Complete(_ context.Context, state json.RawMessage) error {
	defer c.file.lock()()
	c.file.tables[lower(c.declared.Name)] = c.target()
	if c.keyless() {
		c.file.forgetTampering(lower(c.declared.Name))
	}
	c.file.saveState(c.declared, state)
	return nil
}

func (*memoryCopy) Wait(context.Context) error { return nil }

func timeOf(values map[string]string, column string) time.Time {
	parsed, _ := time.Parse(rows.TimestampLayout, values[lower(column)])
	return parsed
}

func (c *memoryCopy) Live(_ context.Context, ids []string, timeColumn string) ([]rows.LiveRow, error) {
	defer c.file.lock()()
	var live []rows.LiveRow
	for i, id := range ids {
		if c.stored().live(id) && slices.Index(ids, id) == i {
			live = append(live, rows.LiveRow{ID: id, Time: timeOf(c.stored().rows[id].values, timeColumn)})
		}
	}
	return live, nil
}

func (c *memoryCopy) Count(ctx context.Context) (live, deleted int64, err error) {
	return c.file.Count(ctx, c.declared.Name)
}

func (c *memoryCopy) Compare(_ context.Context, columns []string) (rows.Comparison, error) {
	return &memoryComparison{copy: c, columns: columns, org: map[string]map[string]string{}, found: map[rows.Mismatch][]rows.Difference{}}, nil
}

type memoryComparison struct {
	copy    *memoryCopy
	columns []string
	org     map[string]map[string]string
	found   map[rows.Mismatch][]rows.Difference
}

func (c *memoryComparison) Add(_ context.Context, batch *rows.Batch) error {
	for _, values := range valuesOf(c.columns, batch) {
		c.org[values["id"]] = values
	}
	return nil
}

func (c *memoryComparison) Finish(context.Context) (rows.Tally, error) {
	defer c.copy.file.lock()()
	var tally rows.Tally
	t := c.copy.stored()
	if t == nil {
		t = &table{}
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(c.org)), maps.Keys(t.rows))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		org, stored := c.org[id], t.rows[id].values
		difference := rows.Difference{ID: id, OrgStamp: timeOf(org, c.copy.declared.Cursor), CopyStamp: timeOf(stored, c.copy.declared.Cursor)}
		if !t.live(id) {
			if org != nil && org["isdeleted"] != "true" {
				c.found[rows.Missing] = append(c.found[rows.Missing], difference)
			}
			continue
		}
		tally.Live++
		if org == nil {
			c.found[rows.Leftover] = append(c.found[rows.Leftover], difference)
			continue
		}
		difference.Columns = slices.DeleteFunc(slices.Clone(c.columns), func(column string) bool { return org[lower(column)] == stored[lower(column)] })
		if len(difference.Columns) > 0 {
			c.found[rows.Stale] = append(c.found[rows.Stale], difference)
		}
	}
	tally.Missing = int64(len(c.found[rows.Missing]))
	tally.Stale = int64(len(c.found[rows.Stale]))
	tally.Leftover = int64(len(c.found[rows.Leftover]))
	return tally, nil
}

// Differences gives short pages, so that callers have to ask for several.
func (c *memoryComparison) Differences(_ context.Context, kind rows.Mismatch, after string, _ int) ([]rows.Difference, error) {
	later := slices.DeleteFunc(slices.Clone(c.found[kind]), func(d rows.Difference) bool { return d.ID <= after })
	return later[:min(len(later), pageRows)], nil
}

func (*memoryComparison) Close() error { return nil }
