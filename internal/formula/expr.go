package formula

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Expr is a SQL expression over one row and its parents. Render turns it into text.
type Expr struct {
	// parts is the text around args, of which there is one fewer.
	parts []string
	args  []*Expr
	// join is set on a parent's column, and parts then holds the column's name.
	join *Join
	// constant is set if nothing in the expression comes from a row.
	constant bool
	// fenced asks Render for a column that no filter is pushed into.
	fenced bool
	// id is the same for two expressions that would be written the same.
	id exprID
}

type exprID [sha256.Size]byte

// sql fills $1, $2 and so on in a template of this package. The template must
// read as one operand, so an operator comes with its own parentheses. An argument
// may be named twice at no cost. Leave out nullif, BETWEEN and CASE x WHEN,
// whose operand DuckDB copies where Render cannot see it.
func sql(template string, args ...*Expr) *Expr {
	pieces := strings.Split(template, "$")
	e := &Expr{parts: pieces[:1:1], constant: true}
	for _, piece := range pieces[1:] {
		digits := span(piece, isDigit)
		if digits == 0 {
			e.parts[len(e.parts)-1] += "$" + piece
			continue
		}
		position, _ := strconv.Atoi(piece[:digits])
		e.args = append(e.args, args[position-1])
		e.parts = append(e.parts, piece[digits:])
	}
	return e.sealed()
}

// list writes args with a separator between them, inside opening and closing.
func list(opening, separator, closing string, args []*Expr) *Expr {
	e := &Expr{parts: []string{opening}, args: args, constant: true}
	for range args[1:] {
		e.parts = append(e.parts, separator)
	}
	e.parts = append(e.parts, closing)
	return e.sealed()
}

func (e *Expr) sealed() *Expr {
	var content []byte
	if e.join != nil {
		content = strconv.AppendQuote(content, e.join.Alias)
	}
	content = strconv.AppendBool(content, e.fenced)
	for i, part := range e.parts {
		content = strconv.AppendInt(content, int64(len(part)), 10)
		content = append(append(content, ':'), part...)
		if i < len(e.args) {
			content = append(content, e.args[i].id[:]...)
			e.constant = e.constant && e.args[i].constant
		}
	}
	e.id = sha256.Sum256(content)
	return e
}

// verbatim is SQL in which a dollar sign means nothing.
func verbatim(text string, constant bool) *Expr {
	return (&Expr{parts: []string{text}, constant: constant}).sealed()
}

// column reads a column of a parent, or of the row itself if join is nil.
func column(join *Join, name string) *Expr {
	if join == nil {
		return verbatim(RowAlias+"."+identifier(name), false)
	}
	return (&Expr{parts: []string{name}, join: join}).sealed()
}

func fence(e *Expr) *Expr {
	return (&Expr{parts: []string{"", ""}, args: []*Expr{e}, fenced: true}).sealed()
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// quoted is the only way in which a formula's text reaches the SQL. Control
// characters are spelled by number: a NUL would end the statement, and others
// would act on a terminal that shows it.
func quoted(text string) *Expr {
	var pieces []string
	for {
		plain := span(text, func(r rune) bool { return !unicode.IsControl(r) })
		pieces = append(pieces, "'"+strings.ReplaceAll(text[:plain], "'", "''")+"'")
		controls := span(text[plain:], unicode.IsControl)
		for _, r := range text[plain : plain+controls] {
			pieces = append(pieces, fmt.Sprintf("chr(%d)", r))
		}
		text = text[plain+controls:]
		if text == "" {
			break
		}
	}
	if len(pieces) == 1 {
		return verbatim(pieces[0], true)
	}
	return verbatim("concat("+strings.Join(pieces, ", ")+")", true)
}

// numeral writes a number, with parentheses that keep its sign from a cast or another minus.
func numeral(digits string) *Expr {
	if strings.HasPrefix(digits, "-") {
		digits = "(" + digits + ")"
	}
	return verbatim(digits, true)
}

func integer(n int) *Expr { return numeral(strconv.Itoa(n)) }

// float writes a DOUBLE, which DuckDB knows by its exponent.
func float(x float64) *Expr { return numeral(strconv.FormatFloat(x, 'e', -1, 64)) }

// either joins conditions with OR. A nil condition never holds, as an argument or as the result.
func either(conditions ...*Expr) *Expr {
	var distinct []*Expr
	seen := map[exprID]bool{}
	for _, condition := range conditions {
		if condition != nil && !seen[condition.id] {
			seen[condition.id] = true
			distinct = append(distinct, condition)
		}
	}
	switch len(distinct) {
	case 0:
		return nil
	case 1:
		return distinct[0]
	}
	return list("(", " OR ", ")", distinct)
}

// firstOf is the result beside the first condition that holds. The last result, which has no condition, is for when none does.
func firstOf(conditions, results []*Expr) *Expr {
	e := &Expr{constant: true}
	keyword := "CASE WHEN "
	for i, condition := range conditions {
		e.parts = append(e.parts, keyword, " THEN ")
		e.args = append(e.args, condition, results[i])
		keyword = " WHEN "
	}
	e.parts = append(e.parts, " ELSE ", " END")
	e.args = append(e.args, results[len(conditions)])
	return e.sealed()
}
