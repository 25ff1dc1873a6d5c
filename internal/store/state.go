package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Stream is a stream's saved state.
type Stream struct {
	Stream, Table string
	State         json.RawMessage
	UpdatedAt     time.Time
	// Gone is set when the file has no table of ours by that name: it was dropped,
	// replaced by one of the user's, or never made. The state then describes no rows.
	Gone bool
}

// Streams returns the saved states, in order of their names. Names that differ
// only in letter case are one stream, and the latest state stands for it. A writer
// that has found other states than its own takes writes again after this call.
func (db *DB) Streams(ctx context.Context) (streams []Stream, err error) {
	err = db.afterWrites(ctx, func(s *session) error {
		clear(s.dropped)
		s.outdated = false
		streams = s.streams()
		return nil
	})
	return streams, err
}

func (s *session) streams() (streams []Stream) {
	if !s.has(stateTable) {
		return nil
	}
	var stream Stream
	var state string
	query := fmt.Sprintf(`SELECT stream, table_name, state::VARCHAR, updated_at FROM %s WHERE schema_name = ?
		QUALIFY row_number() OVER (PARTITION BY lower(stream) ORDER BY updated_at DESC, stream) = 1 ORDER BY stream`, stateTable)
	s.each(query, []any{&stream.Stream, &stream.Table, &state, &stream.UpdatedAt}, func() {
		stream.State = json.RawMessage(state)
		streams = append(streams, stream)
	}, fold(s.options.Schema))
	streams = s.idle.over(streams, s.options.Schema)
	for i := range streams {
		streams[i].Gone = !s.owns(qualifiedName{s.options.Schema, streams[i].Table})
	}
	return streams
}

// streamState is a state on its way into the file.
type streamState struct {
	table  qualifiedName
	stream string
	state  json.RawMessage
}

// saveStates replaces the streams' states, within the caller's transaction.
func (s *session) saveStates(saved []streamState) {
	if len(saved) == 0 {
		return
	}
	var schemas, streams, tables, states []string
	for _, one := range saved {
		schemas = append(schemas, fold(one.table.schema))
		streams = append(streams, one.stream)
		tables = append(tables, one.table.name)
		states = append(states, string(one.state))
	}
	s.exec(fmt.Sprintf("DELETE FROM %s WHERE (schema_name, lower(stream)) IN (SELECT %s, lower(%[2]s))", stateTable, eachText), schemas, streams)
	s.exec(fmt.Sprintf("INSERT INTO %s SELECT %s, %[2]s, %[2]s, %[2]s, %s", stateTable, eachText, s.nextSyncedAt()), schemas, streams, tables, states)
}

// resetStates empties the states that claim rows of the tables. Their streams stay listed.
func (s *session) resetStates(tables ...qualifiedName) {
	if len(tables) == 0 {
		return
	}
	var schemas, names []string
	for _, p := range tables {
		schemas = append(schemas, fold(p.schema))
		names = append(names, p.name)
	}
	s.exec(fmt.Sprintf("UPDATE %s SET state = '{}' WHERE (schema_name, lower(table_name)) IN (SELECT %s, lower(%[2]s))", stateTable, eachText), schemas, names)
}

// stateSavedAt returns when a state was last saved for the table, in microseconds, or 0.
func (s *session) stateSavedAt(p qualifiedName) (at int64) {
	if s.has(stateTable) {
		query := fmt.Sprintf("SELECT coalesce(epoch_us(max(updated_at)), 0) FROM %s WHERE schema_name = ? AND lower(table_name) = lower(?)", stateTable)
		s.each(query, []any{&at}, func() {}, fold(p.schema), p.name)
	}
	return at
}
