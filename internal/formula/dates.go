package formula

import "fmt"

// A date outside the years 1 to 9999 is an error. Each function here first
// limits its number to what could leave a date within them, so nothing overflows.
const (
	millisPerDay = 86_400_000
	maxDays      = 3_700_000
	maxMonths    = 120_000
	maxSeconds   = maxDays * 86_400
)

func validDate(d *Expr) value {
	return date(sql("CASE WHEN $1 >= DATE '0001-01-01' AND $1 <= DATE '9999-12-31' THEN $1 END", d))
}

func validDatetime(millis *Expr) value {
	return datetime(sql("CASE WHEN $1 >= -62135596800000 AND $1 < 253402300800000 THEN $1 END", millis))
}

// timestamp is a datetime, or a time on 1 January 1970, as a TIMESTAMP in GMT.
func timestamp(v value) *Expr { return sql("make_timestamp($1 * 1000)", v.sql) }

func gmtDate(moment value) value { return date(cast(timestamp(moment), "DATE")) }

func gmtMidnight(day value) value { return datetime(sql("epoch_ms($1)", day.sql)) }

// aroundTheClock is a count of milliseconds less its whole days, and never negative.
func aroundTheClock(millis *Expr) *Expr {
	return sql("(($1 % $2 + $2) % $2)", millis, integer(millisPerDay))
}

func gmtTime(moment value) value { return timeOfDay(aroundTheClock(moment.sql)) }

// shift adds days to a date or a datetime, or milliseconds to a time.
func shift(v, amount value) value {
	switch v.kind {
	case dateKind:
		return validDate(sql("($1 + $2::INTEGER)", v.sql, clamped(amount, -maxDays, maxDays))).failingIfLost(v, amount)
	case datetimeKind:
		seconds := roundTo(multiply(amount, wholeLiteral(86_400)), wholeLiteral(0))
		return validDatetime(sql("($1 + $2 * 1000)", v.sql, clamped(seconds, -maxSeconds, maxSeconds))).failingIfLost(v, amount)
	}
	return timeOfDay(aroundTheClock(sql("($1 + $2)", v.sql, within(amount, -1e18, 1e18)))).failingIfLost(v, amount)
}

// elapsed is a - b: days between dates or datetimes, and milliseconds between times.
func elapsed(a, b value) value {
	difference := sql("($1 - $2)", a.sql, b.sql)
	switch a.kind {
	case dateKind:
		return count(difference, 10)
	case datetimeKind:
		return divide(count(difference, 16), wholeLiteral(millisPerDay))
	}
	return count(aroundTheClock(difference), 8)
}

func makeDate(args []value) value {
	first := sql("make_date($1, $2, 1)", within(args[0], 1, 9999), within(args[1], 1, 12))
	day := within(args[2], 1, 31)
	return date(sql("CASE WHEN $2 <= day(last_day($1)) THEN $1 + ($2 - 1)::INTEGER END", first, day)).failingIfLost(args...)
}

// addMonths keeps a month's last day last.
func addMonths(args []value) value {
	day := args[0]
	if day.kind == datetimeKind {
		day = gmtDate(day)
	}
	moved := sql("($1 + to_months($2::INTEGER))::DATE", day.sql, clamped(args[1], -maxMonths, maxMonths))
	v := validDate(sql("CASE WHEN $1 = last_day($1) THEN last_day($2) ELSE $2 END", day.sql, moved))
	if args[0].kind == datetimeKind {
		v = datetime(sql("($1 + $2)", gmtMidnight(v).sql, gmtTime(args[0]).sql))
	}
	return v.failingIfLost(args...)
}

// datePart is a template of a DATE, which a datetime gives in GMT.
func datePart(template string) func([]value) value {
	return func(args []value) value {
		day := args[0]
		if day.kind == datetimeKind {
			day = gmtDate(day)
		}
		return count(sql(template, day.sql), 7)
	}
}

// timePart counts units of so many milliseconds, up to the next larger unit.
func timePart(unit, perLargerUnit int) func([]value) value {
	return func(args []value) value {
		return count(sql(fmt.Sprintf("($1 // %d %% %d)", unit, perLargerUnit), gmtTime(args[0]).sql), 3)
	}
}

const (
	datePattern  = `[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}`
	clockPattern = `([01]?[0-9]|2[0-3]):[0-5]?[0-9]:[0-5]?[0-9]`
)

// dateOfText ignores a time after the date.
func dateOfText(args []value) value {
	day := sql("TRY_CAST(regexp_extract($1, '^ *("+datePattern+")( "+clockPattern+"Z?)? *$', 1) AS DATE)", args[0].sql)
	return validDate(day).failingIfLost(args[0])
}

func datetimeOfText(args []value) value {
	moment := sql("try_strptime(regexp_extract($1, '^ *("+datePattern+" "+clockPattern+")Z? *$', 1), '%Y-%m-%d %H:%M:%S')", args[0].sql)
	return validDatetime(sql("epoch_ms($1)", moment)).failingIfLost(args[0])
}

func timeOfText(args []value) value {
	clock := sql("TRY_CAST(regexp_extract($1, '^ *("+clockPattern+`\.[0-9]{3}) *$', 1) AS TIME)`, args[0].sql)
	return timeOfDay(sql("epoch_ms(DATE '1970-01-01' + $1)", clock)).failingIfLost(args[0])
}

func textOfDate(args []value) value { return nullableText(cast(args[0].sql, storedText)) }

// textOfDatetime gives a lone Z for a blank, as Salesforce does.
func textOfDatetime(args []value) value {
	return text(sql("concat(strftime($1, '%Y-%m-%d %H:%M:%S'), 'Z')", timestamp(args[0])))
}

func textOfTime(args []value) value {
	return nullableText(sql("strftime($1, '%H:%M:%S.%g')", timestamp(args[0])))
}

func unixTimestamp(args []value) value {
	v := args[0]
	if v.kind == dateKind {
		v = gmtMidnight(v)
	}
	return count(sql("floor($1 / 1000)::BIGINT", v.sql), 13)
}

func fromUnixTime(args []value) value {
	return validDatetime(sql("($1 * 1000)", clamped(args[0], -maxSeconds, maxSeconds))).failingIfLost(args[0])
}

// formatDuration takes seconds and whether to show days, or two times, or two datetimes.
func formatDuration(args []value) value {
	withDays := sql("FALSE")
	var seconds *Expr
	if args[0].kind == numberKind {
		seconds = sql("abs($1)", within(args[0], -1e18, 1e18))
		if len(args) == 2 {
			withDays = args[1].sql
		}
	} else {
		seconds = sql("(abs($1 - $2) // 1000)", args[0].sql, args[1].sql)
		if args[0].kind == datetimeKind {
			withDays = sql("TRUE")
		}
	}
	return nullableText(sql("CASE WHEN $2 THEN printf('%d:%02d:%02d:%02d', $1 // 86400, $1 // 3600 % 24, $1 // 60 % 60, $1 % 60)"+
		" ELSE printf('%02d:%02d:%02d', $1 // 3600, $1 // 60 % 60, $1 % 60) END", seconds, withDays))
}
