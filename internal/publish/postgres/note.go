package postgres

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"source-salesforce/internal/publish"
)

// markName names the constraint that marks a table as ours. It checks nothing.
const markName = "made_by_source_salesforce"

// note describes a table as it was last written. It is the comment of the
// table's mark, so it is committed, dumped, restored and dropped with the table.
type note struct {
	publish.Record
	// Table tells the table from a copy that somebody made under another name.
	Table string `json:"table"`
	Key   string `json:"key,omitempty"`
	// Columns are those that the program made. Any others are the user's.
	Columns      []string `json:"columns"`
	CommentsHash string   `json:"comments_hash"`
	// TypesHash covers the types of Columns.
	TypesHash string `json:"types_hash"`
	Tally     tally  `json:"tally"`
}

// parseNote takes a damaged note for a lost one, which is the zero note.
func parseNote(comment string) (n note) {
	if json.Unmarshal([]byte(comment), &n) != nil || n.Tally.Stamps == nil {
		return note{}
	}
	return n
}

func (n note) isLost() bool { return n.Version == "" }

func (n note) owns(name string) bool { return slices.Contains(n.Columns, name) }

func saveNote(tx *transaction, want *layout, record publish.Record, rows tally) error {
	text, err := json.Marshal(note{
		Record: record, Table: want.name, Key: want.key, Columns: want.columns.names(),
		CommentsHash: want.commentsHash(), TypesHash: want.columns.hash(), Tally: rows,
	})
	if err != nil {
		return err
	}
	return tx.exec(fmt.Sprintf("COMMENT ON CONSTRAINT %s ON %s IS %s", markName, want.table(), literal(string(text))))
}

// tally is a count of rows and the sum of their _synced_at. It shows that rows
// were added, removed or put back from an older copy, and is read from a small index.
type tally struct {
	Rows   int64    `json:"rows"`
	Stamps *big.Int `json:"stamps"`
}

func (t tally) equals(other tally) bool {
	return t.Rows == other.Rows && t.Stamps.Cmp(other.Stamps) == 0
}

func (t tally) replacing(removed, added tally) tally {
	stamps := new(big.Int).Sub(t.Stamps, removed.Stamps)
	return tally{Rows: t.Rows - removed.Rows + added.Rows, Stamps: stamps.Add(stamps, added.Stamps)}
}

// tallyQuery tallies the rows of a FROM clause that has the given columns.
func tallyQuery(from string, has columns) string {
	stamps := "0"
	if slices.Contains(has, stampColumn) {
		stamps = fmt.Sprintf("coalesce(sum((date_part('epoch', %s) * 1000000)::bigint) FILTER (WHERE %[1]s BETWEEN '0001-01-01' AND '9999-01-01'), 0)", syncedAtColumn)
	}
	return fmt.Sprintf("SELECT count(*), %s::text FROM %s", stamps, from)
}

// takeTallies runs several of tallyQuery in one round trip.
func takeTallies(tx *transaction, queries ...string) ([]tally, error) {
	tallies := make([]tally, len(queries))
	numbered := make([]string, len(queries))
	for i, query := range queries {
		numbered[i] = fmt.Sprintf("SELECT %d, * FROM (%s) AS tally", i, query)
	}
	var i int
	var rows int64
	var stamps string
	err := tx.each(strings.Join(numbered, " UNION ALL "), nil, []any{&i, &rows, &stamps}, func() {
		sum, _ := new(big.Int).SetString(stamps, 10) // a sum of integers is an integer
		tallies[i] = tally{rows, sum}
	})
	return tallies, err
}
