package config

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

const login = `"client_id":"app","client_secret":"hidden-secret","refresh_token":"hidden-token"`

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// load returns the config of these members, and what was logged.
func load(t *testing.T, use Use, members ...string) (*Source, string, error) {
	t.Helper()
	var logged strings.Builder
	source, err := Load(writeConfig(t, "{"+strings.Join(members, ",")+"}"), use, logs.To(func(_ slog.Level, message string) {
		logged.WriteString(message + "\n")
	}))
	return source, logged.String(), err
}

// clean returns a config that loads without a word, less its file.
func clean(t *testing.T, members ...string) *Source {
	t.Helper()
	source, logged, err := load(t, ForAirbyte, members...)
	require.NoError(t, err)
	assert.Empty(t, logged)
	source.File = File{}
	return source
}

func TestDefaults(t *testing.T) {
	assert.Equal(t, &Source{
		Credentials: Credentials{
			Flow: FlowRefreshToken, LoginURL: productionURL, Callback: defaultCallback,
			ClientID: "app", ClientSecret: "hidden-secret", RefreshToken: "hidden-token",
		},
		APIVersion: "66.0", API: APIAuto, StallTimeout: 30 * time.Second, RetryDelay: time.Second, MaxAPIUsagePercent: 70,
		Lookback: 10 * time.Minute, ObjectFilter: FilterReplicateable, Objects: map[string]Object{}, FieldNames: NamesLowercase,
		IncludeDeleted: true, SweepInterval: 7 * 24 * time.Hour, FormulaRefreshInterval: Never,
		MaxFileBytes: 2e9, PollInterval: 5 * time.Minute, FollowAPIPercent: 20, PubSubEndpoint: "api.pubsub.salesforce.com:7443",
	}, clean(t, login))

	local, _, err := load(t, ForLocal, login)
	require.NoError(t, err)
	assert.Equal(t, 24*time.Hour, local.FormulaRefreshInterval)
}

func TestTargetsAreKeptWholeAndOnlyForLocalCommands(t *testing.T) {
	for value, want := range map[string][]string{
		`["csv:a,b", "parquet:c"]`: {"csv:a,b", "parquet:c"},
		`"csv:a,b"`:                {"csv:a,b"},
		`""`:                       nil,
	} {
		source, logged, err := load(t, ForLocal, login, `"publish":`+value)
		require.NoError(t, err)
		assert.Equal(t, want, source.Publish)
		assert.Empty(t, logged)
		assert.Empty(t, clean(t, login, `"publish":`+value).Publish)
	}
	const broken = `"publish":[{"url":"postgres://me:hidden-password@localhost/crm"}]`
	_, _, err := load(t, ForLocal, login, broken)
	require.ErrorContains(t, err, "publish is not a list of targets")
	assert.NotContains(t, err.Error(), "hidden-password")
	clean(t, login, broken)
}

const everySetting = `"api":"rest","api_version":"60.0","bulk_poll_interval":"PT2S","bulk_page_rows":500,"stall_timeout":"PT3S",
	"retry_delay":"PT0.01S","max_api_usage_percent":99.5,"start_date":"2020-01-02","end_date":"2021-01-02T03:04:05Z",
	"lookback_window":"PT0S","object_filter":"minimal","include_objects":["A*"],"exclude_objects":["*Feed"],"only_included":true,
	"streams_criteria":[{"criteria":"ends not with","value":"Share"}],"scope":"mine","skip_formula_fields":true,
	"objects":{"Account":{"where":"Type = 'A'","exclude_fields":["Fax"],"cursor":"CreatedDate","history":true},"Case":{"derived_fields":["Age__c"]}},
	"object_settings":[{"name":"Attachment","query_blobs":true}],"compound_fields":"flatten","field_names":"label",
	"include_deleted":false,"emit_purged":true,"delete_mode":"hard","sweep_interval":"never","formula_refresh_interval":"PT0S",
	"poll_interval":"PT1M","follow_api_percent":5,"streaming":true,"pubsub_endpoint":"127.0.0.1:9"`

