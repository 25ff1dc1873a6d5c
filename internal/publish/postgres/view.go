package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// viewComment marks a view as ours.
const viewComment = "The rows that are not deleted. Made by source-salesforce."

// These match a view as pg_get_viewdef prints it. Before version 16 it puts the table's name before each column.
const (
	namePattern      = `(?:[a-z_][a-z0-9_$]*|"(?:[^"]|"")+")`
	qualifierPattern = `(?:` + namePattern + `\.)?`
	itemPattern      = qualifierPattern + namePattern + `(?: AS ` + namePattern + `)?`
)

var (
	plainView = regexp.MustCompile(`^\s*SELECT ` + itemPattern + `(?:,\s+` + itemPattern + `)*\s+FROM ` + qualifierPattern + namePattern +
		`\s+WHERE (?:true|\(` + qualifierPattern + deletedAtColumn + ` IS NULL\));$`)
	quotedName = regexp.MustCompile(`"[^"]*"`)
)

// isOurView needs more than the comment, which CREATE OR REPLACE keeps: a user
// who has put a mask or a filter into the view must not lose it.
func (r relation) isOurView() bool {
	return r.kind == viewKind && r.comment == viewComment && plainView.MatchString(r.definition)
}

// shows reports whether our view has exactly these columns of its table. An
// alias appears in it when somebody renames a column of the table.
func (r relation) shows(wanted columns) bool {
	aliased := strings.Contains(quotedName.ReplaceAllString(r.definition, ""), " AS ")
	return r.readsTable && !aliased && len(r.columns) == len(wanted) && r.fitsInto(wanted)
}

// fitsInto reports whether each of the relation's columns is wanted, with its type.
func (r relation) fitsInto(wanted columns) bool {
	return !slices.ContainsFunc(r.columns, func(c column) bool { return !slices.Contains(wanted, c) })
}

// viewStatements make the view, or add columns to it. Those that it has keep their places, as PostgreSQL demands.
func viewStatements(want *layout, kept columns) []string {
	shown := slices.Clone(kept)
	for _, c := range want.columns {
		if !kept.has(c.name) {
			shown = append(shown, c)
		}
	}
	live := "true"
	if shown.has(deletedAtColumn) {
		live = deletedAtColumn + " IS NULL"
	}
	return []string{
		fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT %s FROM %s WHERE %s", want.view(), shown.quoted(), want.table(), live),
		fmt.Sprintf("COMMENT ON VIEW %s IS %s", want.view(), literal(viewComment)),
	}
}

const (
	granteeName = `CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END`
	grantOption = `CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END`

	// optionsQuery gives the statement that sets the options of the view $1, such as security_invoker, again.
	optionsQuery = `SELECT format('ALTER VIEW %s SET (%s)', $1::text, array_to_string(reloptions, ', '))
		FROM pg_class WHERE oid = $1::text::regclass AND reloptions IS NOT NULL`

	// accessQuery does the same for its owner and its grants, on the view and on the columns $2.
	accessQuery = `SELECT format('ALTER VIEW %s OWNER TO %s', $1::text, relowner::regrole) FROM pg_class WHERE oid = $1::text::regclass
		UNION ALL SELECT format('GRANT %s ON %s TO %s%s', privilege_type, $1::text, ` + granteeName + `, ` + grantOption + `)
		FROM pg_class, aclexplode(relacl) WHERE oid = $1::text::regclass
		UNION ALL SELECT format('GRANT %s (%I) ON %s TO %s%s', privilege_type, attname, $1::text, ` + granteeName + `, ` + grantOption + `)
		FROM pg_attribute, aclexplode(attacl) WHERE attrelid = $1::text::regclass AND attname = ANY ($2::name[])`

	// revokeQuery gives the statements that take back what default privileges gave the new view $1.
	revokeQuery = `SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', $1::text, ` + granteeName + `)
		FROM pg_class, aclexplode(relacl) WHERE oid = $1::text::regclass AND grantee <> relowner`
)

// keepingAccess runs work, which replaces the view, and gives the new view the
// options of the old. If the old one is dropped, that goes for its owner and grants too.
func keepingAccess(tx *transaction, want *layout, dropped bool, work func() error) error {
	restore, err := statementsOf(tx, optionsQuery, want.view())
	if err != nil {
		return err
	}
	var grants, revokes []string
	if dropped {
		if grants, err = statementsOf(tx, accessQuery, want.view(), want.columns.names()); err != nil {
			return err
		}
	}
	if err := work(); err != nil {
		return err
	}
	if dropped {
		if revokes, err = statementsOf(tx, revokeQuery, want.view()); err != nil {
			return err
		}
	}
	return tx.exec(slices.Concat(restore, revokes, grants)...)
}

func statementsOf(tx *transaction, query string, args ...any) (statements []string, err error) {
	var statement string
	err = tx.each(query, args, []any{&statement}, func() { statements = append(statements, statement) })
	return statements, err
}
