package simorg

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSomeQueriesNeedViewAllData(t *testing.T) {
	c := newClient(t)
	c.Define(Object{Name: "FeedItem"}, Object{Name: "FeedComment"}, Object{Name: "TopicAssignment"}, FeedObject("Account"))
	refusals := map[string]string{
		"SELECT Id FROM FeedItem LIMIT 1":           "requires a filter by Id",
		"SELECT Id FROM FeedComment LIMIT 1":        "only supported for admin users",
		"SELECT COUNT() FROM TopicAssignment":       "at most 1000",
		"SELECT Id FROM TopicAssignment LIMIT 1001": "at most 1000",
		"SELECT Id FROM AccountFeed":                "at most 1000",
	}
	for soql := range refusals {
		require.Empty(t, c.values(soql, "Id"))
	}
	c.Configure(OrdinaryUser)
	for soql, message := range refusals {
		c.refused(c.get(queryPath(soql)), 400, message)
	}
	c.refused(c.createJob("SELECT Id FROM TopicAssignment"), 400, "at most 1000")
	require.Empty(t, c.values("SELECT Id FROM TopicAssignment LIMIT 1000", "Id"))
}

func TestSomeQueriesLeaveRowsOutInSilence(t *testing.T) {
	c := newClient(t, OrdinaryUser)
	c.Define(Object{Name: "EntitySubscription"}, Object{Name: "ContentDocument", Fields: []Field{{Name: "OwnerId", Type: Reference}}}, OauthToken())
	c.InsertMany("EntitySubscription", 600, nil)
	require.Len(t, c.values("SELECT Id FROM EntitySubscription LIMIT 1000", "Id"), 500)

	own := c.Insert("ContentDocument", Values{"OwnerId": UserID})
	c.Insert("ContentDocument", Values{"OwnerId": MakeID("005", 2)})
	require.Equal(t, []string{own}, c.values("SELECT Id FROM ContentDocument", "Id"))

	c.InsertMany("OauthToken", 2501, nil)
	require.Len(t, c.values("SELECT Id FROM OauthToken", "Id"), 2500)
	require.Equal(t, 2501, decoded[queryPage](t, c.get(queryPath("SELECT COUNT() FROM OauthToken"))).TotalSize)
}