func TestEverySettingTakesEffect(t *testing.T) {
	source := clean(t, login, everySetting)
	source.Credentials = Credentials{}
	assert.Equal(t, &Source{
		API: APIRest, APIVersion: "60.0", BulkPollInterval: 2 * time.Second, BulkPageRows: 500, StallTimeout: 3 * time.Second,
		RetryDelay: 10 * time.Millisecond, MaxAPIUsagePercent: 99.5,
		StartDate: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC), EndDate: time.Date(2021, 1, 2, 3, 4, 5, 0, time.UTC),
		ObjectFilter: FilterMinimal, IncludeObjects: []string{"A*"}, ExcludeObjects: []string{"*Feed"}, OnlyIncluded: true,
		StreamsCriteria: []Criterion{{"ends not with", "Share"}}, Scope: "mine", SkipFormulaFields: true, ScanAllFormulas: true,
		Objects: map[string]Object{
			"account":    {Where: "Type = 'A'", ExcludeFields: []string{"Fax"}, Cursor: "CreatedDate", History: true},
			"attachment": {QueryBlobs: true},
			"case":       {DerivedFields: []string{"Age__c"}},
		},
		FlattenCompounds: true, FieldNames: NamesLabel, EmitPurged: true, HardDelete: true, SweepInterval: Never,
		MaxFileBytes: 2e9, PollInterval: time.Minute, FollowAPIPercent: 5, Streaming: true, PubSubEndpoint: "127.0.0.1:9", PubSubPlaintext: true,
	}, source)
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	for canonical, spellings := range map[string][]string{
		`"api":"auto"`:                                             {`"api":""`, `"api":null`, `"api":"  "`, `"objects":{"Account":null}`, `"objects":{"Account":{"history":false}}`, `"include_objects":[]`, `"streams_criteria":[]`},
		`"api":"bulk"`:                                             {`"api":" BULK "`, `"API":"Bulk"`, `"force_use_bulk_api":true`, `"force_use_bulk_api":"True","api":"auto"`, `"api":"bulk","api":"bulk"`},
		`"api_version":"62.0"`:                                     {`"api_version":"v62.0"`, `"api_version":62`, `"api_version":62.0`, `"api_version":"V62"`},
		`"max_api_usage_percent":80`:                               {`"max_api_usage_percent":"80"`, `"max_api_usage_percent":"80 %"`, `"max_api_usage_percent":80.0`},
		`"bulk_page_rows":1000`:                                    {`"bulk_page_rows":"1000"`, `"bulk_page_rows":1e3`},
		`"include_deleted":false`:                                  {`"include_deleted":"FALSE"`, `"include_deleted":"no"`, `"include_deleted":0`},
		`"lookback_window":"PT1H30M"`:                              {`"lookback_window":"pt90m"`, `"lookback_window":"1h30m"`, `"lookback_window":"PT1.5H"`},
		`"sweep_interval":"never"`:                                 {`"sweep_interval":"Never"`},
		`"include_objects":["A","B*"]`:                             {`"include_objects":"A, B*"`, `"include_objects":[" A ","","B*"]`},
		`"objects":{"A":{"where":"X=1"}}`:                          {`"objects":{" a ":{"WHERE":" where X=1 "}}`, `"object_settings":[{"name":"A","where":"X=1"}]`},
		`"streams_criteria":[{"criteria":"contains","value":"a"}]`: {`"streams_criteria":[{"value":"a"}]`, `"streams_criteria":[{"criteria":"Contains","value":"a"}]`},
		`"start_date":"2024-05-21"`: {
			`"start_date":"2024-5-21"`, `"start_date":"2024/05/21"`, `"start_date":20240521`, `"start_date":"21.05.2024"`, `"start_date":"5/21/2024"`,
			`"start_date":"21/05/2024"`, `"start_date":"May 21, 2024"`, `"start_date":"21 may 2024"`, `"start_date":"2024-05-21 00:00"`,
			`"start_date":"2024-05-21t00:00:00z"`, `"start_date":"2024-05-21T00:00:00.999+0000"`, `"start_date":"2024-05-21T02:00:00+02:00"`,
			`"start_date":"2024-05-21 00:00:00 UTC"`,
		},
	} {
		want := clean(t, login, canonical)
		for _, spelling := range spellings {
			assert.Equal(t, want, clean(t, login, spelling), spelling)
		}
	}
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	source, err := Load(writeConfig(t, "\ufeff{\r\n"+login+"\r\n}\r\n"), ForAirbyte, logs.Logger{})
	require.NoError(t, err)
	assert.Equal(t, "hidden-token", source.Credentials.RefreshToken)
}

