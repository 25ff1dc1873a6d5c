package simorg

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheBarePathListsResourcesForALiveToken(t *testing.T) {
	c := newClient(t)
	for _, path := range []string{api, api + "/"} {
		require.Equal(t, api+"/sobjects", decoded[map[string]string](t, c.get(path))["sobjects"])
	}
	c.ExpireTokens()
	c.refused(c.get(api), http.StatusUnauthorized, "INVALID_SESSION_ID")
}

func TestAQueryDescribesItsColumnsInOrder(t *testing.T) {
	c := newClient(t)
	columns := func(soql string) []columnDescription {
		return decoded[struct{ ColumnMetadata []columnDescription }](t, c.get(queryPath(soql)+"&columns=true")).ColumnMetadata
	}
	none := []struct{}{}
	require.Equal(t, []columnDescription{{"Name", "Name", false, none}, {"Id", "Id", false, none}}, columns("SELECT name, Id FROM Account"))
	require.Equal(t, []columnDescription{{"n", "n", true, none}, {"expr0", "max(Staff)", true, none}}, columns("SELECT COUNT(Id) n, MAX(Staff) FROM Account"))
	c.refused(c.get(queryPath("SELECT Nope FROM Account")+"&columns=true"), http.StatusBadRequest, "INVALID_FIELD")
}

func TestARecordIsRetrievedByItsID(t *testing.T) {
	c := newClient(t)
	id := c.Insert("Account", Values{"Name": "Acme", "Staff": 7})
	path := api + "/sobjects/Account/" + id
	whole := decoded[map[string]any](t, c.get(path))
	require.Len(t, whole, len(c.Fields("Account"))+1)
	require.Equal(t, id, whole["Id"])
	require.EqualValues(t, 7, whole["Staff"])
	require.JSONEq(t, `{"attributes":{"type":"Account","url":"`+path+`"},"Name":"Acme"}`, c.get(path[:len(path)-3]+"?fields=name").body)

	c.refused(c.get(path+"?fields=Nope"), http.StatusBadRequest, "INVALID_FIELD")
	for _, unknown := range []string{"Account/" + MakeID("001", 999), "Account/short", "Nothing/" + id} {
		c.refused(c.get(api+"/sobjects/"+unknown), http.StatusNotFound, "NOT_FOUND")
	}
	c.Delete("Account", id)
	c.refused(c.get(path), http.StatusNotFound, "NOT_FOUND")
}
