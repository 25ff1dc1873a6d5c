package destination

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/store"
)

// printable replaces what a name in SQL or on a terminal cannot hold.
func printable(name string) string {
	return cmp.Or(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, name), "_")
}

func tableName(stream string) string {
	name := strings.ToLower(printable(stream))
	if strings.HasPrefix(name, store.ReservedPrefix) {
		return "_" + name
	}
	return name
}

func schemaName(namespace string) string {
	name := tableName(namespace)
	if slices.Contains([]string{"live", "history", "information_schema", "pg_catalog", "memory", "system", "temp"}, name) {
		return name + "_"
	}
	return name
}

// nameSet is a set of names in lower case.
type nameSet map[string]bool

// claim returns the wanted name, with a number if it is taken in any of the scopes.
func (t nameSet) claim(wanted string, scopes ...string) string {
	name := wanted
	isTaken := func(scope string) bool { return t[scope+"\x00"+strings.ToLower(name)] }
	for n := 2; slices.ContainsFunc(scopes, isTaken); n++ {
		name = fmt.Sprintf("%s_%d", wanted, n)
	}
	for _, scope := range scopes {
		t[scope+"\x00"+strings.ToLower(name)] = true
	}
	return name
}

// claimTable also claims the name of the table's view, whose schema could be a namespace too.
func (t nameSet) claimTable(schema, wanted string) string {
	return t.claim(wanted, schema, schema+"_live")
}

// nameStreams declares each stream's table, under the names that the file knows or
// new ones. It returns all with the new streams added.
func nameStreams(all []*savedStream, streams []*stream, defaultSchema string, log logs.Logger) []*savedStream {
	tables, known := nameSet{}, map[[3]string]*savedStream{}
	for _, n := range all {
		tables.claimTable(n.Schema, n.Table)
		known[[3]string{n.Schema, n.Namespace, n.Stream}] = n
	}
	for _, s := range streams {
		schema := schemaName(cmp.Or(s.Stream.Namespace, defaultSchema))
		n := known[[3]string{schema, s.Stream.Namespace, s.Stream.Name}]
		if n == nil {
			n = &savedStream{Namespace: s.Stream.Namespace, Stream: s.Stream.Name, Schema: schema, Table: tables.claimTable(schema, tableName(s.Stream.Name))}
			all = append(all, n)
		}
		if n.Table != strings.ToLower(s.Stream.Name) {
			log.Warnf("The stream %q goes into the table %q, as its own name is taken or unfit", s, n.Table)
		}
		n.nameFields(s, log)
		s.saved = n
		s.load = s.table(schema, n.Table)
	}
	return all
}

// The passes in which fields get their columns' names. An earlier pass has first choice.
const (
	namedBefore = iota
	spelledAsColumn
	anyField
)

// nameFields gives each field a column name of its own, and remembers those that differ from the key.
func (n *savedStream) nameFields(s *stream, log logs.Logger) {
	columns := nameSet{}
	for _, name := range store.ReservedColumns {
		columns.claim(name, "")
	}
	for _, column := range airbyteColumns {
		columns.claim(column.Name, "")
	}
	if n.Columns == nil {
		n.Columns = map[string]string{}
	}
	for _, pass := range []int{namedBefore, spelledAsColumn, anyField} {
		for i := range s.fields {
			f := &s.fields[i]
			key, wanted := strings.Join(f.path, "\x1f"), printable(strings.Join(f.path, "_"))
			if !f.keepsCase {
				wanted = strings.ToLower(wanted)
			}
			if f.Name != "" || pass == namedBefore && n.Columns[key] == "" || pass == spelledAsColumn && wanted != key {
				continue
			}
			f.Name = columns.claim(cmp.Or(n.Columns[key], wanted), "")
			if f.Name != key {
				n.Columns[key] = f.Name
			}
			if !strings.EqualFold(f.Name, key) {
				log.Warnf("%s: the field %q goes into the column %q", s, strings.Join(f.path, "."), f.Name)
			}
		}
	}
}
