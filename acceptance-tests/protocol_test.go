package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/shareddata"
	"source-salesforce/internal/simorg"
)

func TestTheProtocolSchemaRefusesABadLine(t *testing.T) {
	shareddata.Path(t, "airbyte")
	require.Error(t, protocolSchema(t).Validate(untyped(t, `{"type":"RECORD","record":{"stream":"Account"}}`)))
}

// walk visits every object within a JSON value.
func walk(value any, visit func(map[string]any)) {
	switch v := value.(type) {
	case map[string]any:
		visit(v)
		for _, member := range v {
			walk(member, visit)
		}
	case []any:
		for _, item := range v {
			walk(item, visit)
		}
	}
}

func requirePlainSchema(t *testing.T, schema json.RawMessage, banned string) {
	t.Helper()
	walk(untyped(t, string(schema)), func(node map[string]any) {
		for keyword := range strings.FieldsSeq(banned) {
			require.NotContains(t, node, keyword)
		}
		require.NotEqual(t, false, node["additionalProperties"])
	})
}

func TestSpecsMakeAGoodForm(t *testing.T) {
	w := newWorld(t)
	for file, c := range map[string]struct {
		command []string
		config  string
	}{
		"../spec.json":             {[]string{"source", "spec"}, string(w.Config())},
		"../destination/spec.json": {[]string{"destination", "spec"}, `{"destination_path":"/local/crm.duckdb"}`},
	} {
		spec := w.run(c.command...).transcribe(0).only("SPEC").Spec
		committed, err := os.ReadFile(file)
		require.NoError(t, err)
		require.JSONEq(t, string(committed), string(spec))
		form := decode[struct{ ConnectionSpecification json.RawMessage }](t, string(spec)).ConnectionSpecification
		require.NoError(t, compileSchema(t, untyped(t, string(form)), "").Validate(untyped(t, c.config)))
		requirePlainSchema(t, form, "$ref not anyOf allOf oneOf patternProperties prefixItems if then else dependentSchemas dependentRequired")

		places := map[string]bool{}
		for name, property := range decode[struct {
			Properties map[string]struct {
				Title, Group string
				Order        *int
				Enum         []string
				Secret       bool `json:"airbyte_secret"`
			}
		}](t, string(form)).Properties {
			require.NotEmpty(t, property.Title, name)
			require.NotNil(t, property.Order, name)
			place := fmt.Sprint(property.Group, *property.Order)
			require.False(t, places[place], name)
			places[place] = true
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(property.Enum))), len(property.Enum), name)
			if slices.Contains(strings.Fields("client_secret refresh_token access_token private_key sfdx_auth_url"), name) {
				require.True(t, property.Secret, name)
			}
		}
	}
}

func TestACheckDuringAnOutageGivesNoStatus(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]simorg.Fault{
		"the login is down":    {Kind: simorg.KindToken, Status: 503},
		"the API is down":      {Match: func(r simorg.Request) bool { return r.Kind != simorg.KindToken }, Status: 503},
		"the network drops":    {Kind: simorg.KindGlobalDescribe, Break: simorg.Drop},
		"the quota is spent":   {Kind: simorg.KindLimits, Status: 403, Code: "REQUEST_LIMIT_EXCEEDED", Message: "TotalRequests Limit exceeded."},
		"a describe fails":     {Kind: simorg.KindDescribe, Status: 500},
		"a filter's try fails": {Kind: simorg.KindQuery, Status: 502},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fill("Account", 1)
			w.set(settings{"objects": settings{"Account": settings{"where": "Name != null"}}})
			outage.Times = simorg.Always
			trap := w.Inject(outage)
			checked := w.run("check", "--config", w.config).transcribe(exitTransient)
			require.Positive(t, trap.Fired())
			require.NotContains(t, checked.output(), "CONNECTION_STATUS")
			require.EqualValues(t, "transient_error", checked.only("TRACE").Trace.Error.FailureType)
		})
	}
}

func TestCheckReportsEveryProblemAtOnce(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.fill("Contact", 1)
	check := func() *airbyte.ConnectionStatus {
		return w.run("check", "--config", w.config).transcribe(0).only("CONNECTION_STATUS").ConnectionStatus
	}
	require.Equal(t, "SUCCEEDED", check().Status)
	for _, c := range []struct {
		given settings
		named []string
	}{
		{settings{"api": "soap", "start_date": "soon", "client_id": nil}, []string{"api", "start_date", "client_id", w.config}},
		{settings{"client_secret": "wrong"}, []string{"client_secret"}},
		{
			settings{"include_objects": []string{"Acount"}, "objects": settings{"Account": settings{"where": "Nope__c = 1"}, "Contact": settings{"cursor": "Name"}}},
			[]string{`"Acount"`, "Nope__c", "objects.Contact.cursor"},
		},
	} {
		w.set(c.given)
		status := check()
		require.Equal(t, "FAILED", status.Status)
		for _, name := range c.named {
			require.Contains(t, status.Message, name)
		}
	}
}

