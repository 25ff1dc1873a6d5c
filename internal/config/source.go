// Package config reads, checks and saves the settings of both connectors.
//
// A config is loaded in three steps:
//  1. The file becomes a document: its JSON members, in order and as spelled.
//  2. A decoder fills a settings struct from the document. The struct's tags
//     give each setting's key, default and choices, and also generate the
//     connector's spec.
//  3. Settings that depend on each other are checked, and the result is a
//     Source or a Destination.
//
// Invariants:
//   - All problems of a file are reported at once, each with its key and a remedy.
//   - No message quotes a secret, or a URL that may hold one.
//   - A host is reached by HTTPS unless it is on loopback.
//   - A name or a row filter that passes cannot change the SOQL around it.
//   - Saving a token keeps every other member of the file, known or not.
package config

import (
	"math"
	"time"
)

// Never is the interval that turns a periodic task off.
const Never = time.Duration(math.MaxInt64)

// The values of the api setting.
const (
	APIAuto = "auto"
	APIRest = "rest"
	APIBulk = "bulk"
)

// The values of the object_filter setting.
const (
	FilterReplicateable = "replicateable"
	FilterAuto          = "auto"
	FilterComprehensive = "comprehensive"
	FilterMinimal       = "minimal"
)

// The values of the field_names setting.
const (
	NamesLowercase = "lowercase"
	NamesAPI       = "api"
	NamesLabel     = "label"
)

// Source is a checked source config, with every default filled in.
type Source struct {
	Credentials Credentials
	// File is where the config came from, and where fresh tokens go.
	File File

	// APIVersion is spelled like 66.0.
	APIVersion string
	API        string
	// BulkPollInterval and BulkPageRows are zero to let the reader choose.
	BulkPollInterval time.Duration
	BulkPageRows     int
	// StallTimeout is how long a reply's body may stay silent.
	StallTimeout time.Duration
	// RetryDelay is the first pause before another attempt; it doubles.
	RetryDelay         time.Duration
	MaxAPIUsagePercent float64

	// StartDate and EndDate are whole seconds in UTC, or zero when unset.
	StartDate, EndDate time.Time
	Lookback           time.Duration

	ObjectFilter                   string
	IncludeObjects, ExcludeObjects []string
	OnlyIncluded                   bool
	StreamsCriteria                []Criterion
	// Objects is keyed by the object's name in lower case.
	Objects map[string]Object
	// Scope is spelled as SOQL spells it, or empty.
	Scope string

	SkipFormulaFields bool
	FlattenCompounds  bool
	FieldNames        string
	Privacy           Privacy

	IncludeDeleted bool
	EmitPurged     bool
	HardDelete     bool
	SweepInterval  time.Duration
	// FormulaRefreshInterval has the default of the command that loaded it.
	FormulaRefreshInterval time.Duration
	// ScanAllFormulas is set when the user has chosen that interval, which then holds for proved formulas too.
	ScanAllFormulas bool

	// Publish holds the targets as they were written, which may be with a password. It is empty ForAirbyte.
	Publish []string

	FivetranViews bool

	// FilesPath may be relative. It is empty ForAirbyte, and when no file is to be downloaded.
	FilesPath    string
	MaxFileBytes int64

	PollInterval time.Duration
	// FollowAPIPercent is the share of the org's daily calls that idle polling may use.
	FollowAPIPercent float64
	Streaming        bool
	// PubSubEndpoint is a host and port.
	PubSubEndpoint string
	// PubSubPlaintext is only ever set for a loopback endpoint.
	PubSubPlaintext bool
}

// Object holds the settings of one object.
type Object struct {
	// Where is a SOQL condition that cannot escape a pair of parentheses.
	Where string `json:"where,omitempty" jsonschema:"title=Row filter,example=Type = 'Customer'" jsonschema_description:"A SOQL condition that rows must meet, without the word WHERE."`

	ExcludeFields []string `json:"exclude_fields,omitempty" jsonschema:"title=Fields to leave out" jsonschema_description:"API names of fields that are not read."`

	QueryBlobs bool `json:"query_blobs,omitempty" jsonschema:"title=Query base64 fields,default=false" jsonschema_description:"Ask Salesforce for base64 fields, at one row per call, instead of building their paths from the Id."`

	Cursor string `json:"cursor,omitempty" jsonschema:"title=Cursor field,example=LastModifiedDate" jsonschema_description:"The date field that finds changed rows, in place of the automatic choice."`

	DerivedFields []string `json:"derived_fields,omitempty" jsonschema:"title=Fields that change unseen" jsonschema_description:"API names of more fields that change without moving the cursor. They are read again with the formulas."`

	History bool `json:"history,omitempty" jsonschema:"title=Keep history,default=false" jsonschema_description:"For sync: keep every version of a row in the history schema."`
}

// Criterion is one entry of streams_criteria.
type Criterion struct {
	Criteria string `json:"criteria" jsonschema:"required,title=Test,default=contains,enum=starts with,enum=ends with,enum=contains,enum=exacts,enum=starts not with,enum=ends not with,enum=not contains,enum=not exacts" jsonschema_description:"How the object's name is compared, in any letter case."`

	Value string `json:"value" jsonschema:"required,title=Text" jsonschema_description:"What the name is compared with."`
}
