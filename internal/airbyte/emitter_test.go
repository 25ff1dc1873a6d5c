package airbyte

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/rows"
)

var account = rows.Table{
	Key: []string{"id"}, Cursor: "at",
	Columns: []rows.Column{{Name: "id"}, {Name: "at", Kind: rows.Timestamp}, {Name: `a "sum"`, Kind: rows.Decimal}},
}

// accounts returns a batch of equal rows whose cursor is null.
func accounts(count int, id string) *rows.Batch {
	batch := &rows.Batch{Width: len(account.Columns)}
	batch.Cells = slices.Repeat([]rows.Cell{batch.Store([]byte(id)), rows.Null, batch.Store([]byte("12345678901234567890.01"))}, count)
	return batch
}

var emittedAtPattern = regexp.MustCompile(`"emitted_at":\d+`)

// printed returns the lines of one type of message, with their times set to zero.
func printed(t *testing.T, out *bytes.Buffer, messageType string) []string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(out.String()) {
		var message Message
		require.NoError(t, json.Unmarshal([]byte(line), &message), line)
		if message.Type == messageType {
			lines = append(lines, emittedAtPattern.ReplaceAllString(strings.TrimSpace(line), `"emitted_at":0`))
		}
	}
	return lines
}

func TestARecordKeepsEveryByteAndDigit(t *testing.T) {
	var out bytes.Buffer
	emitter := NewEmitter(NewOutput(&out), Descriptor{Name: "Account", Namespace: "crm"}, false)
	emitter.Declare(account, false)
	require.NoError(t, emitter.Upsert(t.Context(), accounts(1, "é\r\n\"")))
	assert.Equal(t, []string{
		`{"type":"RECORD","record":{"stream":"Account","namespace":"crm",` +
			`"data":{"id":"é\r\n\"","at":null,"a \"sum\"":12345678901234567890.01},"emitted_at":0}}`,
	}, printed(t, &out, "RECORD"))
	assert.Contains(t, strings.Split(out.String(), "\n")[0], Running, "the status comes before the first record")
}

func TestTombstonesAndRecordsShareTheirKeys(t *testing.T) {
	var out bytes.Buffer
	emitter := NewEmitter(NewOutput(&out), Descriptor{Name: "Account"}, true)
	emitter.Declare(account, false)
	require.NoError(t, emitter.Upsert(t.Context(), accounts(1, "a")))
	at := time.Date(2024, time.May, 1, 14, 0, 0, 0, time.FixedZone("", 2*3600))
	require.NoError(t, emitter.Delete(t.Context(), []rows.Tombstone{{ID: "b", At: at, By: "sweep"}}))
	records := printed(t, &out, "RECORD")
	require.Len(t, records, 2)
	assert.Contains(t, records[0], `"isdeleted":false,"_deleted_at":null,"_deleted_by":null}`)
	assert.Contains(t, records[1],
		`"data":{"id":"b","isdeleted":true,"at":"2024-05-01T12:00:00.000Z","_deleted_at":"2024-05-01T12:00:00.000Z","_deleted_by":"sweep"}`)
}

func TestEachStateCountsTheRecordsSinceTheLast(t *testing.T) {
	var out bytes.Buffer
	emitter := NewEmitter(NewOutput(&out), Descriptor{Name: "Account"}, false)
	emitter.Declare(account, true)
	// This batch is printed in several pieces.
	require.NoError(t, emitter.Upsert(t.Context(), accounts(5000, "a")))
	require.NoError(t, emitter.Checkpoint(t.Context(), json.RawMessage(`{"n":1}`)))
	require.NoError(t, emitter.Record([]byte(`{}`)))
	require.NoError(t, emitter.Complete(t.Context(), json.RawMessage(`{}`)))

	const state = `{"type":"STATE","state":{"type":"STREAM","stream":{"stream_descriptor":{"name":"Account"},` +
		`"stream_state":%s},"sourceStats":{"recordCount":%s}}}`
	assert.Equal(t, []string{
		fmt.Sprintf(state, `{"read_complete":false,"n":1}`, "5000.0"),
		fmt.Sprintf(state, `{"read_complete":true}`, "1.0"),
	}, printed(t, &out, "STATE"))
	assert.Len(t, printed(t, &out, "RECORD"), 5001)
	assert.Len(t, printed(t, &out, "TRACE"), 1)
}

var errFull = errors.New("the disk is full")

// losesRecords fails a write that holds a record, and takes all others.
type losesRecords struct{ bytes.Buffer }

func (w *losesRecords) Write(lines []byte) (int, error) {
	if bytes.Contains(lines, []byte(`"RECORD"`)) {
		return 0, errFull
	}
	return w.Buffer.Write(lines)
}

func TestNoStateFollowsALostRecord(t *testing.T) {
	var out losesRecords
	output := NewOutput(&out)
	emitter := NewEmitter(output, Descriptor{Name: "Account"}, false)
	emitter.Declare(account, true)
	require.ErrorIs(t, emitter.Upsert(t.Context(), accounts(1, "a")), errFull)
	require.ErrorIs(t, emitter.Checkpoint(t.Context(), json.RawMessage(`{"n":1}`)), errFull)
	require.ErrorIs(t, output.Err(), errFull)
	assert.Empty(t, printed(t, &out.Buffer, "STATE"))
}

func TestConcurrentStreamsPrintWholeLines(t *testing.T) {
	var out bytes.Buffer
	output := NewOutput(&out)
	var streams sync.WaitGroup
	for i := range 4 {
		streams.Go(func() {
			emitter := NewEmitter(output, Descriptor{Name: fmt.Sprint("S", i)}, false)
			emitter.Declare(account, true)
			for range 50 {
				assert.NoError(t, emitter.Upsert(t.Context(), accounts(3, "a")))
				output.Log.Warnf("two\nlines")
			}
		})
	}
	streams.Wait()
	assert.Len(t, printed(t, &out, "RECORD"), 600)
	assert.Equal(t, slices.Repeat([]string{`{"type":"LOG","log":{"level":"WARN","message":"two\nlines"}}`}, 200), printed(t, &out, "LOG"))
}