func TestDiscoveryAndReadsPassTheAcceptanceAssertions(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{400} })
	w.DefineCRM(1)
	streams := w.discover()
	require.ElementsMatch(t, w.Objects(), streamNames(streams))
	w.configure(airbyte.FullRefresh)
	first, second := w.read(nil, 0), w.read(nil, 0)
	for _, stream := range streams {
		requirePlainSchema(t, stream.JSONSchema, "$ref allOf not")
		require.Equal(t, [][]string{{"id"}}, stream.PrimaryKey)
		require.Equal(t, []string{"systemmodstamp"}, stream.DefaultCursorField)
		require.Equal(t, []string{airbyte.FullRefresh, airbyte.Incremental}, stream.SupportedSyncModes)
		schema, keys := compileSchema(t, untyped(t, string(stream.JSONSchema)), ""), slices.Sorted(maps.Keys(properties(t, stream)))
		records := first.records(stream.Name)
		for _, r := range records[:min(len(records), 50)] {
			data, err := json.Marshal(r)
			require.NoError(t, err)
			require.NoError(t, schema.Validate(untyped(t, string(data))))
			require.Equal(t, keys, slices.Sorted(maps.Keys(r)))
		}
		w.requireRead(first, stream.Name)
		require.Equal(t, []string{"STARTED", "RUNNING", "COMPLETE"}, first.statuses(stream.Name))
		first.says(fmt.Sprintf("%s: record_count=%d", stream.Name, len(w.LiveIDs(stream.Name))), fmt.Sprintf(`"row_estimate":%d,`, len(w.LiveIDs(stream.Name))))
	}
	emitted := func(s *transcript) (times []int64) {
		for _, m := range s.messages {
			if m.Record != nil {
				times = append(times, m.Record.EmittedAt)
			}
		}
		return times
	}
	require.Greater(t, slices.Min(emitted(second)), slices.Max(emitted(first)))
}

func TestEveryCheckpointCountsAndCoversItsRecords(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		w := newWorld(t, func(s *simorg.Settings) { s.PageSizes, s.BulkPageRows = []int{4}, 4 })
		w.set(settings{"api": api})
		w.fill("Account", 14)
		whole := w.readAll()
		since, checkpoints := 0, 0
		for i, m := range whole.messages {
			if m.Record != nil {
				since++
			}
			if m.State == nil {
				continue
			}
			state := decode[airbyte.State](t, string(m.State))
			require.Equal(t, "STREAM", state.Type)
			require.EqualValues(t, since, state.SourceStats.RecordCount)
			since, checkpoints = 0, checkpoints+1
			rest := &transcript{process: whole.process, messages: whole.messages[i:]}
			require.Subset(t, w.read(states{"Account": m.State}, 0).ids("Account"), rest.ids("Account"))
		}
		require.Zero(t, since)
		require.GreaterOrEqual(t, checkpoints, 4)
		require.Empty(t, w.read(whole.states(), 0).records("Account"))

		future := w.read(streamState("Account", `{"SystemModstamp":"2999-01-01T00:00:00.000Z"}`), 0)
		require.Empty(t, future.records("Account"))
		require.Len(t, future.states(), 1)
	})
}

func streamState(stream, state string) states {
	return states{stream: fmt.Appendf(nil, `{"type":"STREAM","stream":{"stream_descriptor":{"name":%q},"stream_state":%s}}`, stream, state)}
}

func TestAStreamThatIsGoneFailsAfterTheOthers(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	w.fill("Gone__c", 2)
	w.configure(airbyte.Incremental)
	w.RemoveObject("Gone__c")
	read := w.read(nil, exitConfig)
	w.requireRead(read, "Account")
	require.Equal(t, []string{"STARTED", "INCOMPLETE"}, read.statuses("Gone__c"))
	require.Equal(t, fault.Config, read.failures()[0].FailureType)
}

