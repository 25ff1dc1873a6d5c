package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// endless has more rows than any disk could hold.
const endless = "FROM range(1000000000000000)"

func anyHeader([]string) error { return nil }

func readOnly(t *testing.T) *DB {
	t.Helper()
	path := tempPath(t)
	require.NoError(t, open(t, path, Options{}).Close())
	return open(t, path, Options{ReadOnly: true})
}

func TestAQueryStreamsAndStopsWithItsReader(t *testing.T) {
	t.Parallel()
	db := readOnly(t)
	enough := errors.New("enough")
	for _, query := range []string{endless, "SET VARIABLE x = 1; " + endless + "; -- end"} {
		seen := 0
		err := db.Query(t.Context(), query, anyHeader, func([]json.RawMessage) error {
			if seen++; seen == 3 {
				return enough
			}
			return nil
		})
		assert.ErrorIs(t, err, enough)
		assert.Equal(t, 3, seen)
		assert.NoDirExists(t, db.spool.dir)
	}
}

func TestAnInterruptedQueryCleansUpWhileItsReaderIsStuck(t *testing.T) {
	t.Parallel()
	db := readOnly(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	err := db.Query(ctx, endless, anyHeader, func([]json.RawMessage) error {
		require.DirExists(t, db.spool.dir)
		interrupt()
		require.Eventually(t, func() bool {
			_, err := os.Stat(db.spool.dir)
			return os.IsNotExist(err)
		}, time.Minute, time.Millisecond)
		return nil
	})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAQueryThatFailsLateIsAnError(t *testing.T) {
	t.Parallel()
	seen := 0
	err := readOnly(t).Query(t.Context(), "SELECT if(range < 20000, repeat('x', 1000), error('late')) FROM range(20001)", anyHeader, func([]json.RawMessage) error {
		seen++
		return nil
	})
	assert.ErrorContains(t, err, "late")
	assert.Positive(t, seen)
}

func TestALargeResultKeepsItsOrder(t *testing.T) {
	t.Parallel()
	next := 300_000
	require.NoError(t, readOnly(t).Query(t.Context(), "FROM range(300000) ORDER BY 1 DESC", anyHeader, func(values []json.RawMessage) error {
		if next--; string(values[0]) != strconv.Itoa(next) {
			return fmt.Errorf("got %s in place of %d", values[0], next)
		}
		return nil
	}))
	assert.Zero(t, next)
}

func TestScriptsAndPivotsGiveTheValuesOfAPlainQuery(t *testing.T) {
	t.Parallel()
	db := readOnly(t)
	const values = "SELECT DATE '2024-05-01' d, TIMESTAMPTZ '2024-05-01 14:00:00+02' t, 1.50 n"
	want := ask(t, db, values)
	assert.Equal(t, want, ask(t, db, "SET TimeZone = 'Asia/Tokyo'; SELECT ';'; "+values))
	for range 2 {
		assert.Equal(t, want, ask(t, db, "PIVOT ("+values+", 'a' k) ON k USING min(n); -- end"))
	}
	assert.ErrorContains(t, db.Query(t.Context(), "SELECT 1;\n\nSELECT nope", nil, nil), "LINE 3: SELECT nope")
	assert.ErrorContains(t, db.Query(t.Context(), "-- SELECT 1;", nil, nil), "holds no statement")
}
