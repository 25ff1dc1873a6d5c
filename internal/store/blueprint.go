package store

// DuckDB takes one statement for each comment, so the tables and views of a few
// hundred objects take tens of thousands. On the store's one connection these
// would cost more than the rows, and each would keep a copy of its table's
// definition in memory until the commit.
//
// So many new tables are first made empty in blueprints: files in the spool
// folder, each written by a DuckDB instance of its own, side by side. One
// statement then copies all that a blueprint defines into the real file, within
// the transaction that registers the tables.

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"
	"golang.org/x/sync/errgroup"
)

// minBlueprintColumns is the number of new columns from which a blueprint saves more than it costs.
const minBlueprintColumns = 200

// blueprints is some attached blueprints, and the loads whose tables and live views they define.
type blueprints struct {
	aliases []string
	loads   []*load
}

// drawBlueprints defines the loads' new tables, if they are many. The caller discards the result.
func (s *session) drawBlueprints(loads []*load) (drawn blueprints) {
	var fresh []*load
	columns := 0
	for _, l := range loads {
		if l.createsTable && !s.hasOurView(l.fullName) {
			fresh = append(fresh, l)
			columns += len(l.target.columns)
		}
	}
	if columns < minBlueprintColumns || s.err != nil {
		return drawn
	}
	threads := min(runtime.GOMAXPROCS(0), maxThreads)
	var names []string
	var drawing errgroup.Group
	for share := range slices.Chunk(fresh, (len(fresh)+threads-1)/threads) {
		name := fmt.Sprintf("%s_blueprint_%d", ReservedPrefix, len(names))
		names = append(names, name)
		drawing.Go(func() error { return writeBlueprint(s.blueprintPath(name), share) })
	}
	s.fail(drawing.Wait())
	for _, name := range names {
		s.execf("ATTACH %s AS %s (TYPE duckdb, READ_ONLY)", literal(s.blueprintPath(name)), name)
	}
	return blueprints{aliases: names, loads: fresh}
}

func (s *session) blueprintPath(name string) string {
	return filepath.Join(s.scratchDir, name+".duckdb")
}

// copyBlueprints makes the tables and views in the file, within the caller's transaction.
func (s *session) copyBlueprints(drawn blueprints) {
	for _, name := range drawn.aliases {
		s.execf("COPY FROM DATABASE %s TO %s (SCHEMA)", name, alias)
	}
	for _, l := range drawn.loads {
		s.currentCatalog().tables[l.fullName.folded()] = l.target
		s.noteView(l.target)
		l.copiedFromBlueprint = true
	}
}

func (s *session) discardBlueprints(drawn blueprints) {
	for _, name := range drawn.aliases {
		s.execAlways("DETACH DATABASE IF EXISTS " + name)
		removeDatabase(s.blueprintPath(name))
	}
}

// writeBlueprint uses DuckDB's C interface, which runs a script in under half the
// time of database/sql's driver, as that prepares every statement before it runs it.
func writeBlueprint(path string, loads []*load) error {
	removeDatabase(path)
	scripts := []string{
		"SET enable_optimizer = false",
		fmt.Sprintf("ATTACH ':memory:' AS %s", alias),
	}
	for _, l := range loads {
		statements := slices.Concat(tableDefinition(l.target), viewDefinition(alias, l.target))
		scripts = append(scripts, "BEGIN;\n"+strings.Join(statements, ";\n")+";\nCOMMIT")
	}
	scripts = append(scripts, fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb); COPY FROM DATABASE %s TO %[2]s (SCHEMA); CHECKPOINT %[2]s", literal(path), freshAlias, alias))
	return runInNewInstance(scripts)
}

func runInNewInstance(scripts []string) error {
	var config mapping.Config
	mapping.CreateConfig(&config)
	defer mapping.DestroyConfig(&config)
	mapping.SetConfig(config, "threads", "1")
	mapping.SetConfig(config, "autoinstall_known_extensions", "false")

	var instance mapping.Database
	var failure string
	defer mapping.Close(&instance)
	if mapping.OpenExt("", &instance, config, &failure) == mapping.StateError {
		return fmt.Errorf("start DuckDB: %s", failure)
	}
	var connection mapping.Connection
	defer mapping.Disconnect(&connection)
	mapping.Connect(instance, &connection)
	for _, script := range scripts {
		if err := runScript(connection, script); err != nil {
			return err
		}
	}
	return nil
}

func runScript(connection mapping.Connection, script string) error {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if mapping.Query(connection, script, &result) == mapping.StateError {
		return &duckdb.Error{Type: duckdb.ErrorType(mapping.ResultErrorType(&result)), Msg: mapping.ResultError(&result)}
	}
	return nil
}
