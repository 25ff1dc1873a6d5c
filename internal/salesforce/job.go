package salesforce

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"
)

// maxJobWait is how long a Bulk job may stay unfinished.
const maxJobWait = 24 * time.Hour

// jobStartAttempts is one more than other shortcuts get, as doing without a job can cost thousands of calls.
const jobStartAttempts = shortcutAttempts + 1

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
	c.jobStarts.Add(1)
	body, _ := json.Marshal(struct { // strings always encode
		Operation string `json:"operation"`
		Query     string `json:"query"`
	}{"queryAll", q.SOQL()})
	var job jobInfo
	req := request{method: http.MethodPost, path: c.root + "/jobs/query", body: body, optional: true, attempts: jobStartAttempts}
	req.read = func(header http.Header, reply io.Reader) error {
		if err := into(&job)(header, reply); err != nil || job.ID != "" {
			return err
		}
		return retryf("a new Bulk job has no id")
	}
	err = c.do(ctx, req)
	switch {
	case err == nil:
		c.failedJobStarts.Store(0)
		c.quota.update(func(l *Limits) { l.BulkJobs.Used++ })
	case !IsRefusal(err) || refusalSays(err, "FEATURE_NOT_ENABLED", "LIMIT_EXCEEDED"):
		// Other refusals concern only this object.
		c.failedJobStarts.Add(1)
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
			return 0, c.classify(c.newAPIError(0, "", job.Message), true)
		case job.State == "Aborted":
			return 0, c.classify(&APIError{Message: "it was aborted"}, true)
		}
		delay := pollDelay(c.config.BulkPollInterval, waited)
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

// RemoveJob deletes a job, after aborting it if it still runs. It works after
// a halt too, as a job left running would hold the org's capacity.
func (c *Client) RemoveJob(ctx context.Context, id string) error {
	remove := request{method: http.MethodDelete, path: c.jobPath(id), cleanup: true, optional: true, attempts: 1}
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
// read side by side. It returns none where the org does not list them
// properly, since the pages can also be read one after another.
func (c *Client) Chunks(ctx context.Context, id string) ([]string, error) {
	var locators []string
	for path := c.jobPath(id) + "/resultPages"; ; {
		// The service and its documentation spell this reply differently.
		var page struct {
			ResultChunks, ResultPages     []struct{ ResultLink, ResultURL string }
			NextRecordsURL, NextRecordURL string
			Done                          bool
		}
		err := c.do(ctx, request{method: http.MethodGet, path: path, optional: true, attempts: shortcutAttempts, read: into(&page)})
		if err != nil {
			return nil, c.interrupted(ctx)
		}
		for _, chunk := range append(page.ResultChunks, page.ResultPages...) {
			link, err := url.Parse(chunk.ResultLink + chunk.ResultURL)
			if err != nil {
				return nil, c.interrupted(ctx)
			}
			locators = append(locators, link.Query().Get("locator"))
		}
		next := page.NextRecordsURL + page.NextRecordURL
		if page.Done || next == "" {
			return locators, nil
		}
		if path, err = c.link(next); err != nil {
			return nil, c.interrupted(ctx)
		}
	}
}
