package formula

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func spelled(references []Reference) string {
	var names []string
	for _, reference := range references {
		names = append(names, reference.String())
	}
	return strings.Join(names, " ")
}

func TestReferencesAreTheNamesOutsideStringsCommentsAndCalls(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		``:                                       "",
		`IF (ISBLANK(Email), Phone, email)`:      "Email Phone",
		`"SSN__c" & 'it\'s Fax' /* Phone */ & A`: "A",
		`"a\\" & Email & "\"/*" & Fax & "*/"`:    "Email Fax",
		`/* it's */ Email /* it's */`:            "Email",
		`NOT Done__c || true || Null = FALSE`:    "Done__c",
		"Account . /* up */ Parent\n.ns__X__c":   "Account.Parent.ns__X__c",
		`{!Amount}*.5+1.`:                        "Amount",
		`Text & TEXT(Value)`:                     "Text Value",
		`Account.Name (`:                         "Account.Name",
		`Account. + Owner:`:                      "Account Owner",
	} {
		found, err := References(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, spelled(found), text)
	}
}

func TestReferencesKeepTypesAndMarkGlobals(t *testing.T) {
	t.Parallel()
	found, err := References(`Owner:User.Email = $User.Email`)
	require.NoError(t, err)
	assert.Equal(t, []Reference{
		{Path: []Step{{Name: "Owner", Type: "User"}, {Name: "Email"}}},
		{Path: []Step{{Name: "$User"}, {Name: "Email"}}, Global: true},
	}, found)
}

func TestReferencesOfABrokenTextIncludeAllThatFollows(t *testing.T) {
	t.Parallel()
	for text, problem := range map[string]string{
		`Name & "open & Email`:  "a string that is not closed at character 8",
		`Name /* open Email`:    "a comment that is not closed at character 6",
		`Name # "open" & Email`: `an unexpected "#" at character 6`,
	} {
		found, err := References(text)
		require.EqualError(t, err, problem)
		assert.Equal(t, "Name open Email", spelled(found), text)
	}
}
