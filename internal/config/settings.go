package config

// settings is a config as it is written. Its tags are the one description of
// each setting: the spec, the defaults and the reference page come from them.
// Each embedded struct is a group of Airbyte's form.
type settings struct {
	loginSettings
	objectSettings
	privacySettings
	rowSettings
	apiSettings
	syncSettings
}

type loginSettings struct {
	AuthType string `json:"auth_type" jsonschema:"title=Login flow,default=Client,enum=Client,enum=ClientCredentials,enum=JWT" jsonschema_extras:"always_show=true" jsonschema_description:"Client logs in with a refresh token, ClientCredentials as the app's Run As user, and JWT with a private key."`

	ClientID string `json:"client_id" jsonschema:"title=Client ID" jsonschema_extras:"always_show=true" jsonschema_description:"The consumer key of the external client app or connected app."`

	ClientSecret string `json:"client_secret" jsonschema:"title=Client secret" jsonschema_extras:"airbyte_secret=true,always_show=true" jsonschema_description:"The app's consumer secret. JWT needs none, nor does an app that waives it."`

	RefreshToken string `json:"refresh_token" jsonschema:"title=Refresh token" jsonschema_extras:"airbyte_secret=true,always_show=true" jsonschema_description:"For Client. The login command gets one. It is replaced when Salesforce rotates it."`

	DomainURL string `json:"domain_url" jsonschema:"title=Login host,example=https://acme.my.salesforce.com" jsonschema_extras:"always_show=true" jsonschema_description:"The org's My Domain, for every flow; ClientCredentials needs it. Any URL from the org's browser tab will do."`

	IsSandbox bool `json:"is_sandbox" jsonschema:"title=Sandbox,default=false" jsonschema_extras:"always_show=true" jsonschema_description:"Log in at test.salesforce.com when no other host is set."`

	Username string `json:"username" jsonschema:"title=Username" jsonschema_description:"For JWT: the Salesforce user to act as."`

	PrivateKey string `json:"private_key" jsonschema:"title=Private key" jsonschema_extras:"airbyte_secret=true,multiline=true" jsonschema_description:"For JWT: the unencrypted RSA key of the app's certificate, as PKCS#1 or PKCS#8 PEM text."`

	Audience string `json:"audience" jsonschema:"title=JWT audience,example=https://login.salesforce.com" jsonschema_description:"For JWT. When unset, it is https://login.salesforce.com, or https://test.salesforce.com for a sandbox."`

	SfdxAuthURL string `json:"sfdx_auth_url" jsonschema:"title=sfdx auth URL" jsonschema_extras:"airbyte_secret=true" jsonschema_description:"The force:// string that the sf command line prints. It stands for the client ID, secret, refresh token and host."`

	EnvironmentURL string `json:"environment_url" jsonschema:"title=Environment host,example=test.salesforce.com" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"The login host, when domain_url and environment_url_custom are unset."`

	EnvironmentURLCustom string `json:"environment_url_custom" jsonschema:"title=Custom environment host" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"The login host, when domain_url is unset."`

	OAuthCallback string `json:"oauth_callback" jsonschema:"title=OAuth callback,example=http://localhost:1717/OauthRedirect" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"For login: the app's callback URL. When unset, it is http://localhost:1717/OauthRedirect."`

	AccessToken string `json:"access_token" jsonschema:"title=Access token" jsonschema_extras:"airbyte_secret=true,airbyte_hidden=true" jsonschema_description:"A session that is reused until Salesforce refuses it. The local commands save fresh ones."`

	InstanceURL string `json:"instance_url" jsonschema:"title=Instance URL" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"The host that access_token belongs to."`

	SessionNote string `json:"session_note" jsonschema:"title=Session note" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"Saved with access_token, so that the session is dropped when the credentials are edited. Not for editing."`
}

