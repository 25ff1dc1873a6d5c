package config

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"net/url"
	"os"
	"regexp"
	"strings"

	"source-salesforce/internal/fault"
)

// Flow is a way to log in. The values are those of auth_type.
type Flow string

// The flows. An sfdx auth URL is a FlowRefreshToken.
const (
	FlowRefreshToken      Flow = "Client"
	FlowClientCredentials Flow = "ClientCredentials"
	FlowJWT               Flow = "JWT"
	// FlowNone is a config that holds a session and no way to renew it.
	FlowNone Flow = ""
)

const defaultCallback = "http://localhost:1717/OauthRedirect"

// Credentials is what a login needs.
type Credentials struct {
	Flow Flow
	// LoginURL and InstanceURL are a scheme and host: HTTPS, or loopback.
	LoginURL string

	ClientID, ClientSecret, RefreshToken string

	Username, Audience string
	PrivateKey         *rsa.PrivateKey

	// Callback is the redirect URI of the login command.
	Callback string

	// AccessToken is empty unless InstanceURL is known too.
	AccessToken, InstanceURL, SessionNote string

	// sfdxHost is set when the credentials came from an sfdx auth URL.
	sfdxHost string
}

// GenericHost reports whether the login host is one that all orgs share.
func (c Credentials) GenericHost() bool {
	return c.LoginURL == productionURL || c.LoginURL == sandboxURL
}

// environmentKeys may come from SALESFORCE_ and the key in upper case.
var environmentKeys = []string{
	"sfdx_auth_url", "client_id", "client_secret", "refresh_token", "username", "private_key", "domain_url", "access_token", "instance_url",
}

// withEnvironment fills what the file leaves unset. The file wins, because a
// rotated token is saved there while the variable still holds the dead one.
func (d *decoder) withEnvironment(doc document) document {
	for _, key := range environmentKeys {
		variable := "SALESFORCE_" + strings.ToUpper(key)
		value := strings.TrimSpace(os.Getenv(variable))
		given := doc.values(key)
		switch {
		case value == "":
		case key == "sfdx_auth_url" && len(given) == 0 && doc.has("client_id"):
			d.log.Infof("%s is not used, because config %s has a client_id.", variable, d.path)
		case len(given) == 0:
			doc = doc.with(key, value)
		default:
			if text, _ := scalar(given[0]); text != value {
				d.log.Infof("%s is not used, because config %s has its own %s.", variable, d.path, key)
			}
		}
	}
	return doc
}

var sfdxPattern = regexp.MustCompile(`(?i)force://([^:\s]+):([^:\s]*):(\S+)@([^@\s"']+)`)

func (d *decoder) credentials(s loginSettings, use Use) Credentials {
	c := Credentials{
		Flow: Flow(s.AuthType), ClientID: s.ClientID, ClientSecret: s.ClientSecret, RefreshToken: s.RefreshToken,
		Username: s.Username, Callback: cmp.Or(s.OAuthCallback, defaultCallback), SessionNote: s.SessionNote,
	}
	if parts := sfdxPattern.FindStringSubmatch(s.SfdxAuthURL); parts != nil {
		if s.RefreshToken != "" && s.RefreshToken != parts[3] {
			d.log.Warnf("config %s: refresh_token has no effect beside sfdx_auth_url. Remove one of them.", d.path)
		}
		c.Flow = FlowRefreshToken
		c.ClientID = parts[1]
		c.ClientSecret = parts[2]
		c.RefreshToken = parts[3]
		c.sfdxHost = parts[4]
	} else if s.SfdxAuthURL != "" {
		d.refuse("sfdx_auth_url", fault.Configf("is not of the form force://client:secret:token@host").
			Fix("Copy the Sfdx Auth Url that `sf org display --verbose` prints."))
	}
	c.LoginURL = d.loginURL(s, c.sfdxHost)
	if s.InstanceURL != "" {
		c.InstanceURL = d.origin("instance_url", s.InstanceURL)
		c.AccessToken = s.AccessToken
	}
	switch {
	case use == ForLogin:
		c.Flow = FlowRefreshToken
		d.require("client_id", c.ClientID, clientIDRemedy)
		if callback, err := url.Parse(c.Callback); err != nil || callback.Host == "" {
			d.refuse("oauth_callback", fault.Configf("is not a URL").Fix("Give the app's callback URL, such as %s.", defaultCallback))
		}
	case c.AccessToken != "" && c.ClientID == "" && c.RefreshToken == "":
		c.Flow = FlowNone
	case !d.refused["sfdx_auth_url"]:
		d.completeFlow(&c, s)
	}
	return c
}

