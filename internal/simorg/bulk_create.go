package simorg

import (
	"cmp"
	"errors"
	"net/http"
	"time"
)

const chunkBytes = 1 << 30

type jobSpec struct {
	Operation       string `json:"operation"`
	Query           string `json:"query"`
	ContentType     string `json:"contentType"`
	ColumnDelimiter string `json:"columnDelimiter"`
	LineEnding      string `json:"lineEnding"`
}

var (
	delimiters  = map[string]string{"COMMA": ",", "TAB": "\t", "PIPE": "|", "SEMICOLON": ";", "CARET": "^", "BACKQUOTE": "`"}
	lineEndings = map[string]string{"LF": "\n", "CRLF": "\r\n"}
)

func (c *call) jobSpec() (jobSpec, *apiError) {
	spec := jobSpec{ContentType: "CSV", ColumnDelimiter: "COMMA", LineEnding: "LF"}
	if err := c.decode(&spec); err != nil {
		return spec, err
	}
	if (spec.Operation != "query" && spec.Operation != "queryAll") || spec.ContentType != "CSV" ||
		delimiters[spec.ColumnDelimiter] == "" || lineEndings[spec.LineEnding] == "" {
		return spec, badJSON(errors.New("invalid operation, contentType, columnDelimiter or lineEnding"))
	}
	return spec, nil
}

func (o *Org) createJob(c *call) reply {
	defer o.lock()()
	spec, err := c.jobSpec()
	if err != nil {
		return err.reply()
	}
	q, err := o.bindJob(c)
	if err != nil {
		return err.reply()
	}
	s := o.settings
	j := &job{
		id: MakeID("750", o.nextSerial()), origin: c.Request, spec: spec, version: c.version,
		created: o.stamp(), ends: time.Now().Add(s.JobDuration), pollsLeft: s.JobPolls, failure: c.failJob,
		layout: q.layout(), positions: o.run(q), rows: q.table.rowsToRender(q.layout()).snapshot(), locators: map[string]int{},
		format:    csvFormat{delimiters[spec.ColumnDelimiter], lineEndings[spec.LineEnding], s.BulkOffsetZone},
		chunkRows: cmp.Or(s.BulkChunkRows, chunkBytes/max(q.table.rowBytes, 1000)),
	}
	if exceeds(len(j.positions), s.BulkTimeoutRows) {
		j.failure = queryTimeout().Code + ": " + queryTimeout().Message
	}
	o.jobs = append(o.jobs, j)
	o.jobUse.add(o.Now(), 1)
	o.byteUse.add(o.Now(), j.resultBytes())
	return jsonReply(http.StatusOK, j.info("UploadComplete"))
}

func (o *Org) bindJob(c *call) (*query, *apiError) {
	s, used := o.settings, o.usage()
	switch {
	case s.NoBulk:
		return nil, badRequest("FEATURE_NOT_ENABLED", "Async API not enabled")
	case exceeds(used.BulkJobs+1, s.DailyBulkJobs):
		return nil, badRequest("LIMIT_EXCEEDED", "Max bulk v2 query jobs (%d) per 24 hrs has been reached (%d)", s.DailyBulkJobs, used.BulkJobs)
	case exceeds(used.BulkMB+1, s.DailyBulkMB):
		return nil, badRequest("LIMIT_EXCEEDED", "Max bulk v2 query result size stored (%d) kb per 24 hrs has been exceeded (%d) kb", s.DailyBulkMB<<10, used.BulkMB<<10)
	}
	q, err := o.bindCall(c, s.BulkMaxFields)
	switch {
	case err != nil && (err.Code == "INVALID_TYPE_FOR_OPERATION" || (c.soqlError == nil && err.Code == "MALFORMED_QUERY")):
		return nil, badRequest("API_ERROR", "%s", err.Message)
	case err != nil:
		return nil, err
	case q.table.NoBulk:
		return nil, badRequest("INVALIDENTITY", "Entity '%s' is not supported by the Bulk API.", q.table.Name)
	case q.aggregates():
		return nil, badRequest("API_ERROR", "Aggregate Relationships not supported in Bulk Query")
	case q.offset >= 0:
		return nil, badRequest("API_ERROR", "OFFSET not supported in Bulk Query")
	}
	for _, out := range q.outputs {
		if out.class == classCompound || out.class == classJSON {
			return nil, badRequest("API_ERROR", "Selecting compound data not supported in Bulk Query")
		}
		if out.class == classBlob {
			return nil, badRequest("API_ERROR", "Blob field not supported in Bulk V2 Query with CSV content type")
		}
	}
	return q, nil
}

// resultBytes estimates a job's volume from its first rows.
func (j *job) resultBytes() int {
	sample := j.positions[:min(len(j.positions), sampleRows)]
	if len(sample) == 0 {
		return 0
	}
	header := len(j.layout.csv(j.format, j.rows, nil))
	return (len(j.layout.csv(j.format, j.rows, sample)) - header) * len(j.positions) / len(sample)
}
