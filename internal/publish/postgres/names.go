package postgres

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// maxNameBytes is the length to which PostgreSQL cuts a name, with only a notice.
const maxNameBytes = 63

// systemColumns are in every table, so no other column can have their names.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// fitName returns a name that PostgreSQL keeps whole. It depends on nothing but
// the name itself, so a new table or column never renames an old one.
func fitName(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", digest[:4])
	end := maxNameBytes - len(suffix)
	for !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end] + suffix
}

func columnName(name string) string {
	if slices.Contains(systemColumns, name) {
		return name + "_"
	}
	return fitName(name)
}

// quote joins the parts of a name for SQL.
func quote(parts ...string) string {
	return pgx.Identifier(parts).Sanitize()
}

// literal quotes text for statements that take no parameters, such as COMMENT.
// The E form means the same whatever standard_conforming_strings is.
func literal(text string) string {
	return "E'" + literalEscapes.Replace(text) + "'"
}

var literalEscapes = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", "\uFFFD")
