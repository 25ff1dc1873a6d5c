package formula

import (
	"slices"
	"strings"
)

// A form is one way to call a function or an operator.
type form struct {
	// signature has a letter for each argument: that of its kind, or a capital
	// for a kind that is free, but the same wherever the capital stands. C is
	// for kinds that can be compared. A part in parentheses may repeat.
	signature string
	// Exactly one of the next two is set.
	translate func(args []value) value
	inContext func(c *compilation, args []value) (value, *Unsupported)
	// lazy is set if translate decides which of its arguments' errors count. Otherwise they all do.
	lazy bool
}

func (c *compilation) call(call callTerm, in scope) (value, *Unsupported) {
	forms, ok := functions[call.name]
	if !ok {
		return value{}, unknownFunction(call.name)
	}
	args := make([]value, len(call.args))
	for i, arg := range call.args {
		var refusal *Unsupported
		if args[i], refusal = c.evaluate(arg, in); refusal != nil {
			return value{}, refusal
		}
	}
	for _, f := range forms {
		if fitted, ok := fit(f.signature, args); ok {
			return c.apply(f, fitted)
		}
	}
	return value{}, wrongArguments(call.name, args)
}

func (c *compilation) apply(f form, args []value) (value, *Unsupported) {
	var v value
	if f.inContext == nil {
		v = f.translate(args)
	} else {
		var refusal *Unsupported
		if v, refusal = f.inContext(c, args); refusal != nil {
			return value{}, refusal
		}
	}
	if f.lazy {
		return v, nil
	}
	var failures []*Expr
	for _, arg := range args {
		failures = append(failures, arg.failed)
	}
	return v.failingIf(failures...), nil
}

// fit checks arguments against a signature, and gives each NULL the kind that its place asks for.
func fit(signature string, args []value) ([]value, bool) {
	letters := stretch(signature, len(args))
	if len(letters) != len(args) {
		return nil, false
	}
	free := map[byte]kind{}
	for i, arg := range args {
		if arg.kind != nullKind && isFree(letters[i]) {
			free[letters[i]] = arg.kind
		}
	}
	fitted := slices.Clone(args)
	for i, arg := range args {
		wanted := kind(letters[i])
		if isFree(letters[i]) {
			wanted = free[letters[i]]
		}
		switch {
		case arg.kind == nullKind:
			fitted[i] = blank(wanted).failingIf(arg.failed)
		case arg.kind != wanted, arg.kind == locationKind && letters[i] == 'C':
			return nil, false
		}
	}
	return fitted, true
}

func isFree(letter byte) bool { return 'A' <= letter && letter <= 'Z' }

// stretch repeats the part of a signature that is in parentheses, at least once, until it is long enough for count arguments.
func stretch(signature string, count int) string {
	before, rest, repeats := strings.Cut(signature, "(")
	if !repeats {
		return signature
	}
	repeated, after, _ := strings.Cut(rest, ")")
	return before + strings.Repeat(repeated, max((count-len(before)-len(after))/len(repeated), 1)) + after
}

func wrongArguments(name string, args []value) *Unsupported {
	const shown = 8
	kinds := []string{"no arguments"}
	if len(args) > 0 {
		kinds = nil
	}
	for _, arg := range args[:min(len(args), shown)] {
		kinds = append(kinds, arg.kind.String())
	}
	if len(args) > shown {
		kinds = append(kinds, "more")
	}
	return unsupported(CauseType, name, "%s cannot be applied to %s", name, strings.Join(kinds, ", "))
}

func unknownFunction(name string) *Unsupported {
	if slices.Contains([]string{"GETSESSIONID", "CURRENCYRATE", "IMAGEPROXYURL"}, name) {
		return unsupported(CauseFunction, name, "it calls %s, whose value only Salesforce knows", name)
	}
	return unsupported(CauseFunction, name, "it calls %s, which has no translation to SQL", name)
}
