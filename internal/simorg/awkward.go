package simorg

import "strings"

// companion names an object's history, share or feed object and its link to the parent.
func companion(parent, suffix string) (string, Field) {
	link := Field{Name: parent + "Id", Type: Reference, ReferenceTo: []string{parent}}
	if base, custom := strings.CutSuffix(parent, "__c"); custom {
		link.Name = "ParentId"
		return base + "__" + suffix, link
	}
	return parent + suffix, link
}

// HistoryObject is AccountHistory or Thing__History: CreatedDate is its only
// stamp, and OldValue and NewValue are anyType.
func HistoryObject(parent string) Object {
	name, link := companion(parent, "History")
	return Object{Name: name, Omit: []string{lastModifiedDate, lastModifiedBy, systemModstamp}, Fields: []Field{
		link, {Name: "Field", Type: Picklist}, {Name: "DataType", Type: Picklist},
		{Name: "OldValue", Type: AnyType}, {Name: "NewValue", Type: AnyType},
	}}
}

// ShareObject is AccountShare or Thing__Share: LastModifiedDate is its only
// stamp, and it is not replicateable.
func ShareObject(parent string) Object {
	name, link := companion(parent, "Share")
	return Object{Name: name, NotReplicateable: true, Omit: []string{createdDate, createdBy, systemModstamp}, Fields: []Field{
		link, {Name: "UserOrGroupId", Type: Reference, ReferenceTo: []string{"Group", "User"}},
		{Name: "AccessLevel", Type: Picklist}, {Name: "RowCause", Type: Picklist},
	}}
}

// FeedObject is AccountFeed or Thing__Feed.
func FeedObject(parent string) Object {
	name, link := companion(parent, "Feed")
	link.Name = "ParentId"
	return Object{Name: name, Omit: []string{lastModifiedBy}, Fields: []Field{
		link, {Name: "Type", Type: Picklist}, {Name: "Title"}, {Name: "Body", Type: TextArea, Length: 10_000},
	}}
}

// EventStoreObject is an object such as ApiEvent: no standard stamp, no Bulk, no
// COUNT(), and filters only on EventDate and EventIdentifier.
func EventStoreObject(name string) Object {
	return Object{
		Name: name, NotReplicateable: true, NotRetrieveable: true, NoBulk: true, NoCount: true,
		Omit: []string{isDeleted, createdBy, lastModifiedDate, lastModifiedBy, systemModstamp},
		Fields: []Field{
			{Name: idField, Type: ID, NotFilterable: true, NotSortable: true},
			{Name: createdDate, Type: DateTime, NotFilterable: true, NotSortable: true},
			{Name: "EventDate", Type: DateTime},
			{Name: "EventIdentifier", NotSortable: true},
			{Name: "Username", NotFilterable: true, NotSortable: true},
		},
	}
}

// ContentDocumentLink answers only a query that fixes ContentDocumentId or
// LinkedEntityId. Define ContentDocument beside it.
func ContentDocumentLink() Object {
	return Object{
		Name: "ContentDocumentLink", NotReplicateable: true,
		RequiresFilter: []string{"ContentDocumentId", "LinkedEntityId"},
		Omit:           []string{createdDate, createdBy, lastModifiedDate, lastModifiedBy},
		Fields: []Field{
			{Name: "LinkedEntityId", Type: Reference, ReferenceTo: []string{"Account", "Contact", "User"}},
			{Name: "ContentDocumentId", Type: Reference, ReferenceTo: []string{"ContentDocument"}},
			{Name: "ShareType", Type: Picklist}, {Name: "Visibility", Type: Picklist},
		},
	}
}

// Stamps lists the three standard stamps. As [Object.Omit] it makes an object with no cursor.
func Stamps() []string { return []string{createdDate, lastModifiedDate, systemModstamp} }

// OauthToken has no usable Id and no stamp, and ends every query at 2,500 rows.
func OauthToken() Object {
	return Object{
		Name: "OauthToken", NotReplicateable: true, NotRetrieveable: true, PlaceholderID: true, NoBulk: true, RowCap: 2500,
		Omit: []string{isDeleted, createdBy, lastModifiedDate, lastModifiedBy, systemModstamp},
		Fields: []Field{
			{Name: "AppName"}, {Name: "UserId", Type: Reference, ReferenceTo: []string{"User"}},
			{Name: "LastUsedDate", Type: DateTime}, {Name: "UseCount", Type: Int},
		},
	}
}
