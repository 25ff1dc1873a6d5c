package store

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"source-salesforce/internal/rows"
)

// However the calls fall into transactions, they take effect in their order.
func TestTableFollowsAModel(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
		require.NoError(t, flag.Set("rapid.checks", "8"))
	}
	type row struct{ name, by string }
	rapid.Check(t, func(r *rapid.T) {
		hard := rapid.Bool().Draw(r, "hard")
		db := open(t, tempPath(t), Options{HardDelete: hard})
		table := account()
		table.History = rapid.Bool().Draw(r, "history")
		w, model := writer(t, db, table), map[string]row{}
		for range 40 {
			id, name := rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(r, "id"), rapid.SampledFrom([]string{"x", "y", null}).Draw(r, "name")
			was, stored := model[id]
			switch rapid.SampledFrom([]string{"live", "live", "live", "bin", "purge", "purge", "patch", "flush"}).Draw(r, "call") {
			case "live":
				upsert(t, w, id+"|false|"+name+"|"+day1)
				model[id] = row{name, null}
			case "bin":
				upsert(t, w, id+"|true|"+name+"|"+day1)
				if model[id] = (row{name, was.by}); !stored || was.by == null {
					model[id] = row{name, "recycle_bin"}
				}
			case "purge":
				if purge(t, w, id); was.by == null {
					model[id] = row{was.name, "delete_log"}
				}
			case "patch":
				require.NoError(r, w.Patch(t.Context(), []string{"id", "name"}, batchOf([]rows.Column{{}, {}}, id+"|"+name), false))
				if stored {
					model[id] = row{name, was.by}
				}
			case "flush":
				flush(t, db)
			}
			maps.DeleteFunc(model, func(_ string, v row) bool { return hard && v.by != null })
		}
		var want []string
		for _, id := range slices.Sorted(maps.Keys(model)) {
			want = append(want, fmt.Sprintf("%s|%s|%s|%t", id, model[id].name, model[id].by, model[id].by != null))
		}
		const values = "SELECT id, name, _deleted_by, isdeleted FROM "
		require.Equal(r, want, ask(t, db, values+"account ORDER BY id"))
		if table.History {
			require.Equal(r, want, ask(t, db, values+fmt.Sprintf("history.account WHERE _valid_to IS NULL AND NOT (isdeleted AND %t) ORDER BY id", hard)))
			require.Empty(r, ask(t, db, "FROM history.account QUALIFY _valid_to IS DISTINCT FROM lead(_valid_from) OVER (PARTITION BY id ORDER BY _valid_from)"))
		}
		require.NoError(r, db.Close())
	})
}
