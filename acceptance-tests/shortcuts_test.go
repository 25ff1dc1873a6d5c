package acceptance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

func TestAStepThatOnlySavesCallsFailsNoCommand(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	batched := func(r simorg.Request) bool { return r.Sub }
	for name, fault := range map[string]simorg.Fault{
		"counts":            {Kind: simorg.KindCount, Status: 500},
		"limits":            {Kind: simorg.KindLimits, Status: 500},
		"limits, unheard":   {Kind: simorg.KindLimits, Break: simorg.Drop},
		"composite":         {Kind: simorg.KindComposite, Status: 500},
		"composite, denied": {Kind: simorg.KindComposite, Status: 403, Code: "API_DISABLED_FOR_ORG"},
		"subrequests":       {Match: batched, Status: 500},
		"indexes":           {Object: "FieldDefinition", Status: 500},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fill("Account", 300)
			w.fill("Contact", 2)
			fault.Times = simorg.Always
			trap := w.Inject(fault)
			require.Len(t, w.discover(), 2)
			w.local("plan").exits(0).says("302")
			w.sync()
			w.requireMirrored("Account", "Contact")
			require.Positive(t, trap.Fired())
		})
	}
}

func TestAnOrgThatIsDownIsNotAskedForEveryDescribe(t *testing.T) {
	w := newWorld(t)
	for i := range 200 {
		w.fill(fmt.Sprintf("Thing%d__c", i), 0)
	}
	trap := w.Inject(simorg.Fault{Skip: 2, Status: 503, Times: simorg.Always})
	w.local("plan").exits(exitTransient)
	require.Less(t, trap.Fired(), 50)
}
