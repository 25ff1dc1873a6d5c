package postgres

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/publish"
)

func TestNamesFitAndStayApart(t *testing.T) {
	long := strings.Repeat("a", maxNameBytes)
	assert.Equal(t, long, columnName(long))
	assert.Equal(t, "xmin_", columnName("xmin"))
	assert.Equal(t, "Xmin", columnName("Xmin"))
	assert.Equal(t, "xmin", fitName("xmin"))
	assert.Equal(t, long[:54]+"_ffe054fe", columnName(long+"a"), "a published name never changes")
	assert.NotEqual(t, columnName(long+"1"), columnName(long+"2"))
	for padding := range 4 {
		name := fitName(long[:padding] + strings.Repeat("😀", 20))
		assert.True(t, utf8.ValidString(name))
		assert.LessOrEqual(t, len(name), maxNameBytes)
	}
}

func TestOnlyAPlainViewWithOurCommentIsOurs(t *testing.T) {
	for definition, ours := range map[string]bool{
		" SELECT id,\n    \"a \"\"b\"\"\"\n   FROM salesforce.account\n  WHERE (_deleted_at IS NULL);": true,
		" SELECT account.id\n   FROM salesforce.account\n  WHERE (account._deleted_at IS NULL);":       true,
		" SELECT renamed AS name\n   FROM account\n  WHERE true;":                                      true,
		" SELECT md5(name) AS name\n   FROM salesforce.account\n  WHERE (_deleted_at IS NULL);":        false,
		" SELECT id\n   FROM salesforce.account\n  WHERE ((_deleted_at IS NULL) AND public);":          false,
		" SELECT id\n   FROM salesforce.account;":                                                      false,
	} {
		assert.Equal(t, ours, relation{kind: viewKind, comment: viewComment, definition: definition}.isOurView(), definition)
		assert.False(t, relation{kind: viewKind, definition: definition}.isOurView())
	}
}

func TestAWriteIsPlannedFromWhatIsHeld(t *testing.T) {
	id, amount, extra := column{"id", "text"}, column{"amount", "numeric(18,2)"}, column{"extra", "date"}
	type situation struct {
		want      layout
		held      holding
		deltaBase string
	}
	widen := func(s *situation) { s.want.columns[1].sqlType = "numeric(38,3)" }
	retype := []string{`ALTER "amount" TYPE numeric(38,3) USING NULL`}
	for name, c := range map[string]struct {
		change func(*situation)
		plan   plan
	}{
		"rows changed":                  {func(*situation) {}, plan{method: patch}},
		"a label changed":               {func(s *situation) { s.want.comment = "new" }, plan{method: patch, comment: true}},
		"there is no delta":             {func(s *situation) { s.deltaBase = "" }, plan{method: merge, comment: true}},
		"the delta is of another state": {func(s *situation) { s.deltaBase = "older" }, plan{method: merge, comment: true}},
		"nothing is there":              {func(s *situation) { s.held = holding{} }, plan{method: create, addKey: true, makeView: true, comment: true}},
		"the view was dropped":          {func(s *situation) { s.held.view = relation{} }, plan{method: patch, makeView: true, comment: true}},
		"the key was dropped":           {func(s *situation) { s.held.table.key = "" }, plan{method: refill, addKey: true, comment: true}},
		"there is no key": {
			func(s *situation) { s.want.key, s.held.table.key = "", "" },
			plan{method: refill, comment: true},
		},
		"the key is no longer sound": {
			func(s *situation) { s.want.key = "" },
			plan{method: reload, alterations: []string{`DROP CONSTRAINT "pk"`, `ALTER "id" DROP NOT NULL`}, comment: true},
		},
		"a column is new": {
			func(s *situation) { s.want.columns = append(s.want.columns, extra) },
			plan{method: reload, alterations: []string{`ADD "extra" date`}, makeView: true, comment: true},
		},
		"a column left": {
			func(s *situation) { s.want.columns = columns{id} },
			plan{method: reload, alterations: []string{`DROP "amount"`}, makeView: true, dropView: true, comment: true},
		},
		"a column widened": {widen, plan{method: reload, alterations: retype, makeView: true, dropView: true, comment: true}},
		"a column widened beside one of the user's": {
			func(s *situation) { widen(s); s.held.table.columns = append(s.held.table.columns, extra) },
			plan{method: merge, alterations: retype, makeView: true, dropView: true, comment: true},
		},
		"a column widened under a foreign key": {
			func(s *situation) { widen(s); s.held.table.referenced = true },
			plan{method: merge, alterations: retype, makeView: true, dropView: true, comment: true},
		},
	} {
		stored := columns{id, amount}
		s := situation{want: layout{columns: slices.Clone(stored), key: "id"}, deltaBase: "held"}
		written := note{Record: publish.Record{Version: "held"}, Columns: stored.names(), CommentsHash: s.want.commentsHash()}
		s.held.table = relation{kind: tableKind, columns: stored, key: "id", keyName: "pk", note: written}
		s.held.view = relation{kind: viewKind, columns: stored, readsTable: true}
		c.change(&s)
		assert.Equal(t, c.plan, newPlan(&s.want, s.held, s.deltaBase), name)
	}
}
