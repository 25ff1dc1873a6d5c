package simorg

import (
	"crypto/md5"
	"encoding/hex"
	"net/http"
	"path"
	"strings"
)

// This file has the objects that hold files, and serves their contents.

// DefineFiles adds ContentVersion, ContentDocument, ContentDocumentLink, Attachment and Document.
func (o *Org) DefineFiles() {
	owner := Field{Name: "OwnerId", Type: Reference, ReferenceTo: []string{"User"}}
	o.Define(
		Object{Name: "ContentVersion", NotReplicateable: true, Fields: []Field{
			{Name: "ContentDocumentId", Type: Reference, ReferenceTo: []string{"ContentDocument"}}, owner,
			{Name: "Title"}, {Name: "PathOnClient"}, {Name: "FileExtension"}, {Name: "Checksum", Length: 50},
			{Name: "ContentSize", Type: Int}, {Name: "ContentSizeLong", Type: Long},
			{Name: "ContentUrl", Type: URL}, {Name: "ContentLocation", Type: Picklist}, {Name: "VersionData", Type: Base64},
		}},
		Object{Name: "ContentDocument", NotReplicateable: true, Fields: []Field{owner, {Name: "Title"}}},
		ContentDocumentLink(),
		Object{Name: "Attachment", Fields: []Field{
			{Name: "ParentId", Type: Reference, ReferenceTo: []string{"Account", "Contact"}},
			{Name: "Name"}, {Name: "BodyLength", Type: Int}, {Name: "Body", Type: Base64},
		}},
		Object{Name: "Document", KeyPrefix: "015", Fields: []Field{
			{Name: "Name"}, {Name: "Type"}, {Name: "Url"}, {Name: "BodyLength", Type: Int}, {Name: "Body", Type: Base64},
		}},
	)
}

// FileValues returns the fields that Salesforce fills in for a file of that name
// and content, in a ContentVersion, a Document or an Attachment.
func FileValues(object, name, content string) Values {
	extension := strings.TrimPrefix(path.Ext(name), ".")
	switch object {
	case "ContentVersion":
		checksum := md5.Sum([]byte(content))
		return Values{
			"Title": name, "PathOnClient": name, "FileExtension": extension, "Checksum": hex.EncodeToString(checksum[:]),
			"ContentSize": len(content), "ContentSizeLong": len(content), "ContentLocation": "S", "VersionData": content,
		}
	case "Document":
		return Values{"Name": name, "Type": extension, "BodyLength": len(content), "Body": content}
	}
	return Values{"Name": name, "BodyLength": len(content), "Body": content}
}

// Upload adds a file as a user does: a ContentDocument, its ContentVersion, and a
// link to a record. It returns the Id of the version.
func (o *Org) Upload(record, name, content string) string {
	document := o.Insert("ContentDocument", Values{"Title": name})
	o.Insert("ContentDocumentLink", Values{"ContentDocumentId": document, "LinkedEntityId": record})
	values := FileValues("ContentVersion", name, content)
	values["ContentDocumentId"] = document
	return o.Insert("ContentVersion", values)
}

// blob serves a base64 field of a live record.
func (o *Org) blob(c *call) reply {
	defer o.lock()()
	t := o.visibleTable(c.args[0])
	if t == nil {
		return notFound().reply()
	}
	position, found := t.find(c.args[1])
	field := t.column(c.args[2])
	if !found || field == nil || field.class != classBlob || !t.row(position).visible(false) {
		return notFound().reply()
	}
	content := t.row(position).cell(field)
	if content == "" && !t.holdsEmptyFile(t.row(position)) {
		return notFound().reply()
	}
	return rawReply(http.StatusOK, "application/octetstream", []byte(content))
}

// holdsEmptyFile tells a file of no bytes from a record that has no content.
func (t *table) holdsEmptyFile(row rowRef) bool {
	value := func(name string) string {
		if c := t.byName[name]; c != nil {
			return row.cell(c)
		}
		return ""
	}
	elsewhere := value("contenturl") != "" || value("url") != "" || value("contentlocation") == "E" || value("contentlocation") == "L"
	return !elsewhere && (value("bodylength") == "0" || value("contentsize") == "0")
}
