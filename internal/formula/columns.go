package formula

import "fmt"

const (
	storedText     = "VARCHAR"
	storedDouble   = "DOUBLE"
	storedInteger  = "BIGINT"
	storedDatetime = "TIMESTAMP WITH TIME ZONE"
)

// read gives the value of a column as a formula sees it.
func read(stored *Expr, field Field) value {
	switch kindOf(field.Type) {
	case booleanKind:
		return checkboxOrSame(boolean(storedAs(stored, field.StoredType, "BOOLEAN")))
	case numberKind:
		v := readNumber(stored, field.StoredType)
		if field.Type == "percent" {
			return divide(v, wholeLiteral(100))
		}
		return v
	case dateKind:
		if field.StoredType == "DATE" {
			return date(stored)
		}
		return gmtDate(readDatetime(stored, field.StoredType))
	case datetimeKind:
		return readDatetime(stored, field.StoredType)
	case timeKind:
		if field.StoredType != "TIME" {
			stored = sql("TRY_CAST(rtrim($1::VARCHAR, 'Z') AS TIME)", stored)
		}
		return timeOfDay(sql("epoch_ms(DATE '1970-01-01' + $1)", stored))
	}
	return text(sql("coalesce($1, '')", storedAs(stored, field.StoredType, storedText)))
}

// storedAs reads a column that may have been widened. A value that caused the widening may read as blank.
func storedAs(stored *Expr, storedType, wanted string) *Expr {
	if storedType == wanted {
		return stored
	}
	return sql("TRY_CAST($1::VARCHAR AS "+wanted+")", stored)
}

func readNumber(stored *Expr, storedType string) value {
	var digits, scale int
	if _, err := fmt.Sscanf(storedType, "DECIMAL(%d,%d)", &digits, &scale); err == nil {
		if digits-scale <= maxInputDigits {
			return decimal(stored, digits-scale, scale)
		}
		// A widened column has all the room that its scale leaves, and so none for a sum or a product.
		return decimal(sql(fmt.Sprintf("TRY_CAST($1 AS DECIMAL(%d,%d))", maxInputDigits+scale, scale), stored), maxInputDigits, scale)
	}
	if storedType == storedInteger {
		return count(stored, 19)
	}
	return nearest(storedAs(stored, storedType, storedDouble))
}

func readDatetime(stored *Expr, storedType string) value {
	if storedType == storedDatetime || storedType == "TIMESTAMP" || storedType == "DATE" {
		return datetime(sql("epoch_ms($1)", stored))
	}
	moment := storedAs(stored, storedType, "TIMESTAMP")
	return datetime(sql("epoch_ms(CASE WHEN $1 >= TIMESTAMP '0001-01-01' AND $1 < TIMESTAMP '10000-01-01' THEN $1 END)", moment))
}
