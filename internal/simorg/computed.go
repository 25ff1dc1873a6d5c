package simorg

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for Settings.TimeZone on a machine without zone files

	"source-salesforce/internal/simorg/calc"
)

const longestFormulaText = 1300

var hundred = big.NewRat(100, 1)

// world is all that a computed field can read: the org itself under its lock, or
// a frozen copy for a reply that is rendered outside it.
type world struct {
	tables map[string]*table
	now    func() time.Time // in the user's zone
	key    string           // of a frozen copy: it differs wherever computed values can
}

func (o *Org) userNow() time.Time {
	if o.zone.String() != o.settings.TimeZone {
		o.zone = must(time.LoadLocation(o.settings.TimeZone))
	}
	return o.Now().In(o.zone)
}

// frozen returns the rows of a table, with the rest of the org as it stands now.
func (t *table) frozen() *store {
	now := t.world.now()
	copied := &world{tables: map[string]*table{}, now: func() time.Time { return now }}
	edits := 0
	for name, live := range t.world.tables {
		copied.tables[name] = live.copy()
		edits += live.edits + live.revision
	}
	copied.key = fmt.Sprint(edits, calc.DateOf(now), now.Location())
	rows := t.copy().store
	rows.world = copied
	return &rows
}

func (t *table) copy() *table {
	if t.copied == nil {
		t.copied = &table{
			Object: t.Object, store: *t.snapshot(), columns: slices.Clone(t.columns),
			byName: maps.Clone(t.byName), positions: maps.Clone(t.positions),
		}
	}
	return t.copied
}

// rowsToRender returns rows that a layout can be rendered from outside the lock,
// provided that the records are picked under it.
func (t *table) rowsToRender(l layout) *store {
	if l.computes() {
		return t.frozen()
	}
	return &t.store
}

func (l layout) computes() bool {
	return slices.ContainsFunc(l.outputs, func(out output) bool { return out.formula != nil })
}

func parseFormula(f Field) *calc.Formula {
	if !f.Computed && f.ComputedAs == "" {
		return nil
	}
	formula, err := calc.Parse(cmp.Or(f.ComputedAs, f.Formula))
	if err != nil {
		misuse("the formula of %s: %v", f.Name, err)
	}
	return formula
}

// formulaRow is a row as one formula sees it, hidden fields and parents included.
type formulaRow struct {
	world       *world
	table       *table
	row         rowRef
	blankAsZero bool
}

func (r rowRef) compute(c *column) string {
	w := r.store.world
	return c.result(c.formula.Evaluate(formulaRow{w, w.tables[r.store.object], r, c.BlankAsZero}))
}

func (f formulaRow) Now() time.Time { return f.world.now() }

func (formulaRow) FullID(id string) string {
	if full, ok := fullID(id); ok {
		return full
	}
	return id
}

func (f formulaRow) Field(path []string) calc.Value {
	found := true
	for _, relationship := range path[:len(path)-1] {
		link := f.table.link(relationship)
		f.table = f.world.tables[strings.ToLower(link.ReferenceTo[0])]
		if f.table == nil {
			misuse("a formula reads %s, which is not defined", link.ReferenceTo[0])
		}
		if found {
			f.row, found = f.table.parent(f.row.cell(link))
		}
	}
	c := f.table.mustColumn(path[len(path)-1])
	var value calc.Value
	switch {
	case !found:
		value = c.operand("")
	case c.formula != nil:
		value = c.formula.Evaluate(formulaRow{f.world, f.table, f.row, c.BlankAsZero})
	default:
		value = c.operand(f.row.cell(c))
	}
	if value == nil && f.blankAsZero && (c.class == classInt || c.class == classDecimal) {
		return new(big.Rat)
	}
	return value
}

func (t *table) link(relationship string) *column {
	for _, c := range t.columns {
		if len(c.ReferenceTo) > 0 && strings.EqualFold(c.relationship(), relationship) {
			return c
		}
	}
	misuse("a formula reads the relationship %q, which is not defined", relationship)
	return nil
}

// parent finds the row that a lookup names, unless it is deleted.
func (t *table) parent(id string) (rowRef, bool) {
	position, ok := t.find(id)
	if !ok {
		return rowRef{}, false
	}
	row := t.row(position)
	return row, row.record == nil || (!row.record.gone && !row.record.binned())
}

// operand turns a cell into what a formula reads.
func (c *column) operand(cell string) calc.Value {
	switch {
	case c.class == classBool:
		return cell == "true"
	case c.class == classID:
		return cell[:min(len(cell), 15)]
	case c.class == classText:
		return cell
	case cell == "":
		return nil
	case c.class == classDate:
		return calc.DateOf(must(time.Parse(time.DateOnly, cell)))
	case c.class == classDateTime:
		return must(time.Parse(time.RFC3339, cell))
	}
	number, ok := new(big.Rat).SetString(cell)
	if !ok {
		misuse("a formula cannot read the %s field %s", c.Type, c.Name)
	}
	if c.Type == Percent {
		number.Quo(number, hundred)
	}
	return number
}

// result turns a formula's value into a cell.
func (c *column) result(value calc.Value) string {
	switch v := value.(type) {
	case calc.Failure:
		return ""
	case calc.Date:
		value = v.Time()
	case time.Time:
		value = v.UTC()
	case string:
		letters := []rune(strings.Trim(v, " "))
		value = string(letters[:min(len(letters), longestFormulaText)])
	case *big.Rat:
		if c.Type == Percent {
			v = new(big.Rat).Mul(v, hundred)
		}
		value = v.FloatString(c.Scale)
	}
	return must(c.encode(value))
}
