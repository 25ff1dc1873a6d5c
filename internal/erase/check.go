package erase

import (
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/store"
)

// resolve returns the file's name for an object that is given by its own name or its table's.
func resolve(holdings []store.Holding, given string) (string, error) {
	for i := range holdings {
		if strings.EqualFold(objectOf(&holdings[i]), given) {
			return objectOf(&holdings[i]), nil
		}
	}
	for i := range holdings {
		if strings.EqualFold(holdings[i].Table, given) {
			return objectOf(&holdings[i]), nil
		}
	}
	// A file may hold the past of an object's records without the object.
	for i := range holdings {
		if ownLinks(objectOf(&holdings[i]), []string{strings.ToLower(given)}) != nil {
			return given, nil
		}
	}
	return "", fault.Configf("the file holds no object %q", given).Fix("Give its API name, such as Contact; status lists the file's objects.")
}

// eachColumn calls use for the column of every link to the object's records that linksOf returns.
func eachColumn(holdings []store.Holding, object string, linksOf func(string, []string) []string, use func(place *store.Place, column string)) {
	objects := []string{strings.ToLower(object)}
	for _, h := range affected(holdings, objects) {
		naming := stateOf(&h).Naming
		for i := range h.Places {
			for _, column := range columnsOf(&h.Places[i], naming, linksOf(objectOf(&h), objects)) {
				use(&h.Places[i], column)
			}
		}
	}
}

// checkPrefixes refuses Ids of another object, which would pass for erased while their records stayed.
// The stored rows count beside the state, as an object that is made again gets another prefix.
func (s stored) checkPrefixes(holdings []store.Holding, object string, ids []string) error {
	var own []string
	owners := map[string]string{}
	for i := range holdings {
		prefix := stateOf(&holdings[i]).KeyPrefix
		owners[prefix] = objectOf(&holdings[i])
		if prefix != "" && strings.EqualFold(objectOf(&holdings[i]), object) {
			own = append(own, prefix)
		}
	}
	eachColumn(holdings, object, ownLinks, func(place *store.Place, column string) {
		var prefix string
		query := fmt.Sprintf("SELECT DISTINCT left(%s, %d) FROM %s WHERE length(%[1]s) IN (%[4]d, %[5]d)", column, prefixLength, place.SQL(), shortLength, longLength)
		s.Each(query, []any{&prefix}, func() { own = append(own, prefix) })
	})
	var problems []error
	for _, id := range ids {
		switch prefix := id[:prefixLength]; {
		case slices.Contains(own, prefix):
		case owners[prefix] != "":
			problems = append(problems, fmt.Errorf("%s is an Id of %s, by its prefix %s, and not of %s", id, owners[prefix], prefix, object))
		case len(own) > 0:
			problems = append(problems, fmt.Errorf("%s has the prefix %s, and Ids of %s have %s", id, prefix, object, own[0]))
		}
	}
	if len(problems) > 0 {
		return refuse(problems).Fix("Nothing was erased. Run erase once for each object.")
	}
	return nil
}

// absent returns those of the Ids to which no row belongs.
func (s stored) absent(holdings []store.Holding, object string, ids []string) []string {
	found := map[string]bool{}
	eachColumn(holdings, object, links, func(place *store.Place, column string) {
		var id string
		query := fmt.Sprintf("SELECT id FROM (SELECT unnest(?::VARCHAR[]) AS id) given WHERE left(given.id, %d) IN (SELECT left(%s, %[1]d) FROM %[3]s)", shortLength, column, place.SQL())
		s.Each(query, []any{&id}, func() { found[id] = true }, ids)
	})
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id] })
}

// outOfReach names the tables whose rows cannot be matched with the erased records.
func (s stored) outOfReach(holdings []store.Holding, object string) (tables []string) {
	objects := []string{strings.ToLower(object)}
	for _, h := range affected(holdings, objects) {
		for _, place := range h.Places {
			columns := columnsOf(&place, stateOf(&h).Naming, links(objectOf(&h), objects))
			unusable := "true"
			if len(columns) > 0 {
				unusable = fmt.Sprintf("length(%s) > %d", columns[0], longLength) // a hash
			}
			var hasRows bool
			s.One(fmt.Sprintf("SELECT EXISTS (FROM %s WHERE %s)", place.SQL(), unusable), &hasRows)
			if hasRows {
				tables = append(tables, place.String())
			}
		}
	}
	return tables
}

// sharedDocuments returns the ContentDocuments that are linked to the records, and not erased.
// Other records may have links to them too, so they are the user's to erase.
func (s stored) sharedDocuments(holdings []store.Holding, ids []string) (documents []string) {
	for i := range holdings {
		h := &holdings[i]
		if !strings.EqualFold(objectOf(h), "ContentDocumentLink") || len(h.Places) == 0 {
			continue
		}
		if columns := columnsOf(&h.Places[0], stateOf(h).Naming, []string{"ContentDocumentId", "LinkedEntityId"}); len(columns) == 2 {
			var id string
			query := fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %s IN (SELECT unnest(?::VARCHAR[])) AND %[1]s NOT IN (SELECT id FROM %[4]s) ORDER BY 1",
				columns[0], h.Places[0].SQL(), columns[1], s.table())
			s.Each(query, []any{&id}, func() { documents = append(documents, id) }, ids)
		}
	}
	return documents
}
