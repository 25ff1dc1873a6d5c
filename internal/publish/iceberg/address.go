//go:build iceberg

package iceberg

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/timetext"
)

const (
	scheme = "iceberg:"

	defaultNamespace   = "salesforce"
	defaultExpireAfter = 24 * time.Hour
	defaultTimeout     = 30 * time.Second

	addressForm = "Write it as iceberg:https://HOST/PATH?warehouse=W&namespace=salesforce."
)

// address is what a target's URL says.
type address struct {
	catalog     *url.URL
	warehouse   string
	namespace   []string
	sigV4       string        // The AWS service for which requests to the catalog are signed, if any.
	expireAfter time.Duration // How long a replaced snapshot stays.
	timeout     time.Duration // How long a server may be silent.
}

// Parse reads iceberg:CATALOG_URL?OPTIONS. An error never repeats the URL or
// the value of an unknown option, since either may hold a misplaced secret.
func Parse(text string) (publish.Address, error) {
	catalog, err := url.Parse(strings.TrimPrefix(text, scheme))
	if err != nil || catalog.Hostname() == "" || catalog.Fragment != "" || catalog.Scheme != "http" && catalog.Scheme != "https" {
		return nil, fault.Configf("the Iceberg target is not the URL of a REST catalog").Fix(addressForm)
	}
	if catalog.User != nil {
		return nil, fault.Configf("the Iceberg target's URL holds a user or a password").
			Fix("Remove it, and put the catalog's token in %s.", tokenVariable)
	}
	options, err := url.ParseQuery(catalog.RawQuery)
	if err != nil {
		return nil, fault.Configf("the options of the Iceberg target are not a URL's query").Fix(addressForm)
	}
	catalog.RawQuery = ""
	catalog.ForceQuery = false
	catalog.Host = strings.ToLower(catalog.Host)
	catalog.Path = strings.TrimRight(catalog.Path, "/")
	catalog.RawPath = strings.TrimRight(catalog.RawPath, "/")
	parsed := address{
		catalog:     catalog,
		namespace:   []string{defaultNamespace},
		expireAfter: defaultExpireAfter,
		timeout:     defaultTimeout,
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if len(options[name]) > 1 {
			return nil, fault.Configf("the Iceberg target has the option %q more than once", name).Fix("Keep one.")
		}
		if err := parsed.set(name, options.Get(name)); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func (a *address) set(option, value string) error {
	var err error
	switch option {
	case "warehouse":
		a.warehouse = value
	case "sigv4":
		a.sigV4 = value
	case "namespace":
		a.namespace = strings.Split(value, ".")
		if slices.ContainsFunc(a.namespace, func(level string) bool { return !isPlainName(level) }) {
			return fault.Configf("%q cannot be an Iceberg namespace", value).Fix("Use letters, digits, _ and -, with a dot between levels.")
		}
	case "expire_after":
		a.expireAfter, err = timetext.ParseDuration(value)
		if err != nil || a.expireAfter < 0 {
			return fault.Configf("the Iceberg target's expire_after is %q", value).Fix("Give a duration, such as P7D or 12h.")
		}
	case "timeout":
		a.timeout, err = timetext.ParseDuration(value)
		if err != nil || a.timeout <= 0 {
			return fault.Configf("the Iceberg target's timeout is %q", value).Fix("Give a duration above zero, such as PT2M or 90s.")
		}
	default:
		return fault.Configf("the Iceberg target has no option %q", option).
			Fix("Use warehouse, namespace, expire_after, timeout or sigv4, and put the catalog's token in %s.", tokenVariable)
	}
	return nil
}

// String leaves out the options that do not say where the tables are.
func (a address) String() string {
	text := scheme + a.catalog.String() + "?"
	if a.warehouse != "" {
		text += "warehouse=" + url.QueryEscape(a.warehouse) + "&"
	}
	return text + "namespace=" + strings.Join(a.namespace, ".")
}

// isPlainName reports whether a name is one segment of a URL and of a storage
// path. The library puts a table's name in its requests as it is.
func isPlainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '_' && r != '-'
	})
}