func TestAUserOfAirbytesOwnConnectorCarriesOnWithNoReload(t *testing.T) {
	w := newWorld(t)
	stamp := func() string { return w.Now().Truncate(time.Second).Format("2006-01-02T15:04:05.000Z") }
	start := stamp()
	w.fill("Account", 2)
	gapFrom := stamp()
	w.Advance(time.Hour)
	inGap := w.add("Account", 1)
	gapTo := stamp()
	w.Advance(time.Hour)
	w.add("Account", 2)
	end := stamp()
	w.Advance(time.Hour)
	since := w.add("Account", 1)
	w.set(settings{
		"field_names": "api", "object_filter": "minimal", "auth_type": "Client", "is_sandbox": false, "start_date": start[:19] + "Z",
		"stream_slice_step": "P30D", "force_use_bulk_api": false, "preserve_na_values": true, "streams_criteria": []settings{},
	})
	require.Equal(t, []string{"Account", "Describe"}, streamNames(w.discover()))
	w.file("catalog.json", []byte(`{"streams":[
		{"sync_mode":"incremental","destination_sync_mode":"append_dedup","cursor_field":["SystemModstamp"],"primary_key":[["Id"]],
		 "stream":{"name":"Account","json_schema":{"properties":{"Id":{"type":["string","null"]},"Name":{},"SystemModstamp":{}}}}},
		{"sync_mode":"full_refresh","destination_sync_mode":"overwrite","stream":{"name":"Describe","json_schema":{}}}]}`))

	sliced := w.read(streamState("Account", fmt.Sprintf(`{"state_type":"date-range","slices":[{"start":%q,"end":%q},{"start":%q,"end":%q}]}`, start, gapFrom, gapTo, end)), 0)
	require.ElementsMatch(t, append(inGap, since...), sliced.ids("Account"))
	require.Equal(t, []string{"Id", "Name", "SystemModstamp"}, slices.Sorted(maps.Keys(sliced.records("Account")[0])))
	require.Equal(t, "Account", sliced.records("Describe")[0].text("name"))
	require.Equal(t, []string{"STARTED", "RUNNING", "COMPLETE"}, sliced.statuses("Describe"))
	require.NotContains(t, sliced.stdout.String(), `"WARN"`)
	require.Empty(t, w.read(sliced.states(), 0).records("Account"))

	for _, file := range []string{`{"Account":{"SystemModstamp":%q}}`, `{"bookmarks":{"account":{"last_started":%q}}}`} {
		state := w.file("old.json", fmt.Appendf(nil, file, end))
		require.Equal(t, since, w.run("read", "--config", w.config, "--catalog", "catalog.json", "--state", state).transcribe(0).ids("Account"))
	}
}

func TestAFailedOverwriteLeavesTheOldTable(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{4} })
	w.fill("Account", 10)
	w.configure(airbyte.FullRefresh)
	w.write(w.read(nil, 0))
	w.add("Account", 5)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Status: 503, Times: 5})
	failed := w.read(nil, exitTransient)
	require.Equal(t, 5, trap.Fired())
	// The platform passes on only records and states, and then a bare end of input.
	var forwarded strings.Builder
	for line := range strings.Lines(failed.stdout.String()) {
		if m := decode[message](t, line); m.Record != nil || m.State != nil {
			forwarded.WriteString(line)
		}
	}
	w.prepareWrite().reading(strings.NewReader(forwarded.String())).start().wait()
	require.Equal(t, "10", w.value(`SELECT count(*) FROM account`))
	w.write(w.read(nil, 0))
	require.Equal(t, "15", w.value(`SELECT count(*) FROM account`))
}

func TestARetriedRefreshSendsNoRowTwice(t *testing.T) {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{100} })
	w.fill("Account", 5)
	w.fill("Contact", 300)
	refresh := func(generation int64) {
		var catalog airbyte.ConfiguredCatalog
		for _, stream := range w.discover() {
			catalog.Streams = append(catalog.Streams, airbyte.ConfiguredStream{
				Stream: stream, SyncMode: airbyte.FullRefresh, DestinationSyncMode: airbyte.Append, GenerationID: &generation, MinimumGenerationID: &generation,
			})
		}
		w.jsonFile("catalog.json", catalog)
	}
	refresh(3)
	trap := w.Inject(simorg.Fault{Kind: simorg.KindQueryMore, Status: 503, Times: 5})
	failed := w.read(nil, exitTransient)
	require.Equal(t, 5, trap.Fired())
	echoed := w.prepareWrite().reading(strings.NewReader(failed.stdout.String())).start().transcribe(exitTransient).states()
	echoed = w.write(w.read(echoed, 0)).states()
	w.requireMirrored("Account", "Contact")

	refresh(4)
	w.requireRead(w.read(echoed, 0), "Account")
}
