package formula

import "errors"

// This file has the functions that depend on more than their arguments: on the clock, or on the user's time zone.

// ErrNoTimeZone is in the chain of the error of a formula that needs Compiler.TimeZone.
var ErrNoTimeZone = errors.New("User.TimeZoneSidKey is not known")

func (c *compilation) clock() value {
	c.formula.ReadsClock = true
	if c.Now != "" {
		return datetime(sql("epoch_ms($1)", verbatim("("+c.Now+")", false)))
	}
	return datetime(sql("epoch_ms(now())"))
}

// now has whole seconds, as Salesforce's datetimes do.
func (c *compilation) now([]value) (value, *Unsupported) {
	c.formula.ReadsTimeOfDay = true
	return datetime(sql("($1 // 1000 * 1000)", c.clock().sql)), nil
}

func (c *compilation) timeNow([]value) (value, *Unsupported) {
	c.formula.ReadsTimeOfDay = true
	return gmtTime(c.clock()), nil
}

func (c *compilation) today([]value) (value, *Unsupported) {
	return c.localDate([]value{c.clock()})
}

// localDate is the date that the user's calendar shows at a datetime.
func (c *compilation) localDate(args []value) (value, *Unsupported) {
	switch c.TimeZone {
	case "":
		return value{}, missingInput("the user's time zone", ErrNoTimeZone)
	case "GMT", "UTC":
		return gmtDate(args[0]), nil
	}
	return date(sql("timezone($1, to_timestamp($2 / 1000))::DATE", quoted(c.TimeZone), args[0].sql)), nil
}
