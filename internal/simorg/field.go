package simorg

import (
	"cmp"
	"strings"

	"source-salesforce/internal/simorg/calc"
)

// Type is a field's type as describe spells it. Any other text is an unknown type that holds strings.
type Type string

// The field types.
const (
	ID             Type = "id"
	Reference      Type = "reference"
	String         Type = "string"
	TextArea       Type = "textarea" // above Length 255, neither filterable nor sortable
	Email          Type = "email"
	Phone          Type = "phone"
	URL            Type = "url"
	Picklist       Type = "picklist"
	MultiPicklist  Type = "multipicklist"
	ComboBox       Type = "combobox"
	Encrypted      Type = "encryptedstring"
	Boolean        Type = "boolean"
	Int            Type = "int"
	Long           Type = "long"
	Double         Type = "double"
	Currency       Type = "currency"
	Percent        Type = "percent"
	Date           Type = "date"
	DateTime       Type = "datetime"
	Time           Type = "time"
	Base64         Type = "base64"   // holds content; a query gives the content's URL path
	Address        Type = "address"  // BillingAddress brings BillingStreet..., Site__c brings Site__Street__s...
	Location       Type = "location" // Spot__c brings Spot__Latitude__s and Spot__Longitude__s
	AnyType        Type = "anyType"
	JunctionIDList Type = "junctionidlist"
	JSON           Type = "json"
	ComplexValue   Type = "complexvalue"
)

// Field defines a field. Only Name is needed; sizes default to the type's usual ones.
type Field struct {
	Name             string
	Type             Type // default String
	Label, Help      string
	Length           int
	Precision, Scale int // for Int and Long, Precision is describe's digits
	// Formula is the calculatedFormula. Unless the field is computed, give it
	// values like any other, and change them with [Org.UpdateSilently].
	Formula string
	// Computed evaluates Formula at each read, so a parent's edit or a new day
	// changes the value and moves no stamp.
	Computed bool
	// ComputedAs is evaluated in place of Formula, and describe does not show it.
	// With no Formula, it makes a standard field that mirrors another.
	ComputedAs     string
	BlankAsZero    bool     // formulaTreatNullNumberAsZero
	RollUp         bool     // calculated, with no formula
	ReferenceTo    []string // more than one parent makes the field polymorphic
	Relationship   string   // default: Account for AccountId, Site__r for Site__c
	NoRelationship bool     // relationshipName is null, as for Opportunity.ContactId
	// Picklist is the values that describe lists. Rows may hold others too.
	Picklist       []string
	PicklistLabels map[string]string // by value; default: the value
	InactiveValues []string          // those of Picklist that are listed as inactive
	Compound       string            // compoundFieldName
	NotFilterable  bool
	NotSortable    bool
	Required       bool // nillable is false
	Indexed        bool // beyond those that Salesforce indexes by default
	Hidden         bool // by field-level security: gone from describe, queries and the true contents
}

// class groups the types that are stored, compared and written alike.
type class int

const (
	classText class = iota
	classID
	classBool
	classInt
	classDecimal
	classDate
	classDateTime
	classTime
	classBlob
	classCompound
	classAny
	classJSON
)

type traits struct {
	class                    class
	soapType                 string
	length, precision, scale int
}