type objectSettings struct {
	ObjectFilter string `json:"object_filter" jsonschema:"title=Objects to offer,default=replicateable,enum=replicateable,enum=auto,enum=comprehensive,enum=minimal" jsonschema_extras:"always_show=true" jsonschema_description:"replicateable offers what Salesforce marks so, and the lists of stages and statuses; auto also drops feed, share, history, tag and event objects; comprehensive offers business and custom objects; minimal offers all that can be queried."`

	IncludeObjects []string `json:"include_objects" jsonschema:"title=Also include" jsonschema_description:"Names or patterns, such as Account or *__c, in any letter case, that are added to what object_filter offers."`

	ExcludeObjects []string `json:"exclude_objects" jsonschema:"title=Exclude" jsonschema_description:"Names or patterns that are left out, even when include_objects matches them."`

	OnlyIncluded bool `json:"only_included" jsonschema:"title=Only the included objects,default=false" jsonschema_description:"Offer nothing but what include_objects matches."`

	StreamsCriteria []Criterion `json:"streams_criteria" jsonschema:"title=Name tests" jsonschema_description:"Offer only the objects whose name passes at least one of these tests."`

	Objects objectMap `json:"objects" jsonschema:"title=Settings by object name" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"Settings of single objects, keyed by the object's API name."`

	ObjectSettings []namedObject `json:"object_settings" jsonschema:"title=Settings of single objects" jsonschema_description:"The same as objects, as a list whose entries have a name, which Airbyte's form can edit."`

	SkipFormulaFields bool `json:"skip_formula_fields" jsonschema:"title=Skip formula fields,default=false" jsonschema_description:"Leave out the fields that Salesforce calculates."`

	CompoundFields string `json:"compound_fields" jsonschema:"title=Addresses and locations,default=object,enum=object,enum=flatten" jsonschema_description:"object gives the JSON value and its component fields; flatten gives the components only."`

	FieldNames string `json:"field_names" jsonschema:"title=Field names,default=lowercase,enum=lowercase,enum=api,enum=label" jsonschema_description:"lowercase API names; api for Salesforce's letter case, as Airbyte's own connector emits; or label for display names."`
}

// objectMap is keyed by the name of an object.
type objectMap map[string]Object

type namedObject struct {
	Name string `json:"name" jsonschema:"required,title=Object,example=Account" jsonschema_description:"The object's API name."`
	Object
}

type privacySettings struct {
	BlockFields []string `json:"block_fields" jsonschema:"title=Fields to block" jsonschema_description:"Rules, such as Contact.Email, *.SSN* or type:phone, in any letter case. These fields are never asked for, nor are the fields that show their values."`

	HashFields []string `json:"hash_fields" jsonschema:"title=Fields to hash" jsonschema_description:"Rules for fields whose values are replaced by their HMAC-SHA256 under hash_key, before anything is written. Other fields that show those values are blocked."`

	HashKey string `json:"hash_key" jsonschema:"title=Hash key" jsonschema_extras:"airbyte_secret=true" jsonschema_description:"A long random secret, which hash_fields needs. With another key, the hashed fields are read again."`

	AllowFields []string `json:"allow_fields" jsonschema:"title=Fields to allow" jsonschema_description:"Rules for the only fields that are read of each object that a rule names, beside its key, its cursor and IsDeleted."`
}

type rowSettings struct {
	StartDate date `json:"start_date" jsonschema:"title=Start date,example=2024-05-01,example=2024-05-01T12:00:00Z" jsonschema_extras:"always_show=true" jsonschema_description:"Read only rows changed at or after this time, which is UTC unless it has an offset. When unset, everything is read."`

	EndDate date `json:"end_date" jsonschema:"title=End date,example=2025-01-01" jsonschema_description:"Read only rows changed before this time."`

	LookbackWindow duration `json:"lookback_window" jsonschema:"title=Lookback window,default=PT10M,example=PT1H" jsonschema_description:"How far before the previous run the next one starts, to catch rows that were committed late. An ISO 8601 duration."`

	Scope string `json:"scope" jsonschema:"title=Scope,example=mine,example=team" jsonschema_description:"SOQL's USING SCOPE, on the objects that support that scope."`

	IncludeDeleted bool `json:"include_deleted" jsonschema:"title=Include deleted rows,default=true" jsonschema_description:"Also read the rows in the recycle bin."`

	EmitPurged bool `json:"emit_purged" jsonschema:"title=Send tombstones for purged rows,default=false" jsonschema_description:"For read: send a tombstone for a row that has left the recycle bin or never entered it. Other destinations than this project's overwrite the row's values with nulls."`

	FormulaRefreshInterval interval `json:"formula_refresh_interval" jsonschema:"title=Formula refresh interval,example=P1D,example=never" jsonschema_description:"How often formula fields are read again, since they change without moving the cursor. PT0S means every run. When unset, it is P1D for sync and never for read."`
}

