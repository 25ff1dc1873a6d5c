package postgres

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

const (
	defaultSchema = "salesforce"
	liveSuffix    = "_live"
	// defaultPatience stands in for connect_timeout. It also bounds the wait for a
	// table's lock, and the silence after which the server is asked what it is doing.
	defaultPatience = 15 * time.Second
)

// placeParameters say where the target is, so they are part of its name. No other parameter is shown.
var placeParameters = []string{"host", "port", "dbname", "service"}

type address struct {
	// connection may hold a password. name never does.
	connection, name string
	schema           string
}

// Parse reads a libpq connection URL, with the parameter schema added. Its
// errors do not quote the URL, in which a password could be anywhere.
func Parse(target string) (publish.Address, error) {
	parsed, err := url.Parse(target)
	if err != nil || !isWellFormed(target) {
		return nil, badURL()
	}
	a := &address{schema: defaultSchema}
	var passedOn []string
	shown := url.Values{}
	for parameter := range strings.FieldsFuncSeq(parsed.RawQuery, func(r rune) bool { return r == '&' }) {
		key, escaped, hasValue := strings.Cut(parameter, "=")
		value, err := url.PathUnescape(escaped) // libpq does not read + as a space
		if err != nil || !hasValue {
			return nil, badURL()
		}
		if key == "schema" {
			a.schema = value
			continue
		}
		if slices.Contains(placeParameters, key) {
			shown.Set(key, value)
		}
		passedOn = append(passedOn, parameter)
	}
	if err := checkSchema(a.schema); err != nil {
		return nil, err
	}
	parsed.Scheme = "postgres"
	parsed.RawQuery = strings.Join(passedOn, "&")
	if parsed.Path == "" {
		parsed.Path = "/"
	}
	a.connection = parsed.String()
	shown.Set("schema", a.schema)
	a.name = withoutSecrets(*parsed, shown)
	return a, nil
}

// isWellFormed is false where a password's unescaped / ? or # would pass the rest of it off as a host or a database.
func isWellFormed(target string) bool {
	scheme, rest, _ := strings.Cut(target, "://")
	if !strings.EqualFold(scheme, "postgres") && !strings.EqualFold(scheme, "postgresql") {
		return false
	}
	hostEnd := strings.IndexAny(rest+"/", "/?")
	return !strings.Contains(rest, "#") && !strings.Contains(rest[hostEnd:], "@")
}

func badURL() error {
	return fault.Configf("the PostgreSQL target is not a URL like postgres://USER@HOST:PORT/DATABASE?schema=salesforce").
		Fix("Percent-encode any of @ / ? # & %% in its parts, and give the password in PGPASSWORD or ~/.pgpass.")
}

func checkSchema(schema string) error {
	const maxBytes = maxNameBytes - len(liveSuffix)
	if schema == "" || len(schema) > maxBytes || !utf8.ValidString(schema) || strings.ContainsRune(schema, 0) {
		return fault.Configf("%q cannot be the PostgreSQL target's schema", schema).
			Fix("Give it a name of 1 to %d bytes, which leaves room for %s.", maxBytes, liveSuffix)
	}
	if strings.HasPrefix(schema, "pg_") || schema == "information_schema" {
		return fault.Configf("the schema %q is reserved for PostgreSQL itself", schema).Fix("Choose another, such as %s.", defaultSchema)
	}
	return nil
}

func withoutSecrets(target url.URL, shown url.Values) string {
	if target.User != nil {
		target.User = url.User(target.User.Username())
	}
	target.Host = strings.TrimSuffix(strings.ToLower(target.Host), ":5432")
	target.RawQuery = strings.ReplaceAll(shown.Encode(), "+", "%20")
	return target.String()
}

func (a *address) String() string { return a.name }

// config adds what the environment, ~/.pgpass and a service file say.
func (a *address) config() (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(a.connection)
	if refused, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		refused.ConnString = a.name
	}
	if err != nil {
		return nil, fault.Configf("%w", err).Fix("Check the URL's parameters and the PG variables of the environment.")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = defaultPatience
	}
	// Nothing is prepared by name, as that would not outlast a transaction behind a pooler.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "source-salesforce"
	}
	return config, nil
}
