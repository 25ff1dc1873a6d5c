package formula

// functions has the forms of each function and operator. The first form that fits is used.
var functions = map[string][]form{
	"+": {
		one("n", same), two("nn", add), many("ss", concatenate),
		two("dn", shift), two("mn", shift), two("tn", shift),
		two("nd", shiftReversed), two("nm", shiftReversed), two("nt", shiftReversed),
	},
	"-": {
		one("n", negate), two("nn", subtract),
		two("dn", shiftBack), two("mn", shiftBack), two("tn", shiftBack),
		two("dd", elapsed), two("mm", elapsed), two("tt", elapsed),
	},
	"*":  {two("nn", multiply)},
	"/":  {two("nn", divide)},
	"^":  {two("nn", power)},
	"&":  {many("ss", concatenate)},
	"=":  {comparison("=")},
	"<>": {comparison("<>")},
	"<":  {comparison("<")},
	"<=": {comparison("<=")},
	">":  {comparison(">")},
	">=": {comparison(">=")},

	"AND":        {lazy("(b)", connective("AND", "(NOT $1)"))},
	"OR":         {lazy("(b)", connective("OR", "$1"))},
	"NOT":        {predicate("b", "(NOT $1)")},
	"IF":         {lazy("bRR", ifThenElse)},
	"CASE":       {lazy("C(CR)R", caseOf)},
	"BLANKVALUE": {lazy("RR", blankValue)},
	"NULLVALUE":  {lazy("RR", nullValue)},
	"ISBLANK":    {one("R", func(v value) value { return boolean(isBlank(v)) })},
	"ISNULL":     {many("R", isNull)},

	"ABS":      {one("n", absolute)},
	"CEILING":  {one("n", awayFromZero)},
	"FLOOR":    {one("n", towardZero)},
	"MCEILING": {one("n", upward)},
	"MFLOOR":   {one("n", downward)},
	"ROUND":    {two("nn", roundTo)},
	"TRUNC":    {two("nn", truncateTo), one("n", towardZero)},
	"MOD":      {two("nn", remainder)},
	"MAX":      {many("(n)", extreme("greatest"))},
	"MIN":      {many("(n)", extreme("least"))},
	"SQRT":     {many("n", transcendental("sqrt", "$1 >= 0"))},
	"EXP":      {many("n", transcendental("exp", "$1 < 290"))},
	"LN":       {many("n", transcendental("ln", "$1 > 0"))},
	"LOG":      {many("n", transcendental("log10", "$1 > 0"))},
	"SIN":      {many("n", transcendental("sin", "isfinite($1)"))},
	"COS":      {many("n", transcendental("cos", "isfinite($1)"))},
	"TAN":      {many("n", transcendental("tan", "isfinite($1)"))},
	"ASIN":     {many("n", transcendental("asin", "abs($1) <= 1"))},
	"ACOS":     {many("n", transcendental("acos", "abs($1) <= 1"))},
	"ATAN":     {many("n", transcendental("atan", "isfinite($1)"))},
	"ATAN2":    {many("nn", arcTangent2)},
	"PI":       {many("", func([]value) value { return double(sql("pi()"), 2) })},

	"GEOLOCATION": {many("nn", geolocation)},
	"DISTANCE":    {many("ggs", distance)},

	"TEXT":          {one("s", same), one("n", textOfNumber), many("d", textOfDate), many("m", textOfDatetime), many("t", textOfTime)},
	"VALUE":         {many("s", numberOfText)},
	"ISNUMBER":      {many("s", isNumber)},
	"BEGINS":        {predicate("ss", "prefix($1, $2)")},
	"CONTAINS":      {predicate("ss", "contains($1, $2)")},
	"ISPICKVAL":     {predicate("ss", "($1 = $2)")},
	"INCLUDES":      {many("ss", includes)},
	"PICKLISTCOUNT": {many("s", picklistCount)},
	"LEN":           {one("s", func(v value) value { return count(sql("length($1)", v.sql), 10) })},
	"FIND":          {many("ss", find), many("ssn", find)},
	"LEFT":          {many("sn", left)},
	"RIGHT":         {many("sn", right)},
	"MID":           {many("snn", mid)},
	"LPAD":          {many("sn", pad("lpad")), many("sns", pad("lpad"))},
	"RPAD":          {many("sn", pad("rpad")), many("sns", pad("rpad"))},
	"LOWER":         {many("s", lower), many("ss", lower)},
	"UPPER":         {many("s", upper), many("ss", upper)},
	"INITCAP":       {many("s", initialCapitals)},
	"TRIM":          {one("s", func(v value) value { return text(trimmed(v.sql)).madeFrom(v) })},
	"REVERSE":       {one("s", func(v value) value { return text(sql("reverse($1)", v.sql)).madeFrom(v) })},
	"SUBSTITUTE":    {many("sss", substitute)},
	"ASCII":         {one("s", func(v value) value { return count(sql("CASE WHEN $1 <> '' THEN unicode($1) END", v.sql), 7) })},
	"CHR":           {many("n", character)},
	"CASESAFEID":    {many("s", caseSafeID)},
	"BR":            {many("", lineBreak)},
	"HYPERLINK":     {many("ss", hyperlink), many("sss", hyperlink)},
	"IMAGE":         {many("ss", image), many("ssnn", image)},

	"TODAY":          {{signature: "", inContext: (*compilation).today}},
	"NOW":            {{signature: "", inContext: (*compilation).now}},
	"TIMENOW":        {{signature: "", inContext: (*compilation).timeNow}},
	"DATE":           {many("nnn", makeDate)},
	"DATEVALUE":      {one("d", same), many("s", dateOfText), {signature: "m", inContext: (*compilation).localDate}},
	"DATETIMEVALUE":  {one("m", same), many("s", datetimeOfText), one("d", gmtMidnight)},
	"TIMEVALUE":      {one("t", same), many("s", timeOfText), one("m", gmtTime)},
	"ADDMONTHS":      {many("dn", addMonths), many("mn", addMonths)},
	"YEAR":           ofDate("year($1)"),
	"MONTH":          ofDate("month($1)"),
	"DAY":            ofDate("day($1)"),
	"WEEKDAY":        ofDate("(dayofweek($1) + 1)"),
	"DAYOFYEAR":      ofDate("dayofyear($1)"),
	"ISOWEEK":        ofDate("week($1)"),
	"ISOYEAR":        ofDate("isoyear($1)"),
	"HOUR":           ofTime(3_600_000, 24),
	"MINUTE":         ofTime(60_000, 60),
	"SECOND":         ofTime(1000, 60),
	"MILLISECOND":    ofTime(1, 1000),
	"UNIXTIMESTAMP":  {many("m", unixTimestamp), many("d", unixTimestamp), many("t", unixTimestamp)},
	"FROMUNIXTIME":   {many("n", fromUnixTime)},
	"FORMATDURATION": {many("n", formatDuration), many("nb", formatDuration), many("tt", formatDuration), many("mm", formatDuration)},
}

