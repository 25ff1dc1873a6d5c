package store

import (
	"crypto/rand"
	"database/sql/driver"

	"github.com/duckdb/duckdb-go/v2"
)

// textFunction is a function of Go's that DuckDB calls for each text that is not null.
type textFunction struct {
	text  duckdb.TypeInfo
	apply func(string) string
}

func (f *textFunction) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{f.text}, ResultTypeInfo: f.text}
}

func (f *textFunction) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(values []driver.Value) (any, error) {
		text, _ := values[0].(string) // DuckDB has checked the type
		return f.apply(text), nil
	}}
}

// TextFunction returns the name under which SQL can call apply, from several threads
// at once. It comes before a transaction. The function is not stored, so no definition
// and no ALTER may name it.
func (w *Workbench) TextFunction(apply func(string) string) string {
	name := ReservedPrefix + "_" + rand.Text()
	text, err := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR)
	w.s.fail(err)
	if w.s.err == nil {
		w.s.err = duckdb.RegisterScalarUDF(w.s.conn, name, &textFunction{text: text, apply: apply})
	}
	return name
}
