package acceptance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestFieldsThatFollowAParentOrTheDateAreRightWithinTheFormulaInterval(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	w.set(settings{"objects": settings{"Asset": settings{"derived_fields": []string{"mirror__c"}}}})
	derived := map[string]string{"Case": "ContactEmail", "CampaignMember": "Title", "Entitlement": "Status", "Asset": "Mirror__c"}
	ids := map[string]string{}
	for object, field := range derived {
		ids[object] = w.fill(object, 3, simorg.Field{Name: field})[0]
	}
	w.sync()
	for object, field := range derived {
		w.UpdateSilently(object, ids[object], simorg.Values{field: "changed"})
	}
	w.sync()
	for object := range derived {
		require.NotEmpty(t, w.mismatch(object), "no cursor shows the change of %s", object)
	}
	w.Advance(day)
	w.sync()
	w.requireMirrored("Case", "CampaignMember", "Entitlement", "Asset")
}

func TestViewDatesAloneCauseNoDailyRead(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t)
	ids := w.fill("Account", 50, simorg.Field{Name: "LastViewedDate", Type: simorg.DateTime}, simorg.Field{Name: "LastReferencedDate", Type: simorg.DateTime})
	w.sync()
	w.UpdateSilently("Account", ids[0], simorg.Values{"LastViewedDate": w.Now().Truncate(time.Second)})
	w.Advance(day)
	w.ResetLog()
	w.sync().says("LastViewedDate", "derived_fields")
	assert.Zero(t, w.served())
	w.runVerify(0, "--deep")

	w.set(settings{"objects": settings{"Account": settings{"derived_fields": []string{"LastViewedDate"}}}})
	w.sync()
	w.requireMirrored("Account")
}
