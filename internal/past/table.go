package past

import (
	"fmt"

	"source-salesforce/internal/store"
)

const historySchema = "history"

// tableMacro gives the rows that were live at a time, with the columns of the table.
func tableMacro(table string, covered coverage) store.Companion {
	name := table + "_at"
	query := fmt.Sprintf(`SELECT _version.* EXCLUDE (_valid_from, _valid_to)
FROM %s, %s.%s AS _version
WHERE _version._valid_from <= %s AND (_version._valid_to IS NULL OR _version._valid_to > %[4]s) AND _version._deleted_at IS NULL`,
		guarded(name, covered.condition(), covered.refusal()), historySchema, store.Ident(table), askedTime)
	return macro(name, "The rows of "+table+" that were live at t, as they were", query)
}

func macro(name, comment, query string) store.Companion {
	return store.Companion{Kind: store.CompanionMacro, Schema: historySchema, Name: name, Comment: comment, Parameters: []string{parameter}, Query: query}
}
