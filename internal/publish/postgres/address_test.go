package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

func TestATargetHasOneNameWithoutSecrets(t *testing.T) {
	for url, name := range map[string]string{
		"postgres://me@localhost/crm":                                          "postgres://me@localhost/crm?schema=salesforce",
		"postgresql://me:hunter2@LocalHost:5432/crm?schema=salesforce":         "postgres://me@localhost/crm?schema=salesforce",
		"postgres://me:hun@ter2@localhost:6432/crm?sslmode=require&schema=a+b": "postgres://me@localhost:6432/crm?schema=a%2Bb",
		"postgres://localhost?password=hunter2&sslpassword=hunter2":            "postgres://localhost/?schema=salesforce",
		"postgres:///crm?host=/run/postgresql&schema=My%20Org":                 "postgres:///crm?host=%2Frun%2Fpostgresql&schema=My%20Org",
		"postgres://me@[::1]:5433/crm":                                         "postgres://me@[::1]:5433/crm?schema=salesforce",
	} {
		assert.Equal(t, name, mustParse(t, url).String())
		assert.Equal(t, name, mustParse(t, name).String())
	}
}

func TestABadURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	for url, complaint := range map[string]string{
		"postgres:localhost/hunter2":                   "not a URL",
		"postgres://me:hunter2/x@localhost/crm":        "not a URL",
		"postgres://me:12/hunter2@localhost/crm":       "not a URL",
		"postgres://me:12?a=hunter2@localhost/crm":     "not a URL",
		"postgres://me:12#hunter2@localhost/crm":       "not a URL",
		"postgres://me:hunter2%@localhost/crm":         "not a URL",
		"postgres://me:hunter2/crm":                    "not a URL",
		"postgres://localhost/crm?password=a&hunter2":  "not a URL",
		"postgres://me:hunter2@localhost/crm?schema=":  "1 to 58 bytes",
		"postgres://me:hunter2@localhost/?schema=%00":  "1 to 58 bytes",
		"postgres://me:hunter2@localhost/?schema=pg_x": "reserved",
	} {
		_, err := Parse(url)
		require.ErrorContains(t, err, complaint, url)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Equal(t, fault.Config, fault.KindOf(err))
	}
}

func TestTheDriverGetsThePasswordButNotTheSchema(t *testing.T) {
	config, err := mustParse(t, "postgres://me:a%2Fb@c@localhost/crm?schema=x&client_encoding=LATIN1").(*address).config()
	require.NoError(t, err)
	assert.Equal(t, "a/b@c", config.Password)
	assert.Equal(t, map[string]string{"client_encoding": "UTF8", "application_name": "source-salesforce"}, config.RuntimeParams)

	_, err = mustParse(t, "postgres://me:hunter2@localhost/crm?sslmode=maybe&sslpassword=hunter2").(*address).config()
	require.ErrorContains(t, err, "sslmode")
	assert.NotContains(t, err.Error(), "hunter2")
}

func FuzzAPasswordStaysOutOfNamesAndErrors(f *testing.F) {
	for _, around := range []string{"", "/", "?", "#", "@", ":", "%", "1/", " "} {
		f.Add(around, around)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "hunter2hunter2"
		address, err := Parse("postgres://me:" + before + secret + after + "@localhost/crm")
		if err != nil {
			assert.NotContains(t, err.Error(), secret)
		} else {
			assert.NotContains(t, address.String(), secret)
		}
	})
}
