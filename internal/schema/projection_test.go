package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/config"
	"source-salesforce/internal/rows"
)

// project runs one row of queried fields through a projection. A field that is
// not given is null, and so is a column that is not returned.
func project(p *Projection, fields map[string]string) map[string]string {
	in := rows.Batch{Width: len(p.Fields)}
	for _, field := range p.Fields {
		cell := rows.Null
		if text, given := fields[field.Name]; given {
			cell = in.Store([]byte(text))
		}
		in.Cells = append(in.Cells, cell)
	}
	var out rows.Batch
	p.Apply(&in, &out)
	columns := map[string]string{}
	for i, cell := range out.Row(0) {
		if !cell.IsNull() {
			columns[p.Names[i]] = string(out.Text(cell))
		}
	}
	return columns
}

func TestAnAddressIsRebuiltFromItsParts(t *testing.T) {
	object := buildAccount(t, config.Source{}, addressFields)
	p := object.Project(object.Columns[:1], "")
	assert.Equal(t, "Id", p.Fields[0].Name, "the Id is always queried, and first")
	assert.Empty(t, NeedsREST(p.Fields))
	assert.Equal(t, `{"city":"\"X\"","latitude":1.50}`, project(p, map[string]string{"BillingCity": `"X"`, "BillingLatitude": "1.50"})["billingaddress"])
	assert.Equal(t, `{"city":null,"latitude":0}`, project(p, map[string]string{"BillingLatitude": "0"})["billingaddress"])
	assert.Empty(t, project(p, map[string]string{"Id": "a"}))
}

func TestAnExcludedPartIsNotInItsAddress(t *testing.T) {
	object := buildAccount(t, forAccount(config.Object{ExcludeFields: []string{"BillingCity"}}), addressFields)
	row := project(object.Project(object.Columns, ""), map[string]string{"BillingCity": "X", "BillingLatitude": "1"})
	assert.Equal(t, map[string]string{"billingaddress": `{"latitude":1}`, "billinglatitude": "1"}, row)
}

func TestABlobIsAPathUnlessItIsAskedFor(t *testing.T) {
	const body = `{"name":"Body","type":"base64"}`
	object := buildAccount(t, config.Source{}, body)
	p := object.Project(object.Columns, "/v")
	assert.False(t, OneRowPerPage(p.Fields))
	assert.Equal(t, map[string]string{"id": "a", "body": "/v/sobjects/Account/a/Body"}, project(p, map[string]string{"Id": "a"}))

	object = buildAccount(t, forAccount(config.Object{QueryBlobs: true}), body)
	p = object.Project(object.Columns, "/v")
	assert.True(t, OneRowPerPage(p.Fields))
	assert.Equal(t, "Body", NeedsREST(p.Fields))
}
