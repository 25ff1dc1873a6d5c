package simorg

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	smallestBatch = 200
	largestBatch  = 2000
	// A page of a workload with huge rows shrinks to about this size.
	maxPageBytes = 16 << 20
)

// cursor fixes which rows a query returns. Their values are read page by page.
type cursor struct {
	id        string
	origin    *Request
	table     *table
	layout    layout
	positions []int
	pageSizes []int
	opened    time.Time
}

// ExpireCursors makes every open REST cursor answer INVALID_QUERY_LOCATOR.
func (o *Org) ExpireCursors() {
	defer o.lock()()
	clear(o.cursors)
}

func (o *Org) bindCall(c *call, maxFields int) (*query, *apiError) {
	if c.soqlError != nil {
		return nil, c.soqlError
	}
	q, err := o.bind(c.SOQL, c.statement, c.All)
	if err == nil && exceeds(len(q.outputs), maxFields) {
		return nil, tooComplicated()
	}
	return q, err
}

func (o *Org) toolingPage(c *call) reply {
	if c.statement != nil && !strings.EqualFold(c.Object, "FieldDefinition") {
		return badRequest("INVALID_TYPE", "sObject type '%s' is not supported.", c.Object).reply()
	}
	return o.firstPage(c)
}

func (o *Org) firstPage(c *call) reply {
	defer o.lock()()
	q, err := o.bindCall(c, o.settings.MaxFields)
	if err != nil {
		return err.reply()
	}
	if c.Params.Get("columns") == "true" {
		return q.columnMetadata()
	}
	positions := o.run(q)
	limited := !q.aggregates() || o.settings.CountsTimeOut
	switch {
	case limited && exceeds(len(positions), o.settings.TimeoutRows):
		return queryTimeout().reply()
	case limited && exceeds(len(positions), o.settings.TooLargeRows):
		return badRequest("OPERATION_TOO_LARGE", "exceeded 100000 distinct ids").reply()
	case q.aggregates():
		return rawReply(http.StatusOK, jsonType, q.aggregate(positions))
	}
	cur := &cursor{origin: c.Request, table: q.table, layout: q.layout(), positions: positions, pageSizes: o.pageSizes(c, q), opened: o.Now()}
	if len(positions) > cur.pageSizes[0] {
		if q.table.NoPaging {
			return badRequest("EXCEEDED_ID_LIMIT", "%s does not support queryMore(), use LIMIT to restrict the results to a single batch", q.table.Name).reply()
		}
		o.keepCursor(cur)
	}
	return cur.page(c, 0)
}

// keepCursor gives equal queries of a workload the same Id, because the Id is part of the cached pages.
func (o *Org) keepCursor(cur *cursor) {
	cur.id = MakeID("01g", o.nextSerial())
	if key := cur.layout.cacheKey(fmt.Sprint(cur.pageSizes, cur.origin.All), &cur.table.store, cur.positions); key != "" {
		var sum uint64
		for _, r := range key {
			sum = mix(sum, int(r))
		}
		cur.id = MakeID("0r8", int(sum>>12))
	}
	maps.DeleteFunc(o.cursors, func(_ string, old *cursor) bool { return cur.opened.Sub(old.opened) > cursorLife })
	o.cursors[cur.id] = cur
}

func (o *Org) pageSizes(c *call, q *query) []int {
	most := largestBatch
	if asked, err := strconv.Atoi(strings.TrimPrefix(c.Header.Get("Sforce-Query-Options"), "batchSize=")); err == nil {
		most = min(max(asked, smallestBatch), largestBatch)
	}
	longTexts := 0
	for _, out := range q.outputs {
		if out.class == classBlob {
			return []int{1}
		}
		if out.longText() && isCustom(out.Name) {
			longTexts++
		}
	}
	if longTexts >= 2 {
		most = smallestBatch
	}
	sizes := []int{max(1, min(most, maxPageBytes/max(q.table.rowBytes, 1)))}
	if set := o.settings.PageSizes; len(set) > 0 {
		first := 0
		if o.settings.RotatePageSizes {
			first = o.queries % len(set)
			o.queries++
		}
		sizes = slices.Concat(set[first:], set[:first])
		for i := range sizes {
			sizes[i] = max(1, min(sizes[i], most))
		}
	}
	return sizes
}

func (o *Org) laterPage(c *call) reply {
	defer o.lock()()
	id, number, _ := strings.Cut(c.args[0], "-")
	cur := o.cursors[id]
	offset, err := strconv.Atoi(number)
	if cur == nil || err != nil || offset < 0 || offset > len(cur.positions) || o.Now().Sub(cur.opened) > cursorLife {
		return badRequest("INVALID_QUERY_LOCATOR", "invalid query locator").reply()
	}
	return cur.page(c, offset)
}

func (cur *cursor) page(c *call, offset int) reply {
	end := 0
	for i := 0; end <= offset; i++ {
		end += cur.pageSizes[i%len(cur.pageSizes)]
	}
	end = min(end, len(cur.positions))
	var rows []rowRef
	source := cur.table.rowsToRender(cur.layout)
	for _, position := range cur.positions[offset:end] {
		if r := source.row(position); r.visible(cur.origin.All) {
			rows = append(rows, r)
		}
	}
	base := c.basePath()
	head := fmt.Sprintf(`{"totalSize":%d,"done":%t,`, len(cur.positions), end == len(cur.positions))
	if end < len(cur.positions) {
		head += fmt.Sprintf(`"nextRecordsUrl":"%s/query/%s-%d",`, base, cur.id, end)
	}
	return reply{
		status: http.StatusOK, header: http.Header{"Content-Type": {jsonType}}, rows: len(rows),
		cacheKey: cur.layout.cacheKey(fmt.Sprint(base, head, cur.origin.All), source, cur.positions[offset:end]),
		body: func() []byte {
			out := []byte(head + `"records":[`)
			for i, r := range rows {
				if i > 0 {
					out = append(out, ',')
				}
				out = cur.layout.appendRecord(out, base, r)
			}
			return append(out, "]}"...)
		},
	}
}

func (q *query) aggregate(positions []int) []byte {
	if len(q.outputs) == 0 {
		return fmt.Appendf(nil, `{"totalSize":%d,"done":true,"records":[]}`, len(positions))
	}
	out := []byte(`{"totalSize":1,"done":true,"records":[{"attributes":{"type":"AggregateResult"}`)
	unnamed := 0
	for i, sel := range q.selected {
		out = fmt.Appendf(out, `,%q:`, cmp.Or(sel.alias, "expr"+strconv.Itoa(unnamed)))
		if sel.alias == "" {
			unnamed++
		}
		c, count, best := q.outputs[i].column, 0, ""
		for _, position := range positions {
			if cell := q.table.row(position).cell(c); cell != "" {
				if count++; best == "" || (c.compare(cell, best) < 0) == (sel.function == "MIN") {
					best = cell
				}
			}
		}
		if sel.function == "COUNT" {
			out = strconv.AppendInt(out, int64(count), 10)
		} else {
			out = c.appendJSON(out, best)
		}
	}
	return append(out, "}]}"...)
}
