package files

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// source is one base64 field of a synced object.
type source struct {
	Object string `json:"object"`
	Field  string `json:"field"`
	Table  string `json:"table"`
	// Tagged puts the field's name in its files' names, since another field of the object has the plain ones.
	Tagged bool `json:"tagged,omitempty"`
	// Key and Content are the columns of the Id and of the field itself.
	Key     string `json:"key"`
	Content string `json:"content"`
	// Queried is set where Content is null for a record with no content, as with query_blobs.
	Queried bool `json:"queried,omitempty"`
	// Facts names columns.
	Facts facts `json:"facts"`
}

// facts says what tells of a record's content, by fields or by their columns. Any may be empty.
type facts struct {
	Size     string `json:"size,omitempty"`
	LongSize string `json:"long_size,omitempty"`
	// Checksum is an MD5.
	Checksum string `json:"checksum,omitempty"`
	// Stamp moves whenever the content does, and at other times too.
	Stamp string `json:"stamp,omitempty"`
	// Extension holds one, and FileName ends in one.
	Extension string `json:"extension,omitempty"`
	FileName  string `json:"file_name,omitempty"`
	// Link is set in a record that is only a URL.
	Link string `json:"link,omitempty"`
	// Location is E or L for a file that is kept outside Salesforce.
	Location string `json:"location,omitempty"`

	// UsualExtension is no name of a field, but the extension of a file that tells none.
	UsualExtension string `json:"usual_extension,omitempty"`
	// Optional is set where a record without a size has no content.
	Optional bool `json:"optional,omitempty"`
}

// knownFacts is by object and field.
var knownFacts = map[string]facts{
	"ContentVersion.VersionData": {
		Size: "ContentSize", LongSize: "ContentSizeLong", Checksum: "Checksum",
		Extension: "FileExtension", FileName: "PathOnClient", Link: "ContentUrl", Location: "ContentLocation",
	},
	"ContentNote.Content":    {Size: "ContentSize", LongSize: "ContentSizeLong", Extension: "FileExtension"},
	"Attachment.Body":        {Size: "BodyLength", FileName: "Name"},
	"Document.Body":          {Size: "BodyLength", Extension: "Type", Link: "Url"},
	"StaticResource.Body":    {Size: "BodyLength"},
	"EventLogFile.LogFile":   {Size: "LogFileLength", UsualExtension: "csv"},
	"QuoteDocument.Document": {UsualExtension: "pdf"},
}

// factsOf follows Salesforce's habit for other fields: AttachmentBody has AttachmentLength and AttachmentName.
func factsOf(object, field string) facts {
	if known, found := knownFacts[object+"."+field]; found {
		return known
	}
	if stem, found := strings.CutSuffix(field, "Body"); found && stem != "" {
		return facts{Size: stem + "Length", LongSize: field + "Length", FileName: stem + "Name", Optional: true}
	}
	return facts{Size: field + "Length", FileName: "Name"}
}

// renamed returns the facts with each name of a field put through rename.
func (f facts) renamed(rename func(string) string) facts {
	for _, name := range []*string{&f.Size, &f.LongSize, &f.Checksum, &f.Stamp, &f.Extension, &f.FileName, &f.Link, &f.Location} {
		*name = rename(*name)
	}
	return f
}

var (
	keyObject = regexp.MustCompile(`(?i)^TenantSecret|EncryptionKey|EncryptionSecret`)
	keyField  = regexp.MustCompile(`(?i)secret|private_?key|key_?material|key_?store`)
)

// isKeyMaterial goes by names, so that it also holds for an object that a later API version adds.
func isKeyMaterial(object, field string) bool {
	return keyObject.MatchString(object) || keyField.MatchString(field)
}

// columnOf returns nil for a field that is not synced.
func columnOf(object *schema.Object, field string) *schema.Column {
	i := slices.IndexFunc(object.Columns, func(column schema.Column) bool { return strings.EqualFold(column.Field.Name, field) })
	if i < 0 {
		return nil
	}
	return &object.Columns[i]
}

// sourcesOf returns a source for each synced base64 field, and names the fields that it passes over as key material.
func sourcesOf(object *schema.Object, table string) (sources []source, withheld []string) {
	if object.ID == nil {
		return nil, nil
	}
	columnName := func(field string) string {
		if column := columnOf(object, field); column != nil && !column.Hashed {
			return column.Name
		}
		return ""
	}
	for _, column := range object.Columns {
		field := column.Field.Name
		if column.Field.Type != "base64" {
			continue
		}
		if isKeyMaterial(object.Name, field) {
			withheld = append(withheld, object.Name+"."+field)
			continue
		}
		told := factsOf(object.Name, field).renamed(columnName)
		told.Stamp = object.NameOf(object.Stamp)
		told.Optional = told.Optional && cmp.Or(told.Size, told.LongSize) != ""
		sources = append(sources, source{
			Object: object.Name, Field: field, Table: table,
			Key: object.NameOf(object.ID), Content: column.Name, Queried: object.Settings.QueryBlobs, Facts: told,
		})
	}
	return sources, withheld
}

func (s *source) is(other source) bool {
	return strings.EqualFold(s.Object, other.Object) && strings.EqualFold(s.Field, other.Field)
}

// directory is the table's name, but never a label, which is the org's text.
func (s *source) directory() string { return strings.ToLower(s.Object) }

// plainExtension is the only text of the org's that enters a path.
const plainExtension = `[a-z0-9]{1,16}`

// pathShape is that of every file that is written, and so of any that may be removed.
var pathShape = regexp.MustCompile(`^[a-z][a-z0-9_]*/[0-9A-Za-z]{18}(-[a-z][a-z0-9_]*)?\.` + plainExtension + `$`)

// path returns a file's name within the folder. The Id has 18 characters, so
// that two names differ on a disk that ignores letter case too.
func (s *source) path(id, extension string) (string, error) {
	if !salesforce.IsID(id) {
		return "", fmt.Errorf("%.40q is no Id", id)
	}
	if len(id) < len(salesforce.PlaceholderID) {
		id = salesforce.LongID(id)
	}
	if s.Tagged {
		id += "-" + strings.ToLower(s.Field)
	}
	path := s.directory() + "/" + id + "." + extension
	if !pathShape.MatchString(path) {
		return "", fmt.Errorf("%.80q is no safe name of a file", path)
	}
	return path, nil
}
