package testservers

import (
	"os"
	"os/exec"
	"testing"
)

// Database is a PostgreSQL database that belongs to one test.
type Database struct {
	Name    string
	Address string // host:port
	URL     string // Of a superuser, whose password is in PGPASSWORD.
}

// Postgres makes an empty database, and drops it when the test ends. The
// options are those of CREATE DATABASE.
func Postgres(t testing.TB, options ...string) Database {
	t.Helper()
	skipWithout(t, postgresPort, "PostgreSQL")
	server := database("postgres")
	own := database(uniqueName())
	statement := "CREATE DATABASE " + own.Name + " TEMPLATE template0"
	for _, option := range options {
		statement += " " + option
	}
	server.Psql(t, statement)
	t.Cleanup(func() { server.Psql(t, "DROP DATABASE "+own.Name+" WITH (FORCE)") })
	return own
}

func database(name string) Database {
	return Database{
		Name:    name,
		Address: address(postgresPort),
		URL:     "postgres://admin@" + address(postgresPort) + "/" + name,
	}
}

// Psql runs statements in psql. It returns a line for each row, with | between the cells.
func (d Database) Psql(t testing.TB, statements string) string {
	t.Helper()
	command := exec.Command(Program(t, "psql"), "--no-psqlrc", "--no-password", "--quiet",
		"--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", d.URL)
	command.Env = append(os.Environ(), "PGTZ=UTC", "PGCLIENTENCODING=UTF8", "PGDATESTYLE=ISO")
	return output(t, command, statements)
}
