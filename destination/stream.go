package destination

import (
	"cmp"
	"slices"
	"strings"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

const cdcDeletedAtKey = "_ab_cdc_deleted_at"

// airbyteColumns follow the fields of a stream from another source, in this order.
var airbyteColumns = []rows.Column{
	{Name: "_airbyte_raw_id"},
	{Name: "_airbyte_extracted_at", Kind: rows.Timestamp},
	{Name: "_airbyte_generation_id", Kind: rows.Integer},
	{Name: "_airbyte_meta", Kind: rows.JSON},
	{Name: "_airbyte_extra", Kind: rows.JSON, Comment: "The record's keys that the schema does not list"},
}

// field is a value of a record that has a column.
type field struct {
	// path is a key of the record, and for a nested key or cursor the keys below it.
	path []string
	rows.Column
	// keepsCase is set for a field of the Salesforce source, whose field_names setting has chosen its spelling.
	keepsCase bool
}

// stream is one stream of the catalog on its way into a table.
type stream struct {
	airbyte.ConfiguredStream
	// fromSalesforce is set for a stream of this project's source, which gets the table that sync would make.
	fromSalesforce bool
	// lacksIsDeleted is set for a Salesforce object that is known to have no IsDeleted field.
	lacksIsDeleted bool
	comment        string
	fields         []field
	// These are positions in fields. All but key are -1 if the stream has no such field.
	key                               []int
	cursor, deletedFlag, cdcDeletedAt int
	// id is the position of the Id of a Salesforce object that is overwritten, or -1.
	// It is no key, since some objects turn out to have a placeholder in every row.
	id int
	// hasTombstoneKeys says that _deleted_at and _deleted_by describe a delete, and are not fields.
	hasTombstoneKeys bool

	// saved is what the file remembers of the stream.
	saved  *savedStream
	load   store.Load
	writer *store.Writer
	// refusal is why the table may not be written. Such a stream has no writer.
	refusal error
	*decoder
	progress
}

// readStreams reads the catalog, and refuses what cannot be written.
func readStreams(path string) ([]*stream, error) {
	catalog, err := airbyte.ReadCatalog(path)
	if err != nil {
		return nil, err
	}
	streams := make([]*stream, len(catalog.Streams))
	for i, configured := range catalog.Streams {
		var problem *fault.Error
		if streams[i], problem = newStream(configured); problem != nil {
			return nil, fault.Configf("catalog %s: streams[%d].%w", path, i, problem.Cause).Fix("%s", problem.Remedy)
		}
	}
	return streams, nil
}

func newStream(configured airbyte.ConfiguredStream) (*stream, *fault.Error) {
	s := &stream{ConfiguredStream: configured, cursor: -1, id: -1}
	name, mode := s.Stream.Name, s.DestinationSyncMode
	if !slices.Contains([]string{airbyte.Append, airbyte.Overwrite, airbyte.AppendDedup}, mode) {
		return nil, fault.Configf("destination_sync_mode of %q is %q", name, mode).Fix("Set it to append, overwrite or append_dedup.")
	}
	if minimum := orZero(s.MinimumGenerationID); minimum != 0 && minimum != orZero(s.GenerationID) {
		return nil, fault.Configf("minimum_generation_id of %q is %d", name, minimum).Fix("Set it to 0, which keeps all rows, or to the generation_id, which replaces them.")
	}
	root := parseProperty(s.Stream.JSONSchema)
	s.readFields(root)
	cursor := orElse(s.CursorField, s.Stream.DefaultCursorField)
	if mode == airbyte.AppendDedup {
		key := orElse(s.PrimaryKey, s.Stream.PrimaryKey)
		if len(key) == 0 || slices.ContainsFunc(key, func(path []string) bool { return len(path) == 0 }) {
			return nil, fault.Configf("primary_key of %q is missing, and append_dedup needs one", name).Fix(`Set it, as in [["id"]], or use append.`)
		}
		for _, path := range key {
			if i := s.findOrAdd(root, path, rows.Text); !slices.Contains(s.key, i) {
				s.key = append(s.key, i)
			}
		}
		// The Salesforce source's cursor may be deselected, and then no record has it.
		if len(cursor) > 0 && !s.fromSalesforce {
			s.findOrAdd(root, cursor, rows.JSON)
		}
		s.findOrAdd(root, []string{airbyte.IsDeletedKey}, rows.Boolean)
	}
	if s.fromSalesforce && s.overwrites() && len(s.Stream.PrimaryKey) == 1 {
		s.id = s.find(s.Stream.PrimaryKey[0])
		if s.lacksIsDeleted {
			s.findOrAdd(root, []string{airbyte.IsDeletedKey}, rows.Boolean)
		}
	}
	s.cursor = s.find(cursor)
	s.deletedFlag = s.find([]string{airbyte.IsDeletedKey})
	s.cdcDeletedAt = s.find([]string{cdcDeletedAtKey})
	if s.deletedFlag >= 0 {
		s.fields[s.deletedFlag].Kind = rows.Boolean
	}
	return s, nil
}

// overwrites reports that the user chose overwrite. For a destination that
// supports refreshes, the platform turns that into an append to a new generation.
func (s *stream) overwrites() bool {
	rewritten := s.DestinationSyncMode == airbyte.Append && s.SyncMode == airbyte.FullRefresh && orZero(s.MinimumGenerationID) > 0
	return s.DestinationSyncMode == airbyte.Overwrite || rewritten
}

// readFields makes a field of each property of the schema.
func (s *stream) readFields(root property) {
	hints := findHints(root)
	s.comment = cmp.Or(root.Description, hints.comment)
	s.lacksIsDeleted = hints.lack(airbyte.IsDeletedKey)
	var tombstoneKeys []field
	listed := map[string]bool{}
	hasSalesforceType := map[string]bool{}
	members(root.Properties, func(key string, schema []byte) {
		p := hints.restore(key, parseProperty(schema))
		f := field{path: []string{key}, keepsCase: p.SalesforceType != "", Column: rows.Column{Kind: p.kind(), Scale: p.ColumnScale, Comment: p.Description}}
		switch {
		case listed[key]:
		case key == airbyte.DeletedAtKey, key == airbyte.DeletedByKey:
			tombstoneKeys = append(tombstoneKeys, f)
		default:
			s.fields = append(s.fields, f)
		}
		listed[key] = true
		hasSalesforceType[key] = p.SalesforceType != ""
		s.fromSalesforce = s.fromSalesforce || hasSalesforceType[key]
	})
	// Another source that declares just one of the two means a field of its own by it.
	s.hasTombstoneKeys = s.fromSalesforce || len(tombstoneKeys) != 1
	if !s.hasTombstoneKeys {
		s.fields = append(s.fields, tombstoneKeys...)
	}
	if s.fromSalesforce {
		// The platform may reorder a schema. sync sorts by name, and puts a flag that is no field of the object last.
		rank := func(f field) string {
			if f.path[0] == airbyte.IsDeletedKey && !hasSalesforceType[f.path[0]] {
				return "\xff"
			}
			return strings.ToLower(f.path[0])
		}
		slices.SortStableFunc(s.fields, func(a, b field) int { return cmp.Compare(rank(a), rank(b)) })
	}
}

// find returns the position of the field with this path, if need be in another letter case, or -1.
func (s *stream) find(path []string) int {
	if i := slices.IndexFunc(s.fields, func(f field) bool { return slices.Equal(f.path, path) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.fields, func(f field) bool { return slices.EqualFunc(f.path, path, strings.EqualFold) })
}

// findOrAdd returns the position of the field with this path, and adds one if there
// is none. kind is its kind if the schema does not describe it.
func (s *stream) findOrAdd(root property, path []string, kind rows.Kind) int {
	if i := s.find(path); i >= 0 {
		return i
	}
	if nested, ok := root.at(path); ok {
		kind = nested.kind()
	}
	s.fields = append(s.fields, field{path: path, Column: rows.Column{Kind: kind}})
	return len(s.fields) - 1
}

// table declares the stream's table, once its fields have names.
func (s *stream) table(schema, name string) store.Load {
	load := store.Load{Schema: schema, NewestWins: true, Table: rows.Table{Stream: name, Name: name, Comment: s.comment}}
	for _, f := range s.fields {
		load.Columns = append(load.Columns, f.Column)
	}
	for _, i := range s.key {
		load.Key = append(load.Key, s.fields[i].Name)
	}
	if s.id >= 0 {
		load.Identity = store.Identity{Column: s.fields[s.id].Name, Placeholder: salesforce.PlaceholderID}
	}
	if !s.fromSalesforce {
		load.Columns = append(load.Columns, airbyteColumns...)
		load.Cursor = "_airbyte_extracted_at"
	}
	if s.cursor >= 0 {
		load.Cursor = s.fields[s.cursor].Name
	}
	if s.deletedFlag >= 0 {
		load.Deleted = s.fields[s.deletedFlag].Name
	}
	return load
}

func (s *stream) String() string {
	if s.Stream.Namespace == "" {
		return s.Stream.Name
	}
	return s.Stream.Namespace + "." + s.Stream.Name
}

func orZero(number *int64) int64 {
	if number == nil {
		return 0
	}
	return *number
}

func orElse[T any](first, second []T) []T {
	if len(first) > 0 {
		return first
	}
	return second
}
