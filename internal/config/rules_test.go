package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

func TestRulesAreTakenAsPeopleTypeThem(t *testing.T) {
	privacy := clean(t, login, `"Block_Fields":" contact . EMAIL , *.SSN*","hash_fields":["Type : Phone",""],"hash_key":"k","allow_fields":[]`).Privacy
	assert.Equal(t, Privacy{HashKey: "k", Rules: []Rule{
		{Setting: BlockFields, Text: "contact.EMAIL", Object: "contact", Field: "email"},
		{Setting: BlockFields, Text: "*.SSN*", Object: "*", Field: "ssn*"},
		{Setting: HashFields, Text: "type:Phone", Object: "*", Field: "*", Type: "phone"},
	}}, privacy)
}

func TestAMistakeInThePrivacySettingsIsAnError(t *testing.T) {
	t.Setenv(hashKeyVariable, "")
	for members, want := range map[string]string{
		`"block_fields":["Email"]`:                         "not a rule",
		`"block_fields":["Contact.Account.Name"]`:          "not a rule",
		`"block_fields":"Contact.Email Contact.Phone"`:     "not a rule",
		`"block_fields":["Contact."]`:                      "not a rule",
		`"allow_fields":["type:telephone"]`:                "no field type",
		`"block_fields":{"Contact":["Email"]}`:             "not a list",
		`"block_fields":true`:                              "not a list",
		`"hash_fields":["Contact.Email"]`:                  "hash_key is missing",
		`"hash_fields":["Contact.Email"],"hash_key":" "`:   "hash_key is missing",
		`"block_field":["Contact.Email"]`:                  `Write "block_fields"`,
		`"blockedFields":["Contact.Email"]`:                `Write "block_fields"`,
		`"hash_feilds":["Contact.Email"]`:                  `Write "hash_fields"`,
		`"hashed-columns":["Contact.Email"]`:               `Write "hash_fields"`,
		`"allowlist":["Contact.Email"]`:                    `Write "allow_fields"`,
		`"hash_secret":"hidden-key"`:                       `Write "hash_key"`,
		`"objects":{"Contact":{"block_fields":["Email"]}}`: "at the top level",
		`"privacy":{"hash_fields":["Contact.Email"]}`:      "at the top level",
	} {
		_, _, err := load(t, ForLocal, login, members)
		require.ErrorContains(t, err, want, members)
		assert.Equal(t, fault.Config, fault.KindOf(err), members)
		assert.NotContains(t, err.Error(), "hidden", members)
	}
}

func TestOtherUnknownKeysStillOnlyWarn(t *testing.T) {
	_, logged, err := load(t, ForLocal, login, `"api_key":"x","fields":[],"exclude_fields":["Fax"],"_block_fields":["Contact.Email"]`)
	require.NoError(t, err)
	assert.Contains(t, logged, "api_key")
}

func TestTheHashKeyMayComeFromTheEnvironmentAndIsNeverSaved(t *testing.T) {
	t.Setenv(hashKeyVariable, " from-the-variable\n")
	for _, use := range []Use{ForLocal, ForAirbyte} {
		source, _, err := load(t, use, login, `"hash_fields":["type:email"]`)
		require.NoError(t, err)
		assert.Equal(t, "from-the-variable", source.Privacy.HashKey)
		assert.NotContains(t, string(source.File.JSON()), "from-the-variable")
	}
	source, logged, err := load(t, ForLocal, login, `"hash_fields":["type:email"],"hash_key":"own"`)
	require.NoError(t, err)
	assert.Equal(t, "own", source.Privacy.HashKey)
	assert.Contains(t, logged, hashKeyVariable+" is not used")
}

func FuzzParseRule(f *testing.F) {
	for _, seed := range []string{"Contact.Email", "*.SSN*", "type:phone", "a?.b", "[.", "type:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, problem := ParseRule(BlockFields, text)
		if problem != nil {
			return
		}
		again, problem := ParseRule(BlockFields, rule.Text)
		require.Nil(t, problem)
		require.Equal(t, rule, again)
		require.True(t, rule.FitsObject(rule.Object) && rule.FitsField(rule.Field, rule.Type))
	})
}