var typeTraits = map[Type]traits{
	ID:             {classID, "tns:ID", 18, 0, 0},
	Reference:      {classID, "tns:ID", 18, 0, 0},
	Email:          {classText, "xsd:string", 80, 0, 0},
	Phone:          {classText, "xsd:string", 40, 0, 0},
	MultiPicklist:  {classText, "xsd:string", 4099, 4, 0},
	Boolean:        {classBool, "xsd:boolean", 0, 0, 0},
	Int:            {classInt, "xsd:int", 0, 9, 0},
	Long:           {classInt, "xsd:long", 0, 18, 0},
	Double:         {classDecimal, "xsd:double", 0, 18, 2},
	Currency:       {classDecimal, "xsd:double", 0, 18, 2},
	Percent:        {classDecimal, "xsd:double", 0, 5, 2},
	Date:           {classDate, "xsd:date", 0, 0, 0},
	DateTime:       {classDateTime, "xsd:dateTime", 0, 0, 0},
	Time:           {classTime, "xsd:time", 0, 0, 0},
	Base64:         {classBlob, "xsd:base64Binary", 0, 0, 0},
	Address:        {classCompound, "urn:address", 0, 0, 0},
	Location:       {classCompound, "urn:location", 0, 0, 0},
	AnyType:        {classAny, "xsd:anyType", 255, 0, 0},
	JunctionIDList: {classJSON, "urn:JunctionIdListNames", 0, 0, 0},
	JSON:           {classJSON, "tns:json", 0, 0, 0},
	ComplexValue:   {classJSON, "urn:RecordTypesSupported", 0, 0, 0},
}

func (t Type) traits() traits {
	if known, ok := typeTraits[t]; ok {
		return known
	}
	return traits{classText, "xsd:string", 255, 0, 0}
}

// column is a field with its place in a row. It never changes once made, so
// replies can be rendered outside the org's lock.
type column struct {
	Field
	class   class
	slot    int
	formula *calc.Formula // of a computed field
}

func newColumn(f Field, slot int) *column {
	f.Type = cmp.Or(f.Type, String)
	usual := f.Type.traits()
	f.Label = cmp.Or(f.Label, labelFor(f.Name))
	f.Length = cmp.Or(f.Length, usual.length)
	if f.Precision == 0 {
		f.Precision, f.Scale = usual.precision, cmp.Or(f.Scale, usual.scale)
	}
	return &column{Field: f, class: usual.class, slot: slot, formula: parseFormula(f)}
}

func labelFor(name string) string {
	return strings.ReplaceAll(strings.TrimSuffix(name, "__c"), "_", " ")
}

func isCustom(name string) bool { return strings.Contains(name, "__") }

func (c *column) longText() bool { return c.Type == TextArea && c.Length > 255 }

func (c *column) filterable() bool {
	return !c.NotFilterable && !c.longText() && c.class != classBlob && c.class != classJSON && c.class != classAny
}

func (c *column) sortable() bool {
	return !c.NotSortable && !c.longText() && c.class < classBlob && c.Type != MultiPicklist
}

func (c *column) indexed() bool {
	return c.Indexed || c.class == classID || c.Name == "Name" || c.Name == createdDate || c.Name == systemModstamp
}

// The keys of a compound value, in the order of the wire.
var compoundKeys = []string{
	"city", "country", "countryCode", "geocodeAccuracy", "latitude", "longitude",
	"postalCode", "state", "stateCode", "street",
}

func components(f Field) []Field {
	parts := []Field{
		{Name: "Street", Type: TextArea},
		{Name: "City", Length: 40},
		{Name: "State", Length: 80},
		{Name: "PostalCode", Length: 20},
		{Name: "Country", Length: 80},
		{Name: "Latitude", Type: Double, Precision: 18, Scale: 15},
		{Name: "Longitude", Type: Double, Precision: 18, Scale: 15},
		{Name: "GeocodeAccuracy", Type: Picklist, Length: 40},
	}
	if f.Type == Location {
		parts = parts[5:7]
	} else if f.Type != Address {
		return nil
	}
	for i := range parts {
		parts[i].Name, parts[i].Compound, parts[i].Hidden = componentName(f, parts[i].Name), f.Name, f.Hidden
	}
	return parts
}

func componentName(compound Field, part string) string {
	if base, custom := strings.CutSuffix(compound.Name, "__c"); custom {
		return base + "__" + part + "__s"
	}
	return strings.TrimSuffix(strings.TrimSuffix(compound.Name, "Address"), "Location") + part
}
