package salesforce

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	"source-salesforce/internal/fault"
)

// maxJobWait is how long a Bulk job may stay unfinished.
const maxJobWait = 24 * time.Hour

type jobInfo struct {
	ID      string `json:"id"`
	State   string `json:"state"`
	Rows    *int64 `json:"numberRecordsProcessed"`
	Message string `json:"errorMessage"`
}

func (c *Client) jobPath(id string) string { return c.root + "/jobs/query/" + url.PathEscape(id) }

// CreateJob starts a Bulk job for q, which should have no order or limit: they
// switch off Salesforce's chunking.
func (c *Client) CreateJob(ctx context.Context, q Query) (id string, err error) {
	body, _ := json.Marshal(struct { // strings always encode
		Operation string `json:"operation"`
		Query     string `json:"query"`
	}{"queryAll", q.SOQL()})
	var job jobInfo
	err = c.do(ctx, request{method: http.MethodPost, path: c.root + "/jobs/query", body: body, optional: true, read: func(header http.Header, reply io.Reader) error {
		if err := into(&job)(header, reply); err != nil || job.ID != "" {
			return err
		}
		return retryf("a new Bulk job has no id")
	}})
	if err == nil {
		c.quota.update(func(l *Limits) { l.BulkJobs.Used++ })
	}
	return job.ID, err
}

// AwaitJob polls until the job is complete, and returns its number of rows, or
// -1 if Salesforce gives none. waiting is called between polls.
func (c *Client) AwaitJob(ctx context.Context, id string, waiting func() error) (int64, error) {
	for waited := time.Duration(0); waited < maxJobWait; {
		var job jobInfo
		if err := c.get(ctx, c.jobPath(id), &job); err != nil {
			return 0, err
		}
		switch {
		case job.State == "JobComplete" && job.Rows == nil:
			return -1, nil
		case job.State == "JobComplete":
			return *job.Rows, nil
		case job.State == "Failed":
			return 0, c.classify(&APIError{Message: c.cleanMessage(job.Message)}, true)
		case job.State == "Aborted":
			return 0, c.classify(&APIError{Message: "it was aborted"}, true)
		}
		delay := c.config.BulkPollInterval
		if delay == 0 {
			delay = pollDelay(waited)
		}
		if err := waiting(); err != nil {
			return 0, err
		}
		if err := c.pause(ctx, delay); err != nil {
			return 0, err
		}
		waited += delay
	}
	return 0, c.classify(&APIError{Message: "it timed out after " + maxJobWait.String()}, true)
}

// pollDelay rises quickly to one second. After that it is a fifth of the time
// waited so far, up to a minute, so a long job costs few polls.
func pollDelay(waited time.Duration) time.Duration {
	return min(max(min(25*time.Millisecond+4*waited, time.Second), waited/5), time.Minute)
}

// RemoveJob deletes a job, after aborting it if it still runs. It works after
// a halt too, as a job left running would hold the org's capacity.
func (c *Client) RemoveJob(ctx context.Context, id string) error {
	remove := request{method: http.MethodDelete, path: c.jobPath(id), cleanup: true, optional: true, once: true}
	err := c.do(ctx, remove)
	if refusal(err, func(e *APIError) bool { return e.Status == http.StatusBadRequest }) {
		abort := remove
		abort.method = http.MethodPatch
		abort.body = []byte(`{"state":"Aborted"}`)
		_ = c.do(ctx, abort) // This is refused if the job has just finished. Only the delete has to succeed.
		err = c.do(ctx, remove)
	}
	if IsNotFound(err) {
		return nil
	}
	return err
}

// Chunks returns the locators of a complete job's result chunks, which can be
// read side by side. It returns none where the org does not list them.
func (c *Client) Chunks(ctx context.Context, id string) ([]string, error) {
	var locators []string
	for path := c.jobPath(id) + "/resultPages"; ; {
		// The service and its documentation spell this reply differently.
		var page struct {
			ResultChunks, ResultPages     []struct{ ResultLink, ResultURL string }
			NextRecordsURL, NextRecordURL string
			Done                          bool
		}
		err := c.do(ctx, request{method: http.MethodGet, path: path, optional: true, read: into(&page)})
		if IsRefusal(err) {
			return nil, c.Halted()
		}
		if err != nil {
			return nil, err
		}
		for _, chunk := range append(page.ResultChunks, page.ResultPages...) {
			link, err := url.Parse(chunk.ResultLink + chunk.ResultURL)
			if err != nil {
				return nil, fault.Transientf("a Bulk job lists an unusable link: %w", err).Fix("Run again.")
			}
			locators = append(locators, link.Query().Get("locator"))
		}
		next := page.NextRecordsURL + page.NextRecordURL
		if page.Done || next == "" {
			return locators, nil
		}
		if path, err = c.link(next); err != nil {
			return nil, err
		}
	}
}
