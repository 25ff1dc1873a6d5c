package formula

import (
	"fmt"
	"slices"
	"strings"
)

// RowAlias is the name under which rendered SQL knows the formulas' own row.
const RowAlias = "t"

const (
	// maxInlineDepth is how deep an expression nests before part of it moves to an inner query.
	maxInlineDepth = 40
	// maxRepeatedBytes is the length up to which a column's name or a constant is repeated. DuckDB folds a constant only where it is written.
	maxRepeatedBytes = 300
	// maxUnfenced is the size, in nodes, that a column may reach if the columns that it reads are written out in it.
	maxUnfenced = 300
)

// Render writes expressions of one object as SQL, for use in
//
//	SELECT <columns> FROM <from>
//
// rows is that object's table, or a subquery in parentheses that has the
// columns that the expressions read. from gives each of those rows once, with
// all its columns, as RowAlias. It holds the joins and shared parts that the
// expressions need, and the joins' aliases are not visible outside it.
func Render(rows string, exprs ...*Expr) (columns []string, from string) {
	var r renderer
	columns = r.writeTogether(exprs...)
	if len(r.layers) > maxLayers {
		// What the expressions share adds layers. Apart, each is within the limit, which Compile has checked.
		r = renderer{}
		for i, e := range exprs {
			columns[i] = r.writeTogether(e)[0]
		}
	}
	from = rows + " AS " + RowAlias
	for _, join := range r.joins {
		from += "\n" + join.SQL
	}
	for _, layer := range r.layers {
		if len(layer) > 0 {
			from = fmt.Sprintf("(SELECT %s.*,\n  %s\nFROM %s) AS %[1]s", RowAlias, strings.Join(layer, ",\n  "), from)
		}
	}
	return columns, from
}

// Select is a query of the table's key and of each formula's value, under its
// column's name. The formulas belong to that table's object.
func Select(table Table, formulas ...*Formula) string {
	values := make([]*Expr, len(formulas))
	for i, f := range formulas {
		values[i] = f.Value
	}
	columns, from := Render(table.SQL, values...)
	query := "SELECT " + RowAlias + "." + identifier(table.Key)
	for i, f := range formulas {
		query += ",\n  " + columns[i] + " AS " + identifier(f.Field.Column)
	}
	return query + "\nFROM " + from
}

// A renderer writes each expression that is used more than once as a column of
// an inner query, a layer. Layer 0 reads the parents' columns, and each later
// one may read the columns of those before it.
type renderer struct {
	uses    map[exprID]int
	written map[exprID]rendered
	joins   []*Join
	layers  [][]string
	columns int
}

type rendered struct {
	text string
	// layer is the first that can hold the text.
	layer int
	depth int
	// size counts the nodes that DuckDB gets if it writes the columns out.
	size int
}

// writeTogether writes expressions that share their common parts with each other, and not with earlier ones.
func (r *renderer) writeTogether(exprs ...*Expr) []string {
	r.uses = map[exprID]int{}
	r.written = map[exprID]rendered{}
	for _, e := range exprs {
		r.count(e)
	}
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = r.write(e).text
	}
	return texts
}

func (r *renderer) count(e *Expr) {
	r.uses[e.id]++
	if r.uses[e.id] == 1 {
		for _, arg := range e.args {
			r.count(arg)
		}
	}
}

func (r *renderer) write(e *Expr) rendered {
	out, ok := r.written[e.id]
	if ok {
		return out
	}
	if e.join != nil {
		r.addJoin(e.join)
		out = r.addColumn(rendered{text: e.join.Alias + "." + identifier(e.parts[0]), size: 1})
	} else {
		out = r.inline(e)
		cheap := (len(e.args) == 0 || e.constant) && len(out.text) <= maxRepeatedBytes
		if e.fenced || out.depth > maxInlineDepth || r.uses[e.id] > 1 && !cheap {
			out = r.addColumn(fenceIfDue(e, out))
		}
	}
	r.written[e.id] = out
	return out
}

func (r *renderer) inline(e *Expr) rendered {
	out := rendered{layer: 1, size: 1}
	var text strings.Builder
	text.WriteString(e.parts[0])
	for i, arg := range e.args {
		inner := r.write(arg)
		text.WriteString(inner.text)
		text.WriteString(e.parts[i+1])
		out.layer = max(out.layer, inner.layer)
		out.depth = max(out.depth, inner.depth+1)
		out.size += inner.size
	}
	out.text = text.String()
	return out
}

// fenceIfDue keeps DuckDB from undoing the sharing. To push a filter into an
// inner query, it replaces each column that the filter reads with a copy of its
// expression, which doubles the filter at each layer. It stops at a column that
// is volatile, as one with random() is. Filters on other columns still pass.
func fenceIfDue(e *Expr, out rendered) rendered {
	if e.fenced || out.size > maxUnfenced {
		out.text = "CASE WHEN random() < 2 THEN " + out.text + " END"
		out.size = 1
	}
	return out
}

func (r *renderer) addColumn(definition rendered) rendered {
	for len(r.layers) <= definition.layer {
		r.layers = append(r.layers, nil)
	}
	r.columns++
	name := fmt.Sprintf(`"#%d"`, r.columns)
	r.layers[definition.layer] = append(r.layers[definition.layer], definition.text+" AS "+name)
	return rendered{text: RowAlias + "." + name, layer: definition.layer + 1, size: definition.size}
}

func (r *renderer) addJoin(join *Join) {
	if join == nil || slices.ContainsFunc(r.joins, func(other *Join) bool { return other.Alias == join.Alias }) {
		return
	}
	r.addJoin(join.From)
	r.joins = append(r.joins, join)
}

// layersOf counts the queries that Render nests for an expression.
func layersOf(e *Expr) int {
	var r renderer
	r.writeTogether(e)
	return len(r.layers)
}
