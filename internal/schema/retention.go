package schema

import (
	"strings"
	"time"

	"source-salesforce/internal/reconcile"
)

const (
	day = 24 * time.Hour
	// fieldHistoryAge is 18 short months. The API may serve rows for up to 24.
	fieldHistoryAge = 18 * 30 * day
)

// maxAges holds the age from which Salesforce may remove an object's rows,
// where the rule for field history does not give it. Zero means never.
var maxAges = map[string]time.Duration{
	// Stage history, unlike field history, stays as long as its opportunity does.
	"OpportunityHistory": 0,

	"LoginHistory":        180 * day,
	"LoginGeo":            180 * day,
	"VerificationHistory": 180 * day,
	"SetupAuditTrail":     180 * day,
	"AsyncApexJob":        7 * day,
	"ApexLog":             day,
	"EventLogFile":        day,
}

// transientObjects holds those whose rows describe the present moment.
var transientObjects = set(`ApexTestQueueItem AuthSession BackgroundOperation CronJobDetail CronTrigger
	FlowInterview OauthToken PendingServiceRouting RecentlyViewed SessionPermSetActivation`)

// Retention says whether Salesforce removes the object's rows by itself.
func (o *Object) Retention() reconcile.Retention {
	maxAge, known := maxAges[o.Name]
	if !known && strings.HasSuffix(o.Name, "History") {
		maxAge = fieldHistoryAge
	}
	return reconcile.Retention{MaxAge: maxAge, Transient: transientObjects[o.Name]}
}

// SharesDeleteLog reports that the object's delete log lists the deletes of
// every field history object, which only a holder of the rows can sort out.
func (o *Object) SharesDeleteLog() bool {
	return strings.HasSuffix(o.Name, "History") && o.Name != "OpportunityHistory"
}
