package formula

import "slices"

// choose gives the result beside the first condition that holds, or else the
// last result. The results have one kind. As in Salesforce, an error counts
// only in the conditions that are reached and in the result that is taken.
func choose(conditions, results []value) value {
	tests := sqlOf(conditions)
	pick := func(options []*Expr) *Expr { return firstOf(tests, options) }
	v := value{kind: results[0].kind}
	switch v.kind {
	case nullKind:
	case numberKind:
		v = oneOf(results, pick, pick)
	case textKind:
		v = text(pick(sqlOf(results)))
		for _, result := range results {
			v.textTraits = v.or(result.textTraits)
		}
	case locationKind:
		var longitudes []*Expr
		for _, result := range results {
			longitudes = append(longitudes, result.longitude)
		}
		v.sql = pick(sqlOf(results))
		v.longitude = pick(longitudes)
	default:
		v.sql = pick(sqlOf(results))
	}
	v.failed = failureOfChoice(conditions, results)
	return v
}

func failureOfChoice(conditions, results []value) *Expr {
	canFail := func(v value) bool { return v.failed != nil }
	if !slices.ContainsFunc(results, canFail) && !slices.ContainsFunc(conditions[1:], canFail) {
		return conditions[0].failed
	}
	var tests, outcomes []*Expr
	for i, result := range results {
		if i < len(conditions) {
			if canFail(conditions[i]) {
				tests = append(tests, conditions[i].failed)
				outcomes = append(outcomes, sql("TRUE"))
			}
			tests = append(tests, conditions[i].sql)
		}
		if canFail(result) {
			outcomes = append(outcomes, result.failed)
		} else {
			outcomes = append(outcomes, sql("FALSE"))
		}
	}
	return firstOf(tests, outcomes)
}

func ifThenElse(args []value) value { return choose(args[:1], args[1:]) }

// caseOf is CASE(subject, option, result, ..., otherwise).
func caseOf(args []value) value {
	subject := args[0]
	var conditions, results []value
	for i := 1; i < len(args)-1; i += 2 {
		conditions = append(conditions, boolean(compare("=", subject, args[i])).failingIf(args[i].failed))
		results = append(results, args[i+1])
	}
	return choose(conditions, append(results, args[len(args)-1])).failingIf(subject.failed)
}

// connective is AND or OR. It stops at the first argument that decides it, so an error after that one does not count.
func connective(operator, deciding string) func([]value) value {
	return func(args []value) value {
		v := boolean(list("(", " "+operator+" ", ")", sqlOf(args)))
		var decided []value
		for _, arg := range args {
			decided = append(decided, boolean(sql(deciding, arg.sql)).failingIf(arg.failed))
		}
		return v.failingIf(failureOfChoice(decided, make([]value, len(args)+1)))
	}
}

func blankValue(args []value) value {
	return choose([]value{boolean(isBlank(args[0])).failingIf(args[0].failed)}, []value{args[1], args[0]})
}

// nullValue and isNull differ from their BLANK twins in that text is never null.
func nullValue(args []value) value {
	if args[0].kind == textKind {
		return args[0]
	}
	return blankValue(args)
}

func isNull(args []value) value {
	if args[0].kind == textKind {
		return boolean(sql("FALSE"))
	}
	return boolean(isBlank(args[0]))
}

// compare takes two values of one kind.
func compare(operator string, a, b value) *Expr {
	switch {
	case a.kind == nullKind:
		return blank(booleanKind).sql
	case a.kind == numberKind:
		return compareNumbers(operator, a, b)
	case a.kind == textKind && operator != "=" && operator != "<>":
		return sql("CASE WHEN $1 <> '' AND $2 <> '' THEN $1 "+operator+" $2 END", a.sql, b.sql)
	}
	return sql("($1 "+operator+" $2)", a.sql, b.sql)
}
