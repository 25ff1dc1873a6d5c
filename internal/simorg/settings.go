package simorg

import "time"

// Settings shape the org's behaviour. Zero means "no limit" or "off" unless a
// default is named. Pass changes to [New] or [Start], or later to [Org.Configure].
type Settings struct {
	Port  int    // on 127.0.0.1, read at the start only; zero picks a free one
	OrgID string // DefaultOrgID; use OtherOrgID for a second org

	Latency   time.Duration // before every reply
	Bandwidth int           // bytes a second on each connection
	NoGzip    bool          // ignore Accept-Encoding

	RotateRefreshTokens bool          // each refresh kills the token sent; reuse revokes the grant
	SessionTimeout      time.Duration // idle life of an access token, on the org's clock
	SecretOptional      bool          // the refresh and code flows may omit client_secret
	RefuseClientCreds   string        // an invalid_grant description, such as "no client credentials user enabled"
	DenyAuthorization   bool          // the user refuses on the authorize page
	Sandbox             bool          // the JWT audience is the sandbox one; Organization.IsSandbox
	TimeZone            string        // the user's, such as Asia/Tokyo; default GMT
	InstanceURL         string        // the token reply's instance_url; default URL()

	DailyAPIRequests      int  // default 5,000,000
	DailyBulkJobs         int  // default 10,000
	DailyBulkMB           int  // default 976,562
	RefuseLimits          bool // /limits gives 403
	RefuseFieldDefinition bool // FieldDefinition gives INVALID_TYPE
	APIDisabled           bool // every API call gives 403 API_DISABLED_FOR_ORG

	LongRequestTime    time.Duration // how long a query, a composite call or a download runs; it then counts as long
	MaxLongRequests    int           // with so many under way, every new request gives 403 ConcurrentRequests
	OthersLongRequests int           // those that other integrations have under way

	NoViewAllData   bool // FeedItem and FeedComment refuse a plain query; TopicAssignment, EntitySubscription and feeds demand a LIMIT
	NoQueryAllFiles bool // ContentDocument and ContentVersion show only rows whose OwnerId, if they have that field, is [UserID]
	Japanese        bool // an "Implementation restriction" is worded in Japanese

	PageSizes       []int // rows in successive REST pages, repeating; default 2,000 or batchSize
	RotatePageSizes bool  // each query starts one further along PageSizes
	MaxFields       int   // a wider REST query gives QUERY_TOO_COMPLICATED
	TimeoutRows     int   // a REST query of more rows gives QUERY_TIMEOUT
	TooLargeRows    int   // a REST query of more rows gives OPERATION_TOO_LARGE
	CountsTimeOut   bool  // the two limits above hold for COUNT(), MIN and MAX too

	NoBulk          bool          // creating a job gives FEATURE_NOT_ENABLED
	JobDuration     time.Duration // real time until a job ends
	JobPolls        int           // polls that a job answers with InProgress
	BulkPageRows    int           // caps a results page, whatever maxRecords asks
	BulkChunkRows   int           // rows in a chunk of resultPages; default about 1 GB
	BulkMaxFields   int           // a wider job gives QUERY_TOO_COMPLICATED
	BulkTimeoutRows int           // a job of more rows fails with QUERY_TIMEOUT
	BulkOffsetZone  bool          // Bulk datetimes end in +0000 and not Z
	ResultPages     PagesShape    // default PagesLive

	DeletedIDLimit      int           // getDeleted gives EXCEEDED_ID_LIMIT above it; default 600,000
	DeletedLag          time.Duration // how far latestDateCovered stays behind the clock
	DeletedWholeMinutes bool          // getDeleted lists only the minutes that have ended
	RefuseTrimmedLog    bool          // a start before earliestDateAvailable gives INVALID_REPLICATION_DATE
	DeleteKeepsStamp    bool          // a delete or undelete leaves SystemModstamp alone

	LacksPermissions  []string // UserPermissionAccess also denies these, such as ViewAllUsers
	AbsentPermissions []string // UserPermissionAccess has no field for these
	RefusePermissions bool     // UserPermissionAccess gives INVALID_TYPE

	Edition               string // Organization.OrganizationType; default Enterprise Edition
	DefinitionsOmitHidden bool   // FieldDefinition leaves out the fields that are hidden from the user

	CacheBytes int64 // rendered pages kept for workload objects; default 10 GiB
}

// PagesShape is the form of a Bulk job's resultPages reply.
type PagesShape int

// The forms of resultPages.
const (
	PagesLive       PagesShape = iota // resultChunks, with links that lack the version prefix
	PagesDocumented                   // resultPages, with full paths
	PagesAbsent                       // 404
)

// The identities and credentials that the org knows.
const (
	DefaultOrgID = "00D8Z000001simoUAA"
	OtherOrgID   = "00D8Z000002simoUAA"
	UserID       = "0058Z000001userQAA"
	Username     = "integration@example.com"
	ClientID     = "3MVG9.simulated_client_id"
	ClientSecret = "SIMULATED0CLIENT0SECRET"
)

const (
	day           = 24 * time.Hour
	binLife       = 15 * day
	cursorLife    = 2 * day
	jobLife       = 7 * day
	newestVersion = 68
)

func defaultSettings() Settings {
	return Settings{
		TimeZone:         "GMT",
		OrgID:            DefaultOrgID,
		DailyAPIRequests: 5_000_000,
		DailyBulkJobs:    10_000,
		DailyBulkMB:      976_562,
		DeletedIDLimit:   600_000,
		CacheBytes:       10 << 30,
	}
}

// Configure changes settings while the org serves. The function must not call the org.
func (o *Org) Configure(change func(*Settings)) {
	defer o.lock()()
	change(&o.settings)
}

func (o *Org) currentSettings() Settings {
	defer o.lock()()
	return o.settings
}

func exceeds(n, limit int) bool { return limit > 0 && n > limit }
