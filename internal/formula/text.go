package formula

import (
	"fmt"
	"strings"
)

type textTraits struct {
	// fullID is the Id of 18 characters, where the text is its first 15.
	fullID *Expr
	// spelled is the text, if the formula spells it out.
	spelled *string
	// hasBreak is set if the text may hold a BR(), and hasImage if it may hold an IMAGE.
	hasBreak, hasImage bool
	// copies bounds the length, as a multiple of the longest input.
	copies int
}

const (
	// encodedBreak is what BR() is inside a formula.
	encodedBreak = "_BR_ENCODED_"
	// maxInnerLength bounds the text that a formula builds, which could otherwise
	// fill the memory. It is three times what a result can show.
	maxInnerLength = 4_000
	// maxCopies is how often a text may have been multiplied before it is cut to maxInnerLength.
	maxCopies = 20
	// whiteSpace is what TRIM removes.
	whiteSpace = " \t\r\n"
)

// or gives the traits of a text that may be either of two.
func (t textTraits) or(other textTraits) textTraits {
	return textTraits{hasBreak: t.hasBreak || other.hasBreak, hasImage: t.hasImage || other.hasImage, copies: max(t.copies, other.copies)}
}

func text(e *Expr) value { return value{kind: textKind, sql: e, textTraits: textTraits{copies: 1}} }

func textLiteral(s string) value {
	v := text(quoted(s))
	v.spelled = &s
	return v
}

// nullableText makes a blank of NULL.
func nullableText(e *Expr) value { return text(sql("coalesce($1, '')", e)) }

// madeFrom gives a text the traits of those that it holds parts of.
func (v value) madeFrom(sources ...value) value {
	copies := 0
	for _, source := range sources {
		v.textTraits = v.or(source.textTraits)
		copies += source.copies
	}
	v.copies = copies
	if copies > maxCopies {
		v.sql = cutAt(v.sql, maxInnerLength)
		v.copies = 1
	}
	return v
}

// cutAt counts bytes first, which is far cheaper than counting characters.
func cutAt(s *Expr, length int) *Expr {
	return sql("CASE WHEN strlen($1) > $2 THEN left($1, $2) ELSE $1 END", s, integer(length))
}

// trimmed looks at the ends first, since trim is slow and most texts need none.
func trimmed(s *Expr) *Expr {
	return sql("CASE WHEN $1 < '!' OR suffix($1, ' ') OR suffix($1, chr(9)) OR suffix($1, chr(10)) OR suffix($1, chr(13)) THEN trim($1, $2) ELSE $1 END", s, quoted(whiteSpace))
}

// concatenate makes one call of a run of &, since each call copies the text.
func concatenate(args []value) value {
	const opening = "concat("
	var pieces []*Expr
	for _, arg := range args {
		if arg.sql.parts[0] == opening && len(arg.sql.args) < maxCopies {
			pieces = append(pieces, arg.sql.args...)
		} else {
			pieces = append(pieces, arg.sql)
		}
	}
	return text(list(opening, ", ", ")", pieces)).madeFrom(args...)
}

// length is a count of characters, in which a negative one is none.
func length(v value) *Expr { return clamped(v, 0, 1<<30) }

func left(args []value) value {
	return nullableText(sql("left($1, $2)", args[0].sql, length(args[1]))).madeFrom(args[0])
}

// right is blank for a length with a fraction.
func right(args []value) value {
	n := length(args[1])
	if !args[1].isWhole() {
		n = sql("CASE WHEN $1 THEN $2 END", compareNumbers("=", args[1], towardZero(args[1])), n)
	}
	return nullableText(sql("right($1, $2)", args[0].sql, n)).madeFrom(args[0])
}

func mid(args []value) value {
	return nullableText(sql("substr($1, $2, $3)", args[0].sql, clamped(args[1], 1, 1<<30), length(args[2]))).madeFrom(args[0])
}

// find is FIND(search, text, start). It gives 0 for a blank search text.
func find(args []value) value {
	search, s := args[0].sql, args[1].sql
	if len(args) == 2 {
		return count(sql("CASE WHEN $1 = '' THEN 0 ELSE instr($2, $1) END", search, s), 10)
	}
	start := sql("coalesce($1, 1)", clamped(args[2], 1, 1<<30))
	found := sql("instr(substr($2, $3), $1)", search, s, start)
	return count(sql("CASE WHEN $1 = '' OR $2 = 0 THEN 0 ELSE $2 + $3 - 1 END", search, found, start), 10)
}

