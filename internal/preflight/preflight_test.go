package preflight

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/simorg"
)

// settings is keys to lay over a config, spelled as users spell them.
type settings = map[string]any

func newOrg(t *testing.T) *simorg.Org {
	t.Helper()
	t.Parallel()
	org := simorg.New(t)
	for _, name := range []string{"Account", "Contact"} {
		org.Define(simorg.Object{Name: name, Fields: []simorg.Field{{Name: "Name"}}})
		org.InsertMany(name, 5, nil)
	}
	return org
}

// try returns what was logged, and the problems.
func try(t *testing.T, org *simorg.Org, extra settings) (string, error) {
	t.Helper()
	var mu sync.Mutex
	var logged strings.Builder
	log := logs.To(func(_ slog.Level, message string) {
		mu.Lock()
		defer mu.Unlock()
		logged.WriteString(message + "\n")
	})
	// A session alone needs no login, and so touches no stored token.
	session := settings{"access_token": org.NewAccessToken(), "instance_url": org.URL(), "retry_delay": "1ms", "client_id": nil, "client_secret": nil, "refresh_token": nil}
	cfg, err := config.Load(org.ConfigFile(t, session, extra), config.ForAirbyte, log)
	require.NoError(t, err)
	client := salesforce.New(cfg, auth.ForLocal(cfg, log), log)
	defer client.Close()
	err = Problems(t.Context(), client, cfg, log)
	return logged.String(), err
}

func where(object, condition string) settings {
	return settings{"objects": settings{object: settings{"where": condition}}}
}

func TestSoundSettingsCostOneRowOfEachFilteredObject(t *testing.T) {
	org := newOrg(t)
	_, err := try(t, org, where("account", "Name = null"))
	require.NoError(t, err)
	queries := org.Requests(simorg.KindQuery, simorg.KindQueryMore)
	require.Len(t, queries, 1)
	require.Equal(t, "Account", queries[0].Object)
	require.Equal(t, 1, queries[0].Rows)
}

func TestEveryProblemIsNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings settings
		says     []string
	}{
		"unknown included object":   {settings{"include_objects": []string{"Acount"}}, []string{`include_objects names "Acount"`}},
		"unknown configured object": {where("Led", "Name = null"), []string{`objects names "led"`}},
		"nothing offered":           {settings{"exclude_objects": []string{"*"}}, []string{"leave out all 2 objects"}},
		"mistyped filter":           {where("Contact", "Nmae = null"), []string{"Contact: ", "Nmae"}},
		"several at once": {
			settings{"include_objects": []string{"Acount"}, "objects": settings{"Account": settings{"cursor": "Stmap"}, "Contact": settings{"where": "Nmae = null"}}},
			[]string{"Acount", "Stmap", "Nmae"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := try(t, newOrg(t), c.settings)
			for _, phrase := range c.says {
				require.ErrorContains(t, err, phrase)
			}
			require.Equal(t, fault.Config, fault.KindOf(err))
		})
	}
}

func TestARefusedRequestIsAProblemUnlessARunWouldSplitIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault simorg.Fault
		says  string
	}{
		"list of objects": {simorg.Fault{Kind: simorg.KindGlobalDescribe, Status: 404}, "api_version"},
		"describe":        {simorg.Fault{Kind: simorg.KindDescribe, Status: 404}, "Account: cannot describe it"},
		"large query":     {simorg.Fault{Kind: simorg.KindQuery, Code: "OPERATION_TOO_LARGE"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			org := newOrg(t)
			c.fault.Times = simorg.Always
			trap := org.Inject(c.fault)
			_, err := try(t, org, where("Account", "Name = null"))
			require.Positive(t, trap.Fired())
			if c.says == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.says)
			}
		})
	}
}

func TestAQuotaPastTheGuardIsOnlyAWarning(t *testing.T) {
	org := newOrg(t)
	org.SetUsage(simorg.Usage{APIRequests: 4_500_000})
	logged, err := try(t, org, where("Account", "Name = null"))
	require.NoError(t, err)
	require.Contains(t, logged, "past max_api_usage_percent")
}