func TestBadValuesNameFileKeyAndFix(t *testing.T) {
	for members, key := range map[string]string{
		`"api":"soap"`: "api", `"api":["rest"]`: "api", `"api":"rest","API":"bulk"`: "api",
		`"api":"rest","force_use_bulk_api":true`: "force_use_bulk_api",
		`"api_version":"49.0"`:                   "api_version", `"api_version":"66.5"`: "api_version", `"api_version":"66.0/../x"`: "api_version",
		`"bulk_page_rows":0`: "bulk_page_rows", `"bulk_page_rows":1.5`: "bulk_page_rows", `"bulk_page_rows":1e99`: "bulk_page_rows",
		`"max_api_usage_percent":101`: "max_api_usage_percent", `"max_api_usage_percent":"NaN"`: "max_api_usage_percent",
		`"lookback_window":600`: "lookback_window", `"lookback_window":"-PT1M"`: "lookback_window", `"lookback_window":"PT"`: "lookback_window",
		`"lookback_window":"P600Y"`: "lookback_window", `"lookback_window":"never"`: "lookback_window",
		`"poll_interval":"PT0S"`: "poll_interval", `"sweep_interval":"weekly"`: "sweep_interval", `"streaming":"maybe"`: "streaming",
		`"start_date":"01/02/2024"`: "start_date", `"start_date":"2024-02-30"`: "start_date", `"start_date":"1066-10-14"`: "start_date",
		`"start_date":"2024-01-02","end_date":"2024-01-02"`: "end_date",
		`"include_objects":["A["]`:                          "include_objects", `"exclude_objects":["x*[a"]`: "exclude_objects", `"exclude_objects":[1]`: "exclude_objects",
		`"only_included":true`: "only_included", `"scope":"mine WHERE x"`: "scope", `"scope":true`: "scope",
		`"streams_criteria":[{"criteria":"like","value":"a"}]`: "streams_criteria[0].criteria",
		`"streams_criteria":[{"criteria":"exacts"}]`:           "streams_criteria[0].value", `"streams_criteria":{}`: "streams_criteria",
		`"objects":["Account"]`: "objects", `"objects":{"A b":{}}`: "objects", `"objects":{"A":true}`: "objects.A",
		`"objects":{"A":{"history":true},"a":{"cursor":"X"}}`: "objects.a",
		`"objects":{"A":{"where":"x=1) OR (y=2"}}`:            "objects.A.where", `"objects":{"A":{"cursor":"a,b"}}`: "objects.A.cursor",
		`"objects":{"A":{"exclude_fields":["a.b"]}}`: "objects.A.exclude_fields", `"object_settings":[{"where":"x=1"}]`: "object_settings[0].name",
		`"pubsub_endpoint":"http://example.com:7443"`: "pubsub_endpoint", `"auth_type":"password"`: "auth_type",
		`"domain_url":"http://acme.my.salesforce.com"`: "domain_url", `"domain_url":"https://u:hidden-password@example.com"`: "domain_url",
		`"instance_url":"http://example.com"`: "instance_url", `"sfdx_auth_url":"force://hidden"`: "sfdx_auth_url",
		`"access_token":{"a":"hidden"}`: "access_token", `"auth_type":"ClientCredentials"`: "domain_url",
		`"auth_type":"JWT","username":"u","private_key":"hidden"`: "private_key",
	} {
		_, _, err := load(t, ForAirbyte, login, members)
		var problem *fault.Error
		require.ErrorAs(t, err, &problem, members)
		assert.Equal(t, problem.Error(), err.Error(), "one problem only")
		assert.Equal(t, fault.Config, problem.Kind)
		assert.Contains(t, err.Error(), "config.json: "+key+" ", members)
		assert.NotEmpty(t, problem.Remedy, members)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestAllProblemsAtOnce(t *testing.T) {
	_, _, err := load(t, ForAirbyte, `"api":"soap","start_date":"soon"`)
	for _, key := range []string{"client_id", "refresh_token", "api", "start_date"} {
		require.ErrorContains(t, err, ": "+key+" ")
	}
}

func TestFilesThatAreNoConfig(t *testing.T) {
	for text, want := range map[string]string{"": "is empty", "[]": "not a JSON object", "null": "not a JSON object", `{"a":1,}`: "line 1", "{} {}": "more than one JSON value"} {
		_, err := Load(writeConfig(t, text), ForLocal, logs.Logger{})
		require.ErrorContains(t, err, want)
		assert.Equal(t, fault.Config, fault.KindOf(err))
	}
	_, err := Load(filepath.Join(t.TempDir(), "new.json"), ForLogin, logs.Logger{})
	assert.ErrorContains(t, err, `new.json does not exist. Create it`)
}

func TestUnknownKeysAreKeptAndWarnedOf(t *testing.T) {
	source, logged, err := load(t, ForAirbyte, login, `"strat_date":"x","objects":{"A":{"wher":"x"}},"_note":1.10`)
	require.NoError(t, err)
	assert.Regexp(t, `"strat_date" is not a setting.*"start_date"`, logged)
	assert.Regexp(t, `"objects.A.wher" is not a setting.*"where"`, logged)
	assert.NotContains(t, logged, "_note")
	assert.Contains(t, string(source.File.JSON()), `"strat_date":"x","objects":{"A":{"wher":"x"}},"_note":1.10`)
}

func FuzzLoad(f *testing.F) {
	f.Add("{" + login + "," + everySetting + "}")
	f.Add(`{"sfdx_auth_url":"force://a::b@c.d","objects":{"A":{"where":"'"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		source, err := Load(writeConfig(t, text), ForAirbyte, logs.Logger{})
		if err != nil {
			assert.Equal(t, fault.Config, fault.KindOf(err))
			return
		}
		assert.True(t, json.Valid(source.File.JSON()))
	})
}
