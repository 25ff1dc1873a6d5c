package simorg

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
)

const linksPerReply = 5

func (j *job) locator(offset int) string {
	locator := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d:%s%d:0", offset, j.id[:15], offset/j.chunkRows))
	j.locators[locator] = offset
	return locator
}

// offset finds where a request for results starts.
func (j *job) offset(c *call) (int, *apiError) {
	locator := c.Params.Get("locator")
	offset, known := j.locators[locator]
	switch {
	case c.version != j.version:
		return 0, &apiError{http.StatusConflict, "The job was created with another API version", "API_ERROR"}
	case j.state() != jobComplete:
		return 0, badRequest("INVALIDJOBSTATE", "Results are not available: the job is %s", j.state())
	case locator != "" && !known:
		return 0, badRequest("INVALID_QUERY_LOCATOR", "invalid query locator")
	}
	return offset, nil
}

func (o *Org) jobResults(c *call, j *job) reply {
	offset, refusal := j.offset(c)
	if refusal != nil {
		return refusal.reply()
	}
	size := j.chunkRows - offset%j.chunkRows
	if c.Params.Has("maxRecords") {
		var err error
		if size, err = strconv.Atoi(c.Params.Get("maxRecords")); err != nil || size <= 0 {
			return badRequest("API_ERROR", "maxRecords must be a positive number").reply()
		}
		size = min(size, j.largestPage())
	}
	if exceeds(size, o.settings.BulkPageRows) {
		size = o.settings.BulkPageRows
	}
	positions := j.positions[offset:][:min(size, len(j.positions)-offset)]
	next := "null"
	if end := offset + len(positions); end < len(j.positions) {
		next = j.locator(end)
	}
	return reply{
		status: http.StatusOK, rows: len(positions),
		header:   http.Header{"Content-Type": {"text/csv"}, "Sforce-Locator": {next}, "Sforce-Numberofrecords": {strconv.Itoa(len(positions))}},
		cacheKey: j.layout.cacheKey(fmt.Sprint(j.format), j.rows, positions),
		body:     func() []byte { return j.layout.csv(j.format, j.rows, positions) },
	}
}

// largestPage bounds the memory that one page of a workload takes.
func (j *job) largestPage() int { return max(1, chunkBytes/max(j.layout.rowBytes, 1)) }

func (o *Org) jobPages(c *call, j *job) reply {
	shape := o.settings.ResultPages
	if shape == PagesAbsent {
		return notFound().reply()
	}
	offset, refusal := j.offset(c)
	if refusal != nil {
		return refusal.reply()
	}
	path, linkKey := "/jobs/query/"+j.id, "resultLink"
	if shape == PagesDocumented {
		path, linkKey = c.basePath()+path, "resultUrl"
	}
	var links []map[string]string
	for len(links) == 0 || (len(links) < linksPerReply && offset < len(j.positions)) {
		links = append(links, map[string]string{linkKey: path + "/results?locator=" + j.locator(offset)})
		offset += j.chunkRows - offset%j.chunkRows
	}
	body := struct {
		Chunks []map[string]string `json:"resultChunks,omitempty"`
		Pages  []map[string]string `json:"resultPages,omitempty"`
		Next   *string             `json:"nextRecordsUrl"`
		Done   bool                `json:"done"`
	}{Chunks: links, Done: offset >= len(j.positions)}
	if shape == PagesDocumented {
		body.Chunks, body.Pages = nil, links
	}
	if !body.Done {
		body.Next = new(path + "/resultPages?locator=" + j.locator(offset))
	}
	return jsonReply(http.StatusOK, body)
}
