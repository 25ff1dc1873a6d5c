package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"source-salesforce/internal/fault"
)

const (
	// formatVersion rises with any change that an older release would mishandle.
	formatVersion = 1
	maxRuns       = 1000
	shortIDLength = 15
)

var (
	settingsTable = qualifiedName{ReservedPrefix, "settings"}
	stateTable    = qualifiedName{ReservedPrefix, "state"}
	runsTable     = qualifiedName{ReservedPrefix, "runs"}
	registryTable = qualifiedName{ReservedPrefix, "tables"}

	bookkeepingTables = []qualifiedName{settingsTable, stateTable, runsTable, registryTable}

	metaTables = fmt.Sprintf(`CREATE SCHEMA IF NOT EXISTS %s.%s;
		CREATE TABLE IF NOT EXISTS %s AS SELECT 'format_version' AS key, '%d' AS value;
		CREATE TABLE IF NOT EXISTS %s (schema_name VARCHAR, stream VARCHAR, table_name VARCHAR, state JSON, updated_at TIMESTAMPTZ);
		CREATE TABLE IF NOT EXISTS %s (id BIGINT, command VARCHAR, started_at TIMESTAMPTZ, ended_at TIMESTAMPTZ,
			rows_written BIGINT, rows_deleted BIGINT, api_calls BIGINT, error VARCHAR);
		CREATE TABLE IF NOT EXISTS %s (%s)`,
		alias, ReservedPrefix, settingsTable, formatVersion, stateTable, runsTable, registryTable, registryColumns)
)

func (s *session) checkFormat() {
	text := s.setting("format_version")
	if version, err := strconv.Atoi(text); text != "" && (err != nil || version > formatVersion) {
		s.fail(fault.Configf("%s has format version %q, and this release knows versions up to %d", s.path, text, formatVersion).
			Fix("Upgrade source-salesforce."))
	}
}

func (s *session) setting(key string) (value string) {
	if s.has(settingsTable) {
		s.each(fmt.Sprintf("SELECT coalesce(value, '') FROM %s WHERE key = ?", settingsTable), []any{&value}, func() {}, key)
	}
	return value
}

// settingKey names a setting of the table.
func (p qualifiedName) settingKey(topic string) string {
	return topic + ":" + ident(fold(p.schema)) + "." + ident(fold(p.name))
}

func (s *session) has(p qualifiedName) bool { return s.table(p) != nil }

func (s *session) setSetting(key, value string) {
	s.exec(fmt.Sprintf("DELETE FROM %s WHERE key = ?", settingsTable), key)
	s.exec(fmt.Sprintf("INSERT INTO %s VALUES (?, ?)", settingsTable), key, value)
}

// Setting returns a value that SetSetting stored, or "".
func (db *DB) Setting(ctx context.Context, key string) (value string, err error) {
	err = db.file.use(ctx, func(s *session) error { value = s.setting(key); return nil })
	return value, err
}

// SetSetting stores a value in the file, durably.
func (db *DB) SetSetting(ctx context.Context, key, value string) error {
	if err := db.writable(); err != nil {
		return err
	}
	return db.file.use(ctx, func(s *session) error {
		if s.setting(key) != value {
			s.transaction(func() { s.setSetting(key, value) })
		}
		return nil
	})
}

// BindOrg notes which org fills the file, and refuses one that another org has
// filled. Either argument may be empty. A read-only DB only compares.
func (db *DB) BindOrg(ctx context.Context, orgID, instanceURL string) error {
	orgID = orgID[:min(len(orgID), shortIDLength)]
	instanceURL = strings.TrimRight(strings.ToLower(instanceURL), "/")
	return db.file.use(ctx, func(s *session) error {
		knownID, knownURL := s.setting("org_id"), s.setting("instance_url")
		was, is := knownID[:min(len(knownID), shortIDLength)], orgID
		if was == "" || is == "" {
			// The host is the next best evidence where either side lacks an id.
			was, is = knownURL, instanceURL
		}
		if was != "" && is != "" && was != is {
			return fault.Configf("%s was filled from another org (%s), and this login is to %s", s.path, was, is).
				Fix("Use a file of its own for each org, or log in to the first one.")
		}
		newID := orgID != "" && knownID == ""
		newURL := instanceURL != "" && instanceURL != knownURL
		if !db.options.ReadOnly && (newID || newURL) {
			s.transaction(func() {
				if newID {
					s.setSetting("org_id", orgID)
				}
				if newURL {
					s.setSetting("instance_url", instanceURL)
				}
			})
		}
		return nil
	})
}
