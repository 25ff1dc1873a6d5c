package formula

// kind is a type of the formula language. Each has one form in SQL.
type kind byte

// The letters are those that signatures use.
const (
	// nullKind is that of the keyword NULL, which fits any other. It has no SQL.
	nullKind kind = '0'
	// booleanKind is a BOOLEAN, which may be NULL.
	booleanKind kind = 'b'
	// numberKind is described in number.go.
	numberKind kind = 'n'
	// textKind is a VARCHAR that is never NULL: a blank is empty. Picklists and Ids are text.
	textKind kind = 's'
	// dateKind is a DATE.
	dateKind kind = 'd'
	// datetimeKind is a BIGINT of milliseconds since 1970, in GMT.
	datetimeKind kind = 'm'
	// timeKind is a BIGINT of milliseconds since midnight.
	timeKind kind = 't'
	// locationKind is two DOUBLEs of degrees, of which sql is the latitude.
	locationKind kind = 'g'
)

func (k kind) String() string {
	return map[kind]string{
		nullKind: "NULL", booleanKind: "a checkbox", numberKind: "a number", textKind: "text",
		dateKind: "a date", datetimeKind: "a datetime", timeKind: "a time", locationKind: "a location",
	}[k]
}

// kindOf gives the kind of a describe type. Unknown types are text, as their columns are.
func kindOf(describeType string) kind {
	switch describeType {
	case "boolean":
		return booleanKind
	case "int", "long", "double", "currency", "percent":
		return numberKind
	case "date":
		return dateKind
	case "datetime":
		return datetimeKind
	case "time":
		return timeKind
	}
	return textKind
}

// value is a part of a formula, checked and translated.
type value struct {
	kind kind
	sql  *Expr
	// failed holds where Salesforce's evaluation ends in an error, and sql then
	// means nothing. It is nil if that cannot happen, and NULL counts as false.
	failed *Expr

	numberTraits
	textTraits
	longitude *Expr
}

func boolean(e *Expr) value   { return value{kind: booleanKind, sql: e} }
func date(e *Expr) value      { return value{kind: dateKind, sql: e} }
func datetime(e *Expr) value  { return value{kind: datetimeKind, sql: e} }
func timeOfDay(e *Expr) value { return value{kind: timeKind, sql: e} }

// blank is NULL as a value of some kind.
func blank(k kind) value {
	switch k {
	case booleanKind:
		return boolean(sql("NULL::BOOLEAN"))
	case numberKind:
		return count(sql("NULL::BIGINT"), 1)
	case textKind:
		return textLiteral("")
	case dateKind:
		return date(sql("NULL::DATE"))
	case datetimeKind, timeKind:
		return value{kind: k, sql: sql("NULL::BIGINT")}
	case locationKind:
		return geolocation([]value{blank(numberKind), blank(numberKind)})
	}
	return value{kind: nullKind}
}

// failingIf adds a cause of error.
func (v value) failingIf(conditions ...*Expr) value {
	v.failed = either(append([]*Expr{v.failed}, conditions...)...)
	return v
}

// failingIfLost makes it an error that v is NULL although none of its inputs is.
// A function can then guard its domain just by giving NULL outside it.
func (v value) failingIfLost(inputs ...value) value {
	conditions := []*Expr{sql("$1 IS NULL", v.sql)}
	for _, input := range inputs {
		conditions = append(conditions, sql("NOT $1", isBlank(input)))
	}
	return v.failingIf(list("(", " AND ", ")", conditions))
}

func isBlank(v value) *Expr {
	switch v.kind {
	case nullKind:
		return sql("TRUE")
	case textKind:
		return sql("($1 = '')", v.sql)
	}
	return sql("($1 IS NULL)", v.sql)
}

// checkboxOrSame gives false for a NULL boolean, as a checkbox field does.
func checkboxOrSame(v value) value {
	if v.kind == booleanKind {
		v.sql = sql("coalesce($1, FALSE)", v.sql)
	}
	return v
}

func sqlOf(values []value) []*Expr {
	exprs := make([]*Expr, len(values))
	for i, v := range values {
		exprs[i] = v.sql
	}
	return exprs
}
