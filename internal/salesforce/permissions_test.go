package salesforce

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/simorg"
)

func askPermissions(t *testing.T, org *simorg.Org) (Permissions, error) {
	t.Helper()
	cfg := &config.Source{APIVersion: "66.0", StallTimeout: time.Minute, RetryDelay: time.Millisecond, MaxAPIUsagePercent: 70}
	cfg.Credentials = config.Credentials{LoginURL: org.URL(), InstanceURL: org.URL(), AccessToken: org.NewAccessToken()}
	client := New(cfg, auth.ForLocal(cfg, logs.Logger{}), logs.Logger{})
	defer client.Close()
	return client.Permissions(t.Context())
}

func TestPermissionsAreGrantedLackingOrUnknownInOneCall(t *testing.T) {
	org := simorg.New(t, func(s *simorg.Settings) {
		s.NoQueryAllFiles = true
		s.AbsentPermissions = []string{simorg.ViewAllUsers}
	})
	permissions, err := askPermissions(t, org)
	require.NoError(t, err)
	require.Equal(t, Permissions{ViewAllData: true, QueryAllFiles: false, ViewSetup: true, CustomizeApplication: true}, permissions)
	require.True(t, permissions.Lacks(QueryAllFiles))
	require.False(t, permissions.Has(ViewAllUsers) || permissions.Lacks(ViewAllUsers))
	require.Equal(t, 1, org.APICalls())
}

func TestPermissionsThatTheOrgDoesNotTellAreUnknown(t *testing.T) {
	for name, refusal := range map[string]simorg.Fault{
		"no such object": {Kind: simorg.KindQuery, Code: "INVALID_TYPE"},
		"an outage":      {Kind: simorg.KindQuery, Status: 503},
		"no row":         {Kind: simorg.KindQuery, Rewrite: func([]byte) []byte { return []byte(`{"records":[]}`) }},
		"a null":         {Kind: simorg.KindQuery, Rewrite: func([]byte) []byte { return []byte(`{"records":[{"PermissionsViewSetup":null}]}`) }},
	} {
		t.Run(name, func(t *testing.T) {
			org := simorg.New(t)
			refusal.Times = simorg.Always
			trap := org.Inject(refusal)
			permissions, err := askPermissions(t, org)
			require.NoError(t, err)
			require.Empty(t, permissions)
			require.Positive(t, trap.Fired())
		})
	}
}

func TestPermissionsAreAskedOneByOneWithoutCompositeCalls(t *testing.T) {
	org := simorg.New(t, simorg.OrdinaryUser)
	trap := org.Inject(simorg.Fault{Kind: simorg.KindComposite, Status: 403, Code: "API_DISABLED_FOR_ORG", Times: simorg.Always})
	permissions, err := askPermissions(t, org)
	require.NoError(t, err)
	require.True(t, permissions.Lacks(ViewAllData))
	require.Positive(t, trap.Fired())
}

func TestPermissionsFailWithTheWholeOrg(t *testing.T) {
	org := simorg.New(t)
	org.SetUsage(simorg.Usage{APIRequests: 5_000_000})
	_, err := askPermissions(t, org)
	require.ErrorIs(t, err, ErrQuota)
}