var (
	lower = letterCase("lower", "I", "ı")
	upper = letterCase("upper", "i", "İ")
)

func many(signature string, translate func([]value) value) form {
	return form{signature: signature, translate: translate}
}

func lazy(signature string, translate func([]value) value) form {
	return form{signature: signature, translate: translate, lazy: true}
}

func one(signature string, translate func(value) value) form {
	return many(signature, func(args []value) value { return translate(args[0]) })
}

func two(signature string, translate func(a, b value) value) form {
	return many(signature, func(args []value) value { return translate(args[0], args[1]) })
}

func predicate(signature, template string) form {
	return many(signature, func(args []value) value { return boolean(sql(template, sqlOf(args)...)) })
}

func comparison(operator string) form {
	return two("CC", func(a, b value) value { return boolean(compare(operator, a, b)) })
}

func ofDate(template string) []form {
	return []form{many("d", datePart(template)), many("m", datePart(template))}
}

func ofTime(unit, perLargerUnit int) []form {
	return []form{many("t", timePart(unit, perLargerUnit)), many("m", timePart(unit, perLargerUnit))}
}

func same(v value) value                  { return v }
func shiftReversed(amount, v value) value { return shift(v, amount) }
func shiftBack(v, amount value) value     { return shift(v, negate(amount)) }
