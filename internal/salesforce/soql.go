package salesforce

import (
	"math/big"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"source-salesforce/internal/rows"
)

// MaxSOQL is the longest statement that Salesforce takes.
const MaxSOQL = 100_000

// Query is a SOQL statement that runs through queryAll.
type Query struct {
	Object string
	// Fields is the SELECT list, and the columns of the batches that come back.
	// Id, if it is wanted, comes first. No fields means COUNT().
	Fields []*Field
	Scope  string
	// Where is conditions that must all hold. Each is safe to join with AND.
	Where   []string
	OrderBy string
	Limit   int
}

// SOQL returns the statement's text.
func (q Query) SOQL() string {
	var soql strings.Builder
	soql.WriteString("SELECT ")
	for i, field := range q.Fields {
		if i > 0 {
			soql.WriteByte(',')
		}
		soql.WriteString(field.Name)
	}
	if len(q.Fields) == 0 {
		soql.WriteString("COUNT()")
	}
	soql.WriteString(" FROM " + q.Object)
	if q.Scope != "" {
		soql.WriteString(" USING SCOPE " + q.Scope)
	}
	if len(q.Where) > 0 {
		soql.WriteString(" WHERE " + strings.Join(q.Where, " AND "))
	}
	if q.OrderBy != "" {
		soql.WriteString(" ORDER BY " + q.OrderBy)
	}
	if q.Limit > 0 {
		soql.WriteString(" LIMIT " + strconv.Itoa(q.Limit))
	}
	return soql.String()
}

// And returns the query with further conditions.
func (q Query) And(conditions ...string) Query {
	q.Where = append(q.Where[:len(q.Where):len(q.Where)], conditions...)
	return q
}

// Count returns the query that counts q's rows.
func (q Query) Count() Query { return Query{Object: q.Object, Scope: q.Scope, Where: q.Where} }

// Path returns the resource that runs the query, for Prefetch.
func (c *Client) Path(q Query) string { return c.queryPath("queryAll", q.SOQL()) }

func (c *Client) queryPath(resource, soql string) string {
	// A comma needs no escape, and a wide object has hundreds.
	return c.root + "/" + resource + "?q=" + strings.ReplaceAll(url.QueryEscape(soql), "%2C", ",")
}

// Kind is the kind of the field's cells.
func (f *Field) Kind() rows.Kind { return rows.KindOfSalesforce(f.Type) }

// Literal spells t for a comparison with the field, a date or a datetime.
func (f *Field) Literal(t time.Time) string {
	if f.Kind() == rows.Date {
		return t.UTC().Format(time.DateOnly)
	}
	return t.UTC().Format(time.RFC3339)
}

// PlaceholderID is the Id of rows that have none, and of an overflow event.
const PlaceholderID = "000000000000000AAA"

var idShape = regexp.MustCompile(`^[0-9A-Za-z]{15}([A-Z0-5]{3})?$`)

// IsID reports whether text has the shape of an Id, and so is safe inside quotes.
func IsID(text string) bool { return idShape.MatchString(text) }

// In is the condition that field is one of ids. What is no Id can match no row,
// and is left out.
func In(field string, ids []string) string {
	var list []string
	for _, id := range ids {
		if IsID(id) {
			list = append(list, id)
		}
	}
	if len(list) == 0 {
		return field + " = null"
	}
	return field + " IN ('" + strings.Join(list, "','") + "')"
}

// LongID returns the 18-character form of a 15-character Id.
func LongID(id string) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	id = id[:15]
	for group := range 3 {
		upper := 0
		for i, c := range []byte(id[group*5 : group*5+5]) {
			if 'A' <= c && c <= 'Z' {
				upper |= 1 << i
			}
		}
		id += alphabet[upper : upper+1]
	}
	return id
}

// MiddleID returns the Id halfway from low to high, rounded down.
func MiddleID(low, high string) string {
	// math/big counts 0-9, a-z, A-Z; Ids order as 0-9, A-Z, a-z.
	swapCase := func(r rune) rune {
		if r > '9' {
			return r ^ 0x20
		}
		return r
	}
	sum := new(big.Int)
	for _, id := range []string{low, high} {
		value, _ := new(big.Int).SetString(strings.Map(swapCase, id[:15]), 62)
		sum.Add(sum, value)
	}
	digits := strings.Map(swapCase, sum.Rsh(sum, 1).Text(62))
	return LongID(strings.Repeat("0", 15-len(digits)) + digits)
}
