package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"source-salesforce/internal/testservers"
)

// database is a PostgreSQL database, reached through psql.
type database struct{ client, url string }

func newDatabase(servers testservers.Addresses, name string) database {
	return database{filepath.Join(servers.Programs, "psql"), "postgres://admin@" + servers.Postgres + "/" + name}
}

// psql runs each command in a transaction of its own, and returns what they printed.
func (d database) psql(commands ...string) (string, error) {
	args := []string{"--no-psqlrc", "--no-password", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", d.url}
	for _, command := range commands {
		args = append(args, "--command", command)
	}
	printed, err := exec.Command(d.client, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("psql: %w: %s", err, printed)
	}
	return string(printed), nil
}

// empty ends with a checkpoint, so that the next load does not pay for the last.
func (d database) empty() error {
	_, err := d.psql("DROP SCHEMA IF EXISTS salesforce, salesforce_live CASCADE", "CHECKPOINT")
	return err
}

// revision is a text that moves with any write to a published table's rows, storage or comments.
func (d database) revision() (string, error) {
	return d.psql(
		"SELECT sum(xmin::text::bigint) FROM pg_description",
		`SELECT relname, relfilenode, query_to_xml(format('SELECT count(*), sum(xmin::text::bigint) FROM %s', oid::regclass), false, true, '')
		FROM pg_class WHERE relnamespace = 'salesforce'::regnamespace AND relkind = 'r' ORDER BY relname`)
}

// plainCopy has psql load the published rows from a CSV file into an empty table with the same columns and indexes.
func (p *publisher) plainCopy() (sample, error) {
	csv := p.path("rows.csv")
	if _, err := p.postgres.psql(fmt.Sprintf(`\copy salesforce.account TO '%s' (FORMAT csv)`, csv)); err != nil {
		return sample{}, err
	}
	s, err := p.median(func() (sample, error) {
		if _, err := p.postgres.psql("CREATE TABLE plain (LIKE salesforce.account INCLUDING INDEXES)", "CHECKPOINT"); err != nil {
			return sample{}, err
		}
		began := time.Now()
		_, err := p.postgres.psql(fmt.Sprintf(`\copy plain FROM '%s' (FORMAT csv)`, csv))
		s := sample{seconds: time.Since(began).Seconds()}
		_, dropErr := p.postgres.psql("DROP TABLE plain", "CHECKPOINT")
		return s, errors.Join(err, dropErr)
	})
	return s, errors.Join(err, os.Remove(csv))
}
