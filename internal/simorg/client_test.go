package simorg

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

const api = "/services/data/v66.0"

// client is the least that the tests need to talk to an org.
type client struct {
	*Org
	t     testing.TB
	token string
	http  *http.Client
}

type response struct {
	status int
	header http.Header
	body   string
}

func newClient(t testing.TB, changes ...func(*Settings)) *client {
	t.Helper()
	org := New(t, changes...)
	org.Define(Object{Name: "Account", Scopes: []string{"mine"}, Fields: []Field{
		{Name: "Name"}, {Name: "Amount", Type: Currency}, {Name: "Staff", Type: Int}, {Name: "Due", Type: Date},
		{Name: "Notes", Type: TextArea, Length: 32_000}, {Name: "BillingAddress", Type: Address},
		{Name: "Logo", Type: Base64}, {Name: "Tags", Type: MultiPicklist}, {Name: "Any", Type: AnyType},
		{Name: "OwnerId", Type: Reference}, {Name: "ParentId", Type: Reference, ReferenceTo: []string{"Account"}},
	}})
	return &client{org, t, org.NewAccessToken(), &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// try sends a form for url.Values and JSON for any other body. Headers come in pairs.
func (c *client) try(method, path string, body any, headers ...string) (response, error) {
	content, contentType := must(json.Marshal(body)), "application/json"
	if form, ok := body.(url.Values); ok {
		content, contentType = []byte(form.Encode()), "application/x-www-form-urlencoded"
	} else if body == nil {
		content = nil
	}
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.URL()+path, bytes.NewReader(content)))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", contentType)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	r, err := c.http.Do(request)
	if err != nil {
		return response{}, err
	}
	defer func() { _ = r.Body.Close() }()
	text, err := io.ReadAll(r.Body)
	return response{r.StatusCode, r.Header, string(text)}, err
}

func (c *client) do(method, path string, body any, headers ...string) response {
	c.t.Helper()
	r, err := c.try(method, path, body, headers...)
	require.NoError(c.t, err)
	return r
}

func (c *client) get(path string, headers ...string) response {
	c.t.Helper()
	return c.do("GET", path, nil, headers...)
}

func queryPath(soql string) string { return api + "/queryAll?q=" + url.QueryEscape(soql) }

func decoded[T any](t testing.TB, r response) (value T) {
	t.Helper()
	require.Less(t, r.status, 300, r.body)
	require.NoError(t, json.Unmarshal([]byte(r.body), &value), r.body)
	return value
}

type queryPage struct {
	TotalSize      int
	Done           bool
	NextRecordsURL string
	Records        []map[string]any
}

// values reads every page of a query and returns one text field.
func (c *client) values(soql, field string) []string {
	c.t.Helper()
	var values []string
	for path := queryPath(soql); path != ""; {
		page := decoded[queryPage](c.t, c.get(path))
		for _, record := range page.Records {
			text, _ := record[field].(string)
			values = append(values, text)
		}
		path = page.NextRecordsURL
	}
	return values
}

func (c *client) createJob(soql string) response {
	c.t.Helper()
	return c.do("POST", api+"/jobs/query", map[string]string{"operation": "queryAll", "query": soql})
}

func (c *client) jobPath(soql string) string {
	c.t.Helper()
	return api + "/jobs/query/" + decoded[jobInfo](c.t, c.createJob(soql)).ID
}

func (c *client) refused(r response, status int, text string) {
	c.t.Helper()
	require.Equal(c.t, status, r.status, r.body)
	require.Contains(c.t, r.body, text)
}
