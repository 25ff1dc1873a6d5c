package simorg

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

// This file serves what other clients ask for, such as the sf CLI and jsforce.

// resources lists an API version's resources. The sf CLI tests its token with it.
func (*Org) resources(c *call) reply {
	paths := map[string]string{}
	for _, r := range apiRoutes() {
		name, _, _ := strings.Cut(r.pattern, "/")
		if name != "" && c.version >= r.since {
			paths[name] = c.basePath() + "/" + name
		}
	}
	return jsonReply(http.StatusOK, paths)
}

type columnDescription struct {
	Name        string     `json:"columnName"`
	DisplayName string     `json:"displayName"`
	Aggregate   bool       `json:"aggregate"`
	JoinColumns []struct{} `json:"joinColumns"`
}

// columnMetadata describes the columns of a query in place of running it.
func (q *query) columnMetadata() reply {
	columns := []columnDescription{}
	unnamed := 0
	for i, out := range q.outputs {
		column := columnDescription{Name: out.Name, DisplayName: out.Name, JoinColumns: []struct{}{}}
		if selected := q.selected[i]; selected.function != "" {
			column.Aggregate = true
			column.Name = cmp.Or(selected.alias, "expr"+strconv.Itoa(unnamed))
			column.DisplayName = cmp.Or(selected.alias, strings.ToLower(selected.function)+"("+out.Name+")")
			if selected.alias == "" {
				unnamed++
			}
		}
		columns = append(columns, column)
	}
	return jsonReply(http.StatusOK, struct {
		Columns   []columnDescription `json:"columnMetadata"`
		Object    string              `json:"entityName"`
		KeyPrefix string              `json:"keyPrefix"`
	}{columns, q.table.Name, q.table.KeyPrefix})
}

// retrieve gives one live record: whole, or the fields that are asked for.
func (o *Org) retrieve(c *call) reply {
	defer o.lock()()
	t := o.visibleTable(c.args[0])
	if t == nil {
		return notFound().reply()
	}
	id, valid := fullID(c.args[1])
	position, found := t.find(id)
	if !valid || !found || !t.row(position).visible(false) {
		return notFound().reply()
	}
	columns := t.visibleColumns()
	if asked := c.Params.Get("fields"); asked != "" {
		columns = nil
		for name := range strings.SplitSeq(asked, ",") {
			column := t.column(strings.TrimSpace(name))
			if column == nil {
				return badRequest("INVALID_FIELD", "No such column '%s' on entity '%s'.", name, t.Name).reply()
			}
			columns = append(columns, column)
		}
	}
	q := &query{table: t}
	for _, column := range columns {
		q.outputs = append(q.outputs, output{column, t.parts(column)})
	}
	return rawReply(http.StatusOK, jsonType, q.layout().appendRecord(nil, c.basePath(), t.row(position)))
}