type apiSettings struct {
	API string `json:"api" jsonschema:"title=API,default=auto,enum=auto,enum=rest,enum=bulk" jsonschema_description:"auto sends small reads by REST and large ones by Bulk 2.0. Objects that Bulk refuses go by REST in any case."`

	ForceUseBulkAPI bool `json:"force_use_bulk_api" jsonschema:"title=Force Bulk,default=false" jsonschema_description:"The same as setting api to bulk."`

	APIVersion version `json:"api_version" jsonschema:"title=API version,default=66.0" jsonschema_description:"50.0 or later. The version decides which objects and fields exist."`

	MaxAPIUsagePercent float64 `json:"max_api_usage_percent" jsonschema:"title=Stop at this share of the daily API quota,default=70,exclusiveMinimum=0,maximum=100" jsonschema_description:"Save progress and stop once the org's daily usage passes this percentage. 100 turns the guard off."`

	BulkPollInterval duration `json:"bulk_poll_interval" jsonschema:"title=Bulk poll interval,example=PT5S" jsonschema_description:"The pause between looks at a Bulk job. When unset, it adapts to the job."`

	BulkPageRows int `json:"bulk_page_rows" jsonschema:"title=Rows per Bulk page,minimum=1,example=50000" jsonschema_description:"The most rows in one download. When unset, the reader chooses, and makes several downloads of a large object at once."`

	StallTimeout duration `json:"stall_timeout" jsonschema:"title=Stall timeout,default=PT30S" jsonschema_description:"How long a reply may stay silent before it is fetched again."`

	RetryDelay duration `json:"retry_delay" jsonschema:"title=Retry delay,default=PT1S" jsonschema_description:"The pause before the second of five attempts. It doubles each time."`
}

// targetList is not split at commas, which a path or a URL may hold.
type targetList []string

type syncSettings struct {
	DeleteMode string `json:"delete_mode" jsonschema:"title=Delete mode,default=soft,enum=soft,enum=hard" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"soft marks a deleted row and keeps its values; hard removes it."`

	SweepInterval interval `json:"sweep_interval" jsonschema:"title=Sweep interval,default=P7D,example=never" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"How often all of an object's Ids are compared with the org, for deletes that no log shows and rows that became visible. never turns it off."`

	Publish targetList `json:"publish" jsonschema:"title=Targets to publish to" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"Targets, such as parquet:out or postgres://USER@HOST/DB, that are brought level with the file after every sync and every cycle of --follow."`

	FivetranViews bool `json:"fivetran_views" jsonschema:"title=Views with Fivetran's names,default=false" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"Keep views with Fivetran's table and column names in the schemas salesforce and salesforce_history, and sync the objects that its dbt package reads."`

	FilesPath folder `json:"files_path" jsonschema:"title=Folder for file contents,example=files" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"The folder that the contents of files, attachments and documents are downloaded to. When unset, none is downloaded."`

	MaxFileBytes byteCount `json:"max_file_bytes" jsonschema:"title=Largest file to download,default=2000000000,minimum=1" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"A file of more bytes is named and left out. A size such as 500MB works too."`

	PollInterval duration `json:"poll_interval" jsonschema:"title=Poll interval,default=PT5M" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"For --follow: the time between cycles."`

	FollowAPIPercent float64 `json:"follow_api_percent" jsonschema:"title=Share of the daily API quota for idle polling,default=20,exclusiveMinimum=0,maximum=100" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"For --follow: the percentage of the org's daily calls that polls which find nothing may use. Past it, quiet objects are polled less often."`

	Streaming bool `json:"streaming" jsonschema:"title=Streaming,default=false" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"For --follow: also subscribe to change events."`

	PubSubEndpoint endpoint `json:"pubsub_endpoint" jsonschema:"title=Pub/Sub endpoint,default=api.pubsub.salesforce.com:7443" jsonschema_extras:"airbyte_hidden=true" jsonschema_description:"The host and port of the Pub/Sub API. A loopback host is reached in plaintext unless it starts with https://."`
}
