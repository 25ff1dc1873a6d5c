package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite spec.json and the tables of docs/settings.md")

func assertCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(committed), "%s is stale: run go test ./internal/config -update", path)
}

func TestSpecFileIsCurrent(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, json.Indent(&text, Spec(), "", "  "))
	assertCurrent(t, "../../spec.json", text.String()+"\n")
}

func TestSettingsPageIsCurrent(t *testing.T) {
	const path, begin, end = "../../docs/settings.md", "<!-- Generated: go test ./internal/config -update -->\n", "<!-- End of generated text -->\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	head, rest, _ := strings.Cut(string(page), begin)
	_, tail, found := strings.Cut(rest, end)
	require.True(t, found)
	var tables strings.Builder
	for _, g := range groups {
		tables.WriteString(table("## "+g.Title, g.settings))
		if g.ID == "objects" {
			tables.WriteString(table("### An entry of `objects`", Object{}) + table("### An entry of `streams_criteria`", Criterion{}))
		}
	}
	assertCurrent(t, path, head+begin+tables.String()+"\n"+end+tail)
}

func table(heading string, settings any) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s\n\n| Setting | Type | Default | Meaning |\n|---|---|---|---|\n", heading)
	for key, property := range schemaOf(reflect.TypeOf(settings)).Properties.FromOldest() {
		fallback := ""
		if property.Default != nil {
			fallback = fmt.Sprintf("`%v`", property.Default)
		}
		fmt.Fprintf(&text, "| `%s` | %s | %s | %s |\n", key, typeOf(property), fallback, strings.ReplaceAll(property.Description, "*__c", "`*__c`"))
	}
	return text.String()
}

func typeOf(property *jsonschema.Schema) string {
	var choices []string
	for _, choice := range property.Enum {
		choices = append(choices, fmt.Sprintf("`%v`", choice))
	}
	switch {
	case choices != nil:
		return strings.Join(choices, ", ")
	case property.Extras["airbyte_secret"] == true:
		return "secret"
	}
	return property.Type
}

func TestOtherProductsConfigsWorkUnchanged(t *testing.T) {
	var spec struct {
		Form any `json:"connectionSpecification"`
	}
	require.NoError(t, json.Unmarshal(Spec(), &spec))
	compiler := validator.NewCompiler()
	require.NoError(t, compiler.AddResource("spec.json", spec.Form))
	form, err := compiler.Compile("spec.json")
	require.NoError(t, err)

	for name, test := range map[string]struct{ members, loginURL string }{
		"Airbyte": {login + `,"auth_type":"Client","is_sandbox":true,"domain_url":"","start_date":"2021-07-25","end_date":"",
			"force_use_bulk_api":false,"stream_slice_step":"P1M","lookback_window":"PT10M","preserve_na_values":true,"num_workers":20,
			"streams_criteria":[{"criteria":"starts with","value":"Acc"}]`, sandboxURL},
		"Airbyte client credentials": {`"auth_type":"ClientCredentials","client_id":"a","client_secret":"b",
			"domain_url":"https://acme.my.salesforce.com/"`, "https://acme.my.salesforce.com"},
		"Bytespree": {login + `,"access_token":"t","environment_url":"login.salesforce.com","environment_url_custom":"",
			"instance_url":"https://acme.my.salesforce.com","oauth_callback":"https://app.example.com/callback"`, productionURL},
		"sfdx":  {`"sfdx_auth_url":"force://PlatformCLI::token@acme.my.salesforce.com"`, "https://acme.my.salesforce.com"},
		"every": {login + "," + everySetting, productionURL},
	} {
		assert.Equal(t, test.loginURL, clean(t, test.members).Credentials.LoginURL, name)
		given, err := validator.UnmarshalJSON(strings.NewReader("{" + test.members + "}"))
		require.NoError(t, err)
		assert.NoError(t, form.Validate(given), name)
	}
}

func TestSpecExamplesLoad(t *testing.T) {
	for key, property := range schemaOf(reflect.TypeFor[settings]()).Properties.FromOldest() {
		for _, example := range property.Examples {
			value, err := json.Marshal(example)
			require.NoError(t, err)
			clean(t, login, fmt.Sprintf("%q:%s", key, value))
		}
	}
}
