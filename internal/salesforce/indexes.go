package salesforce

import (
	"context"
	"slices"
	"strings"
)

// indexObjectsPerQuery keeps a query's indexed fields, about 15 for each object, within one page.
const indexObjectsPerQuery = 50

type indexPage struct {
	Next    string `json:"nextRecordsUrl"`
	Records []struct {
		Field   string `json:"QualifiedApiName"`
		Indexed Flag   `json:"IsIndexed"`
		Entity  struct {
			Name string `json:"QualifiedApiName"`
		} `json:"EntityDefinition"`
	} `json:"records"`
}

// Indexes returns the indexed fields of the objects, as a set of "Object.Field".
// After an error it returns those that it has found.
func (c *Client) Indexes(ctx context.Context, objects []string) (map[string]bool, error) {
	var paths []string
	for chunk := range slices.Chunk(objects, indexObjectsPerQuery) {
		paths = append(paths, c.queryPath("query", "SELECT EntityDefinition.QualifiedApiName,QualifiedApiName,IsIndexed FROM FieldDefinition"+
			" WHERE EntityDefinition.QualifiedApiName IN ('"+strings.Join(chunk, "','")+"') AND IsIndexed = true"))
	}
	indexed := map[string]bool{}
	for chunk := range slices.Chunk(paths, MaxQueriesInOneCall) {
		answers, err := c.compositeWithin(ctx, chunk, 1)
		if err != nil {
			return indexed, err
		}
		for _, answer := range answers {
			if err := c.collectIndexes(ctx, answer, indexed); err != nil {
				return indexed, err
			}
		}
	}
	return indexed, nil
}

func (c *Client) collectIndexes(ctx context.Context, first Answer, indexed map[string]bool) error {
	var page indexPage
	if err := first.decode(&page); err != nil {
		return err
	}
	for {
		for _, record := range page.Records {
			indexed[record.Entity.Name+"."+record.Field] = record.Indexed.On()
		}
		if page.Next == "" {
			return nil
		}
		path, err := c.link(page.Next)
		if err != nil {
			return err
		}
		page = indexPage{}
		if err := c.get(ctx, path, &page); err != nil {
			return err
		}
	}
}
