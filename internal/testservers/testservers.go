// Package testservers connects tests to the servers that .ci/servers starts,
// and skips them where none is running.
//
// Importing it replaces the variables from which PostgreSQL, AWS and Iceberg
// clients take their hosts and credentials. Code under test, and any process
// that a test starts, then finds the test servers' credentials in the usual
// places, and never a developer's own. Only tests and the benchmark may import it.
package testservers

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The environment names only ports, so that every address is on loopback.
const (
	postgresPort = "TESTSERVERS_POSTGRES_PORT"
	s3Port       = "TESTSERVERS_S3_PORT"
	icebergPort  = "TESTSERVERS_ICEBERG_PORT"
)

func init() {
	if err := isolate(); err != nil {
		panic(err)
	}
}

func isolate() error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !steersClients(name) {
			continue
		}
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	for name, value := range clientSettings() {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func steersClients(variable string) bool {
	for _, prefix := range []string{"PG", "PSQL", "AWS_", "ICEBERG_", "GOICEBERG_", "PYICEBERG_"} {
		if strings.HasPrefix(variable, prefix) {
			return true
		}
	}
	return false
}

// clientSettings also points the clients away from their files in the home folder.
func clientSettings() map[string]string {
	return map[string]string{
		"PGPASSWORD":                  Secret(),
		"PGPASSFILE":                  os.DevNull,
		"PGSERVICEFILE":               os.DevNull,
		"AWS_ENDPOINT_URL":            "http://" + address(s3Port),
		"AWS_REGION":                  "us-east-1",
		"AWS_ACCESS_KEY_ID":           "testservers",
		"AWS_SECRET_ACCESS_KEY":       Secret(),
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

// Environ returns the clients' variables, for a process that does not inherit the test's.
func Environ() []string {
	var entries []string
	for name, value := range clientSettings() {
		entries = append(entries, name+"="+value)
	}
	return entries
}

// Secret is the password of PostgreSQL and the secret key of S3.
func Secret() string {
	if secret := os.Getenv("TESTSERVERS_SECRET"); secret != "" {
		return secret
	}
	return "no-test-servers"
}

// Addresses has the host:port of servers, and the folder of their clients.
type Addresses struct{ Postgres, Iceberg, Programs string }

// Running is for the benchmark, which has no test to skip or clean up after.
func Running() (servers Addresses, running bool) {
	servers = Addresses{Postgres: address(postgresPort), Iceberg: address(icebergPort), Programs: os.Getenv("TESTSERVERS_BIN")}
	return servers, os.Getenv(postgresPort) != ""
}

// address gives port 0, where nothing can listen, for a server that is not running.
func address(portVariable string) string {
	if port := os.Getenv(portVariable); port != "" {
		return "127.0.0.1:" + port
	}
	return "127.0.0.1:0"
}

func skipWithout(t testing.TB, variable, what string) {
	t.Helper()
	if os.Getenv(variable) != "" {
		return
	}
	if os.Getenv("TESTSERVERS_REQUIRED") != "" {
		t.Fatalf("this test needs %s and may not skip, but %s is not set", what, variable)
	}
	t.Skipf(`this test needs %s: run eval "$(.ci/servers start)" first`, what)
}

// uniqueName is valid as a database, an S3 prefix and an Iceberg namespace.
func uniqueName() string {
	return "test" + strings.ToLower(rand.Text()[:12])
}

// Program returns the path of a client that came with the servers: psql,
// pg_dump, or python, which has PyIceberg and pyarrow.
func Program(t testing.TB, name string) string {
	t.Helper()
	skipWithout(t, "TESTSERVERS_BIN", name)
	return filepath.Join(os.Getenv("TESTSERVERS_BIN"), name)
}

// Python runs a script and returns what it printed, less the last line break.
func Python(t testing.TB, script string, args ...string) string {
	t.Helper()
	return output(t, exec.Command(Program(t, "python"), append([]string{"-I", "-X", "utf8", "-"}, args...)...), script)
}

func output(t testing.TB, command *exec.Cmd, input string) string {
	t.Helper()
	var complaints bytes.Buffer
	command.Stdin = strings.NewReader(input)
	command.Stderr = &complaints
	printed, err := command.Output()
	require.NoError(t, err, complaints.String())
	return strings.TrimSuffix(string(printed), "\n")
}
