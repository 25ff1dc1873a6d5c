package simorg

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	jobRunning  = "InProgress"
	jobComplete = "JobComplete"
	jobFailed   = "Failed"
	jobAborted  = "Aborted"
)

// job holds a snapshot of its rows, taken when it was created.
type job struct {
	id        string
	origin    *Request
	spec      jobSpec
	version   int
	created   time.Time // on the org's clock
	ends      time.Time // in real time, so that a frozen clock stops no job
	pollsLeft int
	failure   string
	aborted   bool
	layout    layout
	format    csvFormat
	rows      *store
	positions []int
	chunkRows int
	locators  map[string]int // those handed out, with their row offsets
}

func (j *job) state() string {
	switch {
	case j.aborted:
		return jobAborted
	case j.pollsLeft > 0 || time.Now().Before(j.ends):
		return jobRunning
	case j.failure != "":
		return jobFailed
	}
	return jobComplete
}

// Job is a Bulk job that the org still holds.
type Job struct {
	ID, Object, SOQL string
	State            string // InProgress, JobComplete, Failed or Aborted
	Rows             int
}

// Jobs lists the jobs that are neither deleted nor expired, oldest first.
func (o *Org) Jobs() []Job {
	defer o.lock()()
	var jobs []Job
	for _, j := range o.keptJobs() {
		jobs = append(jobs, Job{j.id, j.layout.object, j.spec.Query, j.state(), len(j.positions)})
	}
	return jobs
}

// ExpireJobs forgets every job, as seven days would.
func (o *Org) ExpireJobs() {
	defer o.lock()()
	o.jobs = nil
}

// FinishJobs ends every running job now.
func (o *Org) FinishJobs() {
	defer o.lock()()
	for _, j := range o.jobs {
		j.pollsLeft, j.ends = 0, time.Time{}
	}
}

func (o *Org) keptJobs() []*job {
	now := o.Now()
	o.jobs = slices.DeleteFunc(o.jobs, func(j *job) bool { return now.Sub(j.created) > jobLife })
	return o.jobs
}

func (o *Org) job(id string) *job {
	if i := slices.IndexFunc(o.keptJobs(), func(j *job) bool { return j.id == id }); i >= 0 {
		return o.jobs[i]
	}
	return nil
}

func onJob(handle func(*Org, *call, *job) reply) func(*Org, *call) reply {
	return func(o *Org, c *call) reply {
		defer o.lock()()
		if j := o.job(c.args[0]); j != nil {
			return handle(o, c, j)
		}
		return notFound().reply()
	}
}

type jobInfo struct {
	ID              string      `json:"id"`
	Operation       string      `json:"operation"`
	Object          string      `json:"object"`
	CreatedByID     string      `json:"createdById"`
	CreatedDate     string      `json:"createdDate"`
	SystemModstamp  string      `json:"systemModstamp"`
	State           string      `json:"state"`
	ConcurrencyMode string      `json:"concurrencyMode"`
	ContentType     string      `json:"contentType"`
	APIVersion      json.Number `json:"apiVersion"`
	JobType         string      `json:"jobType,omitempty"`
	LineEnding      string      `json:"lineEnding"`
	ColumnDelimiter string      `json:"columnDelimiter"`
	Processed       *int        `json:"numberRecordsProcessed,omitempty"`
	Retries         *int        `json:"retries,omitempty"`
	ProcessingTime  *int        `json:"totalProcessingTime,omitempty"`
	ErrorMessage    string      `json:"errorMessage,omitempty"`
}

func (j *job) info(state string) jobInfo {
	created := j.created.Format(wireLayout)
	info := jobInfo{
		ID: j.id, Operation: j.spec.Operation, Object: j.layout.object, CreatedByID: UserID,
		CreatedDate: created, SystemModstamp: created, State: state, ConcurrencyMode: "Parallel",
		ContentType: "CSV", APIVersion: json.Number(strconv.Itoa(j.version) + ".0"),
		LineEnding: j.spec.LineEnding, ColumnDelimiter: j.spec.ColumnDelimiter,
	}
	if state != "UploadComplete" {
		info.JobType, info.Retries, info.ProcessingTime = "V2Query", new(0), new(0)
	}
	if state == jobComplete {
		info.Processed = new(len(j.positions))
	}
	if state == jobFailed {
		info.Processed, info.ErrorMessage = new(0), j.failure
	}
	return info
}

func (*Org) pollJob(_ *call, j *job) reply {
	info := j.info(j.state())
	j.pollsLeft--
	return jsonReply(http.StatusOK, info)
}

func (*Org) abortJob(c *call, j *job) reply {
	var change struct {
		State string `json:"state"`
	}
	if err := c.decode(&change); err != nil {
		return err.reply()
	}
	if change.State != jobAborted {
		return badRequest("INVALIDJOBSTATE", "A query job can only be set to Aborted").reply()
	}
	if j.state() != jobRunning {
		return badRequest("INVALIDJOBSTATE", "Aborting already Completed Job not allowed").reply()
	}
	j.aborted = true
	return jsonReply(http.StatusOK, j.info(jobAborted))
}

func (o *Org) deleteJob(_ *call, j *job) reply {
	if j.state() == jobRunning {
		return badRequest("API_ERROR", "Error encountered when deleting the job because the job is not terminated").reply()
	}
	o.jobs = slices.DeleteFunc(o.jobs, func(other *job) bool { return other == j })
	return rawReply(http.StatusNoContent, "", nil)
}

func (o *Org) listJobs(*call) reply {
	defer o.lock()()
	list := struct {
		Done    bool      `json:"done"`
		Records []jobInfo `json:"records"`
		Next    *string   `json:"nextRecordsUrl"`
	}{Done: true, Records: []jobInfo{}}
	for _, j := range o.keptJobs() {
		list.Records = append(list.Records, j.info(j.state()))
	}
	return jsonReply(http.StatusOK, list)
}
