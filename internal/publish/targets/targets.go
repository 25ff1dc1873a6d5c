// Package targets turns the names that users give targets into addresses.
package targets

import (
	"regexp"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/csv"
	"source-salesforce/internal/publish/iceberg"
	"source-salesforce/internal/publish/parquet"
	"source-salesforce/internal/publish/postgres"
	"source-salesforce/internal/publish/snapshot"
)

// kind is one kind of target.
type kind struct {
	// schemes holds the words before the colon, the usual one first.
	schemes []string
	example string
	// parse gets the whole text, with its scheme made the usual one. Its errors quote no credentials.
	parse func(text string) (publish.Address, error)
}

var kinds = []kind{
	{[]string{"duckdb"}, snapshot.Example, snapshot.Parse},
	{[]string{"parquet"}, parquet.Example, parquet.Parse},
	{[]string{"csv"}, csv.Example, csv.Parse},
	{[]string{"postgres", "postgresql"}, "postgres://USER@HOST/DB?schema=salesforce", postgres.Parse},
	{[]string{"iceberg"}, iceberg.Example, iceberg.Parse},
}

var (
	schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]*:`)
	// laterScheme leaves alone a host and its port.
	laterScheme = regexp.MustCompile(`[,;\s](?:jdbc:)?([A-Za-z]+)(?:\+\w+)?:\D`)
)

// Parse reads one target. No error repeats the text, which may hold a password.
func Parse(text string) (publish.Address, error) {
	// A JDBC URL is what a BI tool shows, and so what people paste.
	text = strings.TrimPrefix(strings.TrimSpace(text), "jdbc:")
	if holdsSeveral(text) {
		return nil, fault.Configf("a target holds a second one").Fix("Give each its own --to, or its own entry in the setting's list.")
	}
	prefix := schemePattern.FindString(text)
	// SQLAlchemy adds its driver, as in postgresql+psycopg.
	scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSuffix(prefix, ":")), "+")
	var examples []string
	for _, k := range kinds {
		if slices.Contains(k.schemes, scheme) {
			return k.parse(k.schemes[0] + ":" + text[len(prefix):])
		}
		examples = append(examples, k.example)
	}
	switch scheme {
	case "":
		return nil, fault.Configf("a target does not start with its kind").Fix("Write it like one of %s.", strings.Join(examples, ", "))
	case "s3":
		return nil, fault.Configf("a target in S3 does not name its format").Fix("Write it like parquet:s3://BUCKET/PREFIX.")
	}
	return nil, fault.Configf("%q is no kind of target", prefix).Fix("Write it like one of %s.", strings.Join(examples, ", "))
}

// holdsSeveral finds a list, which would pass for one odd path, with any password in it.
func holdsSeveral(text string) bool {
	return slices.ContainsFunc(laterScheme.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return slices.ContainsFunc(kinds, func(k kind) bool { return slices.Contains(k.schemes, strings.ToLower(match[1])) })
	})
}

// ParseAll reads several targets, and keeps one of any that are the same.
func ParseAll(texts []string) (addresses []publish.Address, err error) {
	for _, text := range texts {
		address, err := Parse(text)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(addresses, func(other publish.Address) bool { return other.String() == address.String() }) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}
