package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"source-salesforce/internal/fault"
)

// advice is the class and the remedy of a server's error.
type advice struct {
	kind   fault.Kind
	remedy string
}

const (
	dependentObjects    = "2BP01"
	featureNotSupported = "0A000"
	leaveFieldsOut      = "Leave fields out with exclude_fields and load the table afresh, or the object with --objects."
	publishAgain        = "Publish again."
	dropDependents      = "Drop what depends on the column, publish, and make it again. The program drops nothing of yours."
)

// adviceByCode is keyed by SQLSTATE, or by its first two characters, the class.
var adviceByCode = map[string]advice{
	"08":                {fault.Transient, publishAgain},
	featureNotSupported: {fault.Config, dropDependents},
	"22P05":             {fault.Config, "Publish to a database whose encoding is UTF8."},
	"23":                {fault.Config, "Drop that constraint, or mend the rows that break it."},
	"25006":             {fault.Config, "Publish to the primary server."},
	"28":                {fault.Config, "Check the user, and the password in PGPASSWORD or ~/.pgpass."},
	dependentObjects:    {fault.Config, dropDependents},
	"3D000":             {fault.Config, "Create the database, or correct its name."},
	"40":                {fault.Transient, publishAgain},
	"42501":             {fault.Config, "Publish as the owner of the tables, with the rights to CREATE in both schemas and to make TEMPORARY tables."},
	"42704":             {fault.Config, "Check the URL's parameters."},
	"53":                {fault.Transient, "Give the server room, and publish again."},
	"54000":             {fault.Config, "The row is too wide for PostgreSQL. " + leaveFieldsOut},
	"54011":             {fault.Config, "Dropped columns count too: drop the table, and the next publish makes it anew."},
	"55P03":             {fault.Transient, "Another session holds the table. End its transaction, and publish again."},
	"57":                {fault.Transient, publishAgain},
}

// explain gives an error of the server or the connection its class and remedy.
func explain(err error, disconnected bool) error {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer && disconnected {
		return fault.Transientf("the connection to PostgreSQL broke: %w", err).Fix(publishAgain)
	}
	if !fromServer {
		return err
	}
	found, ok := adviceByCode[refusal.Code]
	if !ok {
		found, ok = adviceByCode[refusal.Code[:min(len(refusal.Code), 2)]]
	}
	if !ok {
		found.kind = fault.System
	}
	return &fault.Error{Kind: found.kind, Cause: errors.New(describe(refusal)), Remedy: found.remedy}
}

// describe leaves out the parts of an error that quote a row's values.
func describe(refusal *pgconn.PgError) string {
	message := refusal.Message
	if strings.HasPrefix(refusal.Code, "22") {
		message, _, _ = strings.Cut(message, `: "`)
	}
	if (refusal.Code == dependentObjects || refusal.Code == featureNotSupported) && refusal.Detail != "" {
		message += ": " + strings.ReplaceAll(refusal.Detail, "\n", "; ")
	}
	return "PostgreSQL says: " + message + " (SQLSTATE " + refusal.Code + ")"
}

func explainConnect(err error) error {
	if _, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		return explain(err, true)
	}
	// pgx gives a line for each attempt, with TLS and without.
	attempts := strings.Join(slices.Compact(strings.Split(err.Error(), "\n\t")), " ")
	return fault.Transientf("PostgreSQL cannot be reached: %s", attempts).Fix("Check the host and the port, and that the server is running.")
}
