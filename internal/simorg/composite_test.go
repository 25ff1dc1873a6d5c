package simorg

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (c *client) composite(n int, path string) response {
	requests := make([]map[string]string, n)
	for i := range requests {
		requests[i] = map[string]string{"method": "GET", "url": path, "referenceId": "r" + strconv.Itoa(i)}
	}
	return c.do("POST", api+"/composite", map[string]any{"compositeRequest": requests})
}

func TestCompositeLimitsAndCost(t *testing.T) {
	c := newClient(t)
	const describe, count = api + "/sobjects/Account/describe", api + "/query?q=SELECT+COUNT()+FROM+Account"
	assert.Equal(t, 25, strings.Count(c.composite(25, describe).body, `"httpStatusCode":200`))
	assert.Equal(t, []int{1, 25}, []int{c.APICalls(), c.Count(KindDescribe)})
	c.refused(c.composite(26, describe), 400, "25")
	c.refused(c.composite(6, count), 400, "at most 5")
	assert.Contains(t, c.composite(1, count+strings.Repeat("+", 90_000)).body, `"totalSize":0`)
	assert.Contains(t, c.composite(1, count+strings.Repeat("+", 100_000)).body, "longer than 100000 characters")

	c.ResetLog()
	good, bad := map[string]string{"method": "GET", "url": "v66.0/limits"}, map[string]string{"method": "GET", "url": "v66.0/query?q=x"}
	r := c.do("POST", api+"/composite/batch", map[string]any{"haltOnError": true, "batchRequests": []any{good, good, bad, good}})
	assert.Regexp(t, `"hasErrors":true.*"statusCode":200.*"statusCode":400.*"statusCode":412`, r.body)
	assert.Equal(t, 3, c.APICalls())
}

func TestFaultsOnSubrequests(t *testing.T) {
	c := newClient(t)
	soql := queryPath("SELECT Id FROM Account")
	c.Inject(Fault{Kind: KindQuery, Skip: 1, Code: "QUERY_TIMEOUT"})
	assert.Regexp(t, `"httpStatusCode":200.*QUERY_TIMEOUT.*"httpStatusCode":400.*"httpStatusCode":200`, c.composite(3, soql).body)
	c.Inject(Fault{Kind: KindQuery, Status: 502, Body: "<h1>Bad Gateway</h1>"})
	c.refused(c.composite(3, soql), 502, "Bad Gateway")
}