const clientIDRemedy = "Set it to the consumer key of your external client app; docs/logins.md shows how to make one."

func (d *decoder) completeFlow(c *Credentials, s loginSettings) {
	if c.Flow == FlowRefreshToken && c.RefreshToken == "" && s.PrivateKey != "" {
		c.Flow = FlowJWT
	}
	d.require("client_id", c.ClientID, clientIDRemedy)
	switch c.Flow {
	case FlowRefreshToken:
		d.require("refresh_token", c.RefreshToken, "Get one with `source-salesforce login`, or set auth_type to ClientCredentials or JWT.")
	case FlowClientCredentials:
		d.require("client_secret", c.ClientSecret, "Set it to the app's consumer secret.")
		if c.GenericHost() {
			d.refuse("domain_url", fault.Configf("must be the org's My Domain for ClientCredentials").Fix("Set it like https://acme.my.salesforce.com."))
		}
	case FlowJWT:
		d.require("username", c.Username, "Set it to the Salesforce user to act as.")
		d.require("private_key", s.PrivateKey, "Set it to the PEM text of the key of the app's certificate.")
		var problem *fault.Error
		c.PrivateKey, problem = parsePrivateKey(s.PrivateKey)
		d.refuse("private_key", problem)
		c.Audience = cmp.Or(s.Audience, productionURL)
		if s.Audience == "" && (s.IsSandbox || c.LoginURL == sandboxURL || strings.HasSuffix(c.LoginURL, ".sandbox"+myDomain)) {
			c.Audience = sandboxURL
		}
	}
}

func (d *decoder) require(key, value, remedy string) {
	if value == "" {
		d.refuse(key, fault.Configf("is missing").Fix("%s", remedy))
	}
}

func (d *decoder) loginURL(s loginSettings, sfdxHost string) string {
	host := productionURL
	switch {
	case s.DomainURL != "":
		return d.origin("domain_url", s.DomainURL)
	case sfdxHost != "":
		return d.origin("sfdx_auth_url", sfdxHost)
	case s.EnvironmentURLCustom != "":
		return d.origin("environment_url_custom", s.EnvironmentURLCustom)
	case s.EnvironmentURL != "":
		host = d.origin("environment_url", s.EnvironmentURL)
	}
	if s.IsSandbox && host == productionURL {
		return sandboxURL
	}
	return host
}

func (d *decoder) origin(key, text string) string {
	host, problem := origin(text)
	d.refuse(key, problem)
	return host
}

// pemPadding is all of a PEM text but its base64: the armour, and line breaks
// however a form, a shell or a second JSON encoding has mangled them.
var pemPadding = regexp.MustCompile(`(?s)^.*-----BEGIN [A-Z ]*PRIVATE KEY-----|-----END.*|\\+[nr]|\s`)

func parsePrivateKey(text string) (*rsa.PrivateKey, *fault.Error) {
	if strings.Contains(text, "ENCRYPTED") {
		return nil, fault.Configf("is encrypted").Fix("Remove the passphrase with `openssl pkey -in key.pem`, and give the text that it prints.")
	}
	if der, err := base64.StdEncoding.DecodeString(pemPadding.ReplaceAllString(text, "")); err == nil {
		if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
			return key, nil
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(der)
		if key, isRSA := parsed.(*rsa.PrivateKey); isRSA {
			return key, nil
		}
	}
	return nil, fault.Configf("is not an RSA private key").Fix("Give the whole PEM text of the key, not its path or the certificate.")
}
