package config

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"source-salesforce/internal/fault"
)

const (
	productionURL = "https://login.salesforce.com"
	sandboxURL    = "https://test.salesforce.com"
	myDomain      = ".my.salesforce.com"
	pubSubPort    = "7443"
)

// IsLoopback reports whether a host name, without a port, is this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

var hostPattern = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)+$`)

// parseHost takes a host or URL as people paste it, and keeps its scheme, name
// and port. No problem quotes the text: a pasted URL can hold a session.
func parseHost(text string) (*url.URL, *fault.Error) {
	hasScheme := strings.Contains(text, "://")
	if !hasScheme {
		text = "https://" + text
	}
	notHost := fault.Configf("is not a host or an https URL").Fix("Write it like https://acme.my.salesforce.com.")
	parsed, err := url.Parse(text)
	if err != nil || parsed.User != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, notHost
	}
	name := strings.ToLower(parsed.Hostname())
	loopback := IsLoopback(name)
	if _, err := strconv.ParseUint(cmp.Or(parsed.Port(), "443"), 10, 16); err != nil || !loopback && !hostPattern.MatchString(name) {
		return nil, notHost
	}
	if parsed.Scheme == "http" && !loopback {
		return nil, fault.Configf("uses http, which would send secrets in the clear").Fix("Use https (HTTPS); plain http is for loopback only.")
	}
	if loopback && !hasScheme {
		parsed.Scheme = "http"
	}
	return &url.URL{Scheme: parsed.Scheme, Host: strings.TrimSuffix(strings.ToLower(parsed.Host), ":")}, nil
}

// origin returns the scheme and host at which a pasted host serves the API.
func origin(text string) (string, *fault.Error) {
	switch strings.ToLower(text) {
	case "production", "prod", "login":
		return productionURL, nil
	case "sandbox", "test":
		return sandboxURL, nil
	}
	host, problem := parseHost(text)
	if problem != nil {
		return "", problem
	}
	if host.Scheme == "https" {
		host.Host = strings.TrimSuffix(host.Host, ":443")
	}
	for _, browserOnly := range []string{".lightning.force.com", ".my.salesforce-setup.com"} {
		if org, found := strings.CutSuffix(host.Host, browserOnly); found {
			host.Host = org + myDomain
		}
	}
	return host.String(), nil
}

// InstanceURL returns the scheme and host of an org's URL, provided that a
// token can be sent there safely.
func InstanceURL(text string) (string, bool) {
	host, problem := parseHost(text)
	if problem != nil {
		return "", false
	}
	return host.String(), true
}

// endpoint is where the Pub/Sub API listens.
type endpoint struct {
	address   string
	plaintext bool
}

func (e *endpoint) parse(text string) *fault.Error {
	host, problem := parseHost(text)
	if problem != nil {
		return problem.Fix("Give a host and port, like api.pubsub.salesforce.com:7443; plaintext is for loopback only.")
	}
	*e = endpoint{net.JoinHostPort(host.Hostname(), cmp.Or(host.Port(), pubSubPort)), host.Scheme == "http"}
	return nil
}
