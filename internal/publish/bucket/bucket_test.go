package bucket

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
	_ "source-salesforce/internal/testservers" // keeps the developer's own AWS settings out
)

func TestURLsAreReadAsPeopleTypeThem(t *testing.T) {
	for text, wanted := range map[string]string{
		"s3://lake/crm": "s3://lake/crm", "S3://lake/crm/raw/": "s3://lake/crm/raw", "s3a://lake//crm": "s3://lake/crm", "s3://lake/": "s3://lake", "s3:/lake": "s3://lake",
	} {
		location, err := Parse(text)
		require.NoError(t, err, text)
		require.Equal(t, wanted, location.String())
	}
	for text, cause := range map[string]string{
		"s3://": "bucket's name", "s3://a b/crm": "bucket's name", "s3://lake/a/../b": "prefix", "s3://lake/.": "prefix",
		"s3://key:hunter2@lake/crm": "a login", "s3://key:hun/hunter2@lake": "a login", "s3://lake/crm?secret=hunter2": "options",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, cause, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzALocationsNameParsesToItself(f *testing.F) {
	f.Add("s3://lake/crm/")
	f.Fuzz(func(t *testing.T, text string) {
		if location, err := Parse(text); err == nil {
			again, err := Parse(location.String())
			require.NoError(t, err)
			require.Equal(t, location, again)
		}
	})
}

func TestAnEndpointThatCannotBeReadIsAnError(t *testing.T) {
	for _, text := range []string{"localhost:9000", "127.0.0.1", "ftp://127.0.0.1", "http://127.0.0.1/s3", "http://me:hunter2@127.0.0.1", "/"} {
		_, err := parseEndpoint(text)
		require.ErrorContains(t, err, "AWS_ENDPOINT_URL", text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestARoleIsAskedForOnlyWhereTheVariablesAllow(t *testing.T) {
	for variables, wanted := range map[string]string{
		"":                               " true",
		"AWS_EC2_METADATA_DISABLED=True": " false",
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=there":                                            "there true",
		"AWS_EC2_METADATA_DISABLED=true AWS_CONTAINER_CREDENTIALS_FULL_URI=x":                " true",
		"AWS_EC2_METADATA_DISABLED=true AWS_WEB_IDENTITY_TOKEN_FILE=x AWS_ENDPOINT_URL=mine": "mine true",
	} {
		values := map[string]string{}
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			values[name] = value
		}
		endpoint, mayAsk := roleSource(func(name string) string { return values[name] })
		require.Equal(t, wanted, fmt.Sprintf("%s %t", endpoint, mayAsk), variables)
	}
}

// mock stands in for S3 and for the metadata service, and gives every request one answer.
type mock struct {
	guard sync.Mutex
	// signatures has the Authorization header of each request.
	signatures []string
}

func newMock(t *testing.T, status int, code string) *mock {
	m := &mock{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.guard.Lock()
		defer m.guard.Unlock()
		m.signatures = append(m.signatures, r.Header.Get("Authorization"))
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL", server.URL+"/")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	return m
}

// list makes the given number of attempts in one session, and returns the last error.
func list(t *testing.T, times int) error {
	opened, err := Location{"lake", "crm"}.Open(t.Context(), publish.Session{})
	if err != nil {
		return err
	}
	defer func() { require.NoError(t, opened.Close()) }()
	for range times {
		_, err = opened.Stamps(t.Context())
	}
	return err
}

func useCredentialsFile(t *testing.T, text string) {
	path := filepath.Join(t.TempDir(), "credentials")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
}

func TestKeysComeFromTheVariablesAndThenFromTheProfile(t *testing.T) {
	m := newMock(t, http.StatusForbidden, "AccessDenied")
	useCredentialsFile(t, "[work]\naws_access_key_id = filed\naws_secret_access_key = hunter2\n")
	t.Setenv("AWS_PROFILE", "work")
	t.Setenv("AWS_REGION", "eu-west-1")
	require.ErrorContains(t, list(t, 1), "Check the AWS credentials")
	t.Setenv("AWS_ACCESS_KEY_ID", "given")
	require.ErrorContains(t, list(t, 1), "only one of")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	require.Equal(t, fault.Config, fault.KindOf(list(t, 1)))
	require.Len(t, m.signatures, 2)
	require.Regexp(t, `Credential=filed/\d+/eu-west-1/`, m.signatures[0])
	require.Contains(t, m.signatures[1], "Credential=given/")
}

func TestWithoutKeysNothingIsAskedAndNoLineOfTheFileIsShown(t *testing.T) {
	m := newMock(t, http.StatusOK, "")
	useCredentialsFile(t, "[default]\nhunter2\n")
	err := list(t, 1)
	require.ErrorContains(t, err, "found no AWS credentials")
	require.NotContains(t, err.Error(), "hunter2")
	require.Empty(t, m.signatures)
}

func TestAMissingBucketIsNamed(t *testing.T) {
	newMock(t, http.StatusNotFound, "NoSuchBucket")
	require.ErrorContains(t, list(t, 1), "the bucket lake does not exist")
}

func TestAServerThatIsDownIsWaitedForOnlyOnce(t *testing.T) {
	m := newMock(t, http.StatusServiceUnavailable, "SlowDown")
	require.Equal(t, fault.Transient, fault.KindOf(list(t, 5)))
	require.Len(t, m.signatures, attempts)
}

func TestAStalledAnswerEnds(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	transport, err := newTransport(200 * time.Millisecond)
	require.NoError(t, err)
	response, err := (&http.Client{Transport: transport}).Get(server.URL)
	if err == nil {
		_, err = io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
	}
	require.ErrorContains(t, err, "timeout")
}
