package postgres

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/rows"
)

const (
	maxColumns      = 1600
	syncedAtColumn  = "_synced_at"
	deletedAtColumn = "_deleted_at"
)

// kindTypes are spelt as format_type spells them.
var kindTypes = map[rows.Kind]string{
	rows.Text: "text", rows.Boolean: "boolean", rows.Integer: "bigint", rows.Double: "double precision", rows.Date: "date",
	rows.Time: "time without time zone", rows.Timestamp: "timestamp with time zone", rows.LocalTimestamp: "timestamp without time zone", rows.JSON: "jsonb",
}

type column struct{ name, sqlType string }

var stampColumn = column{syncedAtColumn, kindTypes[rows.Timestamp]}

type columns []column

func (all columns) find(name string) (column, bool) {
	i := slices.IndexFunc(all, func(c column) bool { return c.name == name })
	if i < 0 {
		return column{}, false
	}
	return all[i], true
}

func (all columns) has(name string) bool {
	_, found := all.find(name)
	return found
}

func (all columns) names() []string {
	names := make([]string, len(all))
	for i, c := range all {
		names[i] = c.name
	}
	return names
}

// list fills the pattern for each column, with its quoted name for %[1]s and its type for %[2]s.
func (all columns) list(pattern string) string {
	items := make([]string, len(all))
	for i, c := range all {
		items[i] = fmt.Sprintf(pattern, quote(c.name), c.sqlType)
	}
	return strings.Join(items, ", ")
}

func (all columns) quoted() string      { return all.list("%[1]s") }
func (all columns) definitions() string { return all.list("%[1]s %[2]s") }

func (all columns) hash() string { return shortHash(all.definitions()) }

func shortHash(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// layout is a table of the file as PostgreSQL is to hold it.
type layout struct {
	schema, name string
	columns      columns
	// key is empty for a table without one.
	key string
	// comments has one for each column.
	comment  string
	comments []string
	// renamed tells of each name that is not the file's.
	renamed []string
}

func newLayout(schema string, table *publish.Table) (*layout, error) {
	if len(table.Columns) > maxColumns {
		return nil, fault.Configf("it has %d columns, and PostgreSQL allows %d", len(table.Columns), maxColumns).Fix(leaveFieldsOut)
	}
	l := &layout{schema: schema, name: fitName(table.Name), key: columnName(table.Key), comment: table.Comment}
	if l.name != table.Name {
		l.renamed = append(l.renamed, "the table is named "+l.name)
	}
	origins := map[string]string{}
	for _, source := range table.Columns {
		name := columnName(source.Name)
		if other, taken := origins[name]; taken {
			return nil, fault.Configf("the columns %s and %s would both be named %s in PostgreSQL", other, source.Name, name).Fix(leaveFieldsOut)
		}
		origins[name] = source.Name
		if name != source.Name {
			l.renamed = append(l.renamed, fmt.Sprintf("the column %s is named %s", source.Name, name))
		}
		l.columns = append(l.columns, column{name, sqlType(source)})
		l.comments = append(l.comments, source.Comment)
	}
	return l, nil
}

func sqlType(source publish.Column) string {
	if source.Kind == rows.Decimal {
		return fmt.Sprintf("numeric(%d,%d)", source.Precision, source.Scale)
	}
	return kindTypes[source.Kind]
}

func (l *layout) table() string { return quote(l.schema, l.name) }
func (l *layout) view() string  { return quote(l.schema+liveSuffix, l.name) }

func (l *layout) commentsHash() string {
	return shortHash(fmt.Sprintf("%q %q", l.comment, l.comments))
}

// commentStatements describe the table and the view. An empty comment removes an earlier one.
func (l *layout) commentStatements() []string {
	statements := []string{fmt.Sprintf("COMMENT ON TABLE %s IS %s", l.table(), literal(l.comment))}
	for i, c := range l.columns {
		for _, relation := range []string{l.table(), l.view()} {
			statements = append(statements, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", relation, quote(c.name), literal(l.comments[i])))
		}
	}
	return statements
}
