package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"source-salesforce/internal/simorg"
)

// manyObjects measures a first sync of many tiny objects, which is what most of a real org is.
func (b *bench) manyObjects() error {
	const objects, rows = 400, 50
	org, err := simorg.Start()
	if err != nil {
		return err
	}
	defer org.Close()
	dir, err := os.MkdirTemp(b.dir, "pages")
	if err != nil {
		return err
	}
	statements := []string{"BEGIN", "CREATE SCHEMA live"}
	for i := range objects {
		name := objectName(i)
		org.DefineWorkload(simorg.Workload{Name: name, Rows: rows})
		pages, err := org.WriteBulkPages(dir, name, rows)
		if err != nil {
			return err
		}
		statements = append(statements,
			tableFromPages(name, pages, org.Fields(name)),
			fmt.Sprintf("CREATE VIEW live.%s AS FROM main.%[1]s WHERE NOT IsDeleted", name))
	}
	plain, err := b.plainLoad(strings.Join(append(statements, "COMMIT"), ";\n"))
	if err != nil {
		return err
	}
	config, err := b.configure(org, nil)
	if err != nil {
		return err
	}
	first, err := b.firstLoad(objectName(objects-1), rows, b.syncCommand(config))
	if err != nil {
		return err
	}
	again, err := b.median(func() (sample, error) { return b.pipeline(b.syncCommand(config)) })
	b.report("first sync of 400 objects, times DuckDB's time", first.seconds/plain.seconds, target{1.5, 0.8, "%.2fx"},
		fmt.Sprintf("%v against %.2f s; the next sync %v", first, plain.seconds, again))
	b.report("  its peak memory", first.peakMB, loadMemory, "")
	return errors.Join(err, os.RemoveAll(dir))
}
