// Package config reads, checks and saves the connectors' settings.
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

	IncludeDeleted bool
	EmitPurged     bool
	HardDelete     bool
	SweepInterval  time.Duration
	// FormulaRefreshInterval has the default of the command that loaded it.
	FormulaRefreshInterval time.Duration

	PollInterval time.Duration
	Streaming    bool
	// PubSubEndpoint is a host and port.
	PubSubEndpoint string
	// PubSubPlaintext is only ever set for a loopback endpoint.
	PubSubPlaintext bool
}

// Object holds the settings of one object.
type Object struct {
	// Where is a SOQL condition that cannot escape a pair of parentheses.
	Where         string   `json:"where,omitempty"`
	ExcludeFields []string `json:"exclude_fields,omitempty"`
	// QueryBlobs asks Salesforce for base64 fields, at one row per call,
	// instead of building their paths from the Id.
	QueryBlobs bool   `json:"query_blobs,omitempty"`
	Cursor     string `json:"cursor,omitempty"`
	History    bool   `json:"history,omitempty"`
}

// Criterion is one entry of streams_criteria.
type Criterion struct {
	Criteria string `json:"criteria"`
	Value    string `json:"value"`
}

// Credentials is what a login needs.
type Credentials struct{}
