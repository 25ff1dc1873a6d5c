package config

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoginHosts(t *testing.T) {
	const acme = "https://acme.my.salesforce.com"
	for members, want := range map[string]string{
		`"domain_url":" ACME.my.salesforce.com:443/ "`:                                 acme,
		`"domain_url":"https://acme.lightning.force.com/lightning/o/Account/list?x=1"`: acme,
		`"domain_url":"acme.my.salesforce-setup.com/lightning/setup/home"`:             acme,
		`"domain_url":"HTTPS://acme.my.salesforce.com/services/oauth2/token"`:          acme,
		`"domain_url":"acme--uat.sandbox.lightning.force.com"`:                         "https://acme--uat.sandbox.my.salesforce.com",
		`"domain_url":"acme.my.salesforce.com","is_sandbox":true`:                      acme,
		`"environment_url":"custom","environment_url_custom":"acme.my.salesforce.com"`: acme,
		`"environment_url":"test.salesforce.com"`:                                      sandboxURL,
		`"environment_url":"login.salesforce.com","is_sandbox":"true"`:                 sandboxURL,
		`"domain_url":"Sandbox"`:                                                       sandboxURL,
		`"domain_url":"production"`:                                                    productionURL,
		`"domain_url":"127.0.0.1:8080"`:                                                "http://127.0.0.1:8080",
		`"domain_url":"http://[::1]:8080/"`:                                            "http://[::1]:8080",
		`"domain_url":"https://localhost:8443"`:                                        "https://localhost:8443",
		`"sfdx_auth_url":"force://a::hidden-token@b.example","domain_url":"localhost"`: "http://localhost",
	} {
		assert.Equal(t, want, clean(t, login, members).Credentials.LoginURL, members)
	}
	for _, host := range []string{"acme", "http://localhost.example.com", "http://127.0.0.1.example.com", "ftp://a.b", "a b.com", "a.b:99999", "https://"} {
		_, problem := origin(host)
		assert.NotNil(t, problem, host)
	}
}

func TestPubSubIsPlaintextOnLoopbackOnly(t *testing.T) {
	for text, want := range map[string]endpoint{
		"localhost:1": {"localhost:1", true}, "http://127.0.0.1:1": {"127.0.0.1:1", true}, "https://[::1]:1": {"[::1]:1", false},
		"pubsub.example.com": {"pubsub.example.com:7443", false}, "https://pubsub.example.com:443": {"pubsub.example.com:443", false},
	} {
		var got endpoint
		require.Nil(t, got.parse(text))
		assert.Equal(t, want, got)
	}
}

func TestPrivateKeysAsPasted(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	for _, block := range []*pem.Block{{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}, {Type: "PRIVATE KEY", Bytes: pkcs8}} {
		for _, lineBreak := range []string{"\n", "\r\n", `\n`, `\r\n`, " ", ""} {
			text := strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", lineBreak)
			c := clean(t, fmt.Sprintf(`"client_id":"a","username":"u","private_key":%q`, text)).Credentials
			assert.True(t, key.Equal(c.PrivateKey))
			assert.Equal(t, FlowJWT, c.Flow)
			assert.Equal(t, productionURL, c.Audience)
		}
	}
	jwt := fmt.Sprintf(`"auth_type":"jwt","client_id":"a","username":"u","private_key":%q`, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8}))
	assert.Equal(t, sandboxURL, clean(t, jwt, `"domain_url":"a--b.sandbox.my.salesforce.com"`).Credentials.Audience)
	assert.Equal(t, "x", clean(t, jwt, `"is_sandbox":true,"audience":"x"`).Credentials.Audience)

	_, problem := parsePrivateKey(string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: pkcs8})))
	assert.ErrorContains(t, problem, "passphrase")
}

func TestEnvironmentFillsLocalConfigsOnly(t *testing.T) {
	t.Setenv("SALESFORCE_CLIENT_SECRET", "from-environment")
	t.Setenv("SALESFORCE_REFRESH_TOKEN", "from-environment\n")

	source, _, err := load(t, ForLocal, `"client_id":"a","refresh_token":""`)
	require.NoError(t, err)
	assert.Equal(t, "from-environment", source.Credentials.RefreshToken)
	assert.NotContains(t, string(source.File.JSON()), "from-environment")

	source, logged, err := load(t, ForLocal, login)
	require.NoError(t, err)
	assert.Equal(t, "hidden-token", source.Credentials.RefreshToken)
	assert.Contains(t, logged, "SALESFORCE_REFRESH_TOKEN is not used")

	_, _, err = load(t, ForAirbyte, `"client_id":"a"`)
	assert.ErrorContains(t, err, "refresh_token is missing")
}
