package formula

// numberPattern is what VALUE and ISNUMBER take for a number.
const numberPattern = `' *[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)? *'`

func isNumber(args []value) value {
	return boolean(sql("CASE WHEN $1 <> '' THEN regexp_full_match($1, "+numberPattern+") END", args[0].sql))
}

func numberOfText(args []value) value {
	return nearest(sql("CASE WHEN $1 THEN TRY_CAST($2 AS DOUBLE) END", isNumber(args).sql, args[0].sql)).failingIfLost(args[0])
}

// textOfNumber writes no zeros at either end: .5, -.15 and 100.
func textOfNumber(v value) value {
	if v.exact && v.scale == 0 {
		return nullableText(cast(v.sql, storedText))
	}
	v = settled(v)
	// rtrim is slow, so a DOUBLE gets it only where DuckDB's own text has an exponent.
	digits := sql("rtrim(rtrim($1::VARCHAR, '0'), '.')", v.sql)
	if !v.exact {
		digits = sql(`CASE WHEN abs($1) >= 1e15 THEN rtrim(rtrim(TRY_CAST($1::VARCHAR AS DECIMAL(38,1))::VARCHAR, '0'), '.')`+
			` WHEN $1 = trunc($1) THEN TRY_CAST($1 AS BIGINT)::VARCHAR`+
			` WHEN abs($1) < 1e-4 THEN rtrim(TRY_CAST($1::VARCHAR AS DECIMAL(38,37))::VARCHAR, '0') ELSE $1::VARCHAR END`, v.sql)
	}
	return nullableText(sql("CASE WHEN $1 = 0 THEN '0' WHEN abs($1) >= 1 THEN $2 ELSE replace($2, '0.', '.') END", asDouble(v).sql, digits))
}