// substitute fails where its result would be far longer than maxInnerLength.
func substitute(args []value) value {
	s, search, replacement := args[0], args[1], args[2]
	if search.spelled != nil && replacement.spelled != nil {
		// Both lengths are known, so no row needs a test.
		searched := max(len(*search.spelled), 1)
		if growth := (len(*replacement.spelled) + searched - 1) / searched; growth <= maxCopies {
			s.copies *= max(growth, 1)
			s.textTraits = s.or(replacement.textTraits)
			return text(sql("replace($1, $2, $3)", s.sql, search.sql, replacement.sql)).madeFrom(s)
		}
	}
	// The first test is cheap, and spares nearly every row the second.
	tooLong := sql("CASE WHEN strlen($1) * strlen($3) > $4 THEN (strlen($1) - strlen(replace($1, $2, ''))) // greatest(strlen($2), 1) * strlen($3) > $4 END",
		s.sql, search.sql, replacement.sql, integer(maxCopies*maxInnerLength))
	v := text(sql("CASE WHEN $4 THEN '' ELSE replace($1, $2, $3) END", s.sql, search.sql, replacement.sql, tooLong))
	return v.madeFrom(s, replacement).failingIf(tooLong)
}

// pad is LPAD or RPAD. It is blank if the text or the padding is.
func pad(function string) func([]value) value {
	return func(args []value) value {
		padding := sql("' '")
		if len(args) == 3 {
			padding = sql("CASE WHEN $1 <> '' THEN $1 END", args[2].sql)
		}
		padded := sql("CASE WHEN $1 <> '' THEN "+function+"($1, $2::INTEGER, $3) END", args[0].sql, clamped(args[1], 0, maxInnerLength), padding)
		return nullableText(padded).madeFrom(args[0])
	}
}

// letterCase is UPPER or LOWER. Of the locales, Turkish and Azerbaijani differ: they have an i with a dot and one without.
func letterCase(function, from, to string) func([]value) value {
	return func(args []value) value {
		s := args[0].sql
		if len(args) == 2 {
			s = sql("CASE WHEN lower(left($2, 2)) IN ('tr', 'az') THEN replace($1, $3, $4) ELSE $1 END", s, args[1].sql, quoted(from), quoted(to))
		}
		return text(sql(function+"($1)", s)).madeFrom(args[0])
	}
}

// initialCapitals starts each run of letters and digits with a capital. A list
// comprehension is the one form of lambda that DuckDB 1.2 and 2.0 both read.
func initialCapitals(args []value) value {
	const template = `array_to_string([upper(left(word, 1)) || lower(substr(word, 2)) FOR word IN regexp_extract_all($1, '[\pL\pN]+|[^\pL\pN]+')], '')`
	return nullableText(sql(template, fence(args[0].sql))).madeFrom(args[0])
}

func character(args []value) value {
	code := within(args[0], 1, 0x10FFFF)
	// Surrogates are no characters.
	return nullableText(sql("chr((CASE WHEN $1 < 55296 OR $1 > 57343 THEN $1 END)::INTEGER)", code))
}

// includes looks for one item of a multi-select picklist.
func includes(args []value) value {
	return boolean(sql("contains(concat(';', $1, ';'), concat(';', $2, ';'))", args[0].sql, args[1].sql))
}

func picklistCount(args []value) value {
	return count(sql("CASE WHEN $1 = '' THEN 0 ELSE strlen($1) - strlen(replace($1, ';', '')) + 1 END", args[0].sql), 10)
}

// caseSafeID adds three characters to an Id of 15, each of which tells which of five are capitals.
func caseSafeID(args []value) value {
	if args[0].fullID != nil {
		return text(args[0].fullID)
	}
	var suffix []string
	for group := range 3 {
		var bits []string
		for bit := range 5 {
			bits = append(bits, fmt.Sprintf("(ascii(substr($1, %d, 1)) BETWEEN 65 AND 90)::INTEGER * %d", group*5+bit+1, 1<<bit))
		}
		suffix = append(suffix, "substr('ABCDEFGHIJKLMNOPQRSTUVWXYZ012345', 1 + "+strings.Join(bits, " + ")+", 1)")
	}
	return text(sql("CASE WHEN length($1) = 15 THEN concat($1, "+strings.Join(suffix, ", ")+") ELSE $1 END", args[0].sql)).madeFrom(args[0])
}
