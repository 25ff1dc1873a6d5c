package doctor

import (
	"context"
	"slices"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// outcome is what a sync would meet with an object.
type outcome string

const (
	notTried outcome = ""
	readable outcome = "readable"
	// readableInPages needs a LIMIT on every query, which a sync then gives it.
	readableInPages outcome = "readable_in_pages"
	// refused cannot be read by this user. A sync fails for that only if the object was asked for.
	refused     outcome = "refused"
	badFilter   outcome = "bad_where"
	badSettings outcome = "bad_settings"
	// failing fails a sync in any case, and unavailable does for now.
	failing     outcome = "failing"
	unavailable outcome = "unavailable"
)

// attempt is a form of the trial query. A refusal of one leads to a later one,
// which tells what was refused.
type attempt int

const (
	plain attempt = iota
	limited
	unfiltered
	noFurtherAttempt
)

const (
	// trialRows is one more than a page holds. It spares the org a scan of a large
	// object, and still meets the objects that want a LIMIT of 1,000 or cannot be paged.
	trialRows = 2001
	// limitedRows is the most that an object which wants a LIMIT takes.
	limitedRows = 1000
)

type trial struct {
	*object
	attempt attempt
}

// trials is the queue of the queries that are still to be tried.
type trials struct{ queue []trial }

func newTrials(objects []*object) *trials {
	var t trials
	for _, object := range objects {
		if object.shape != nil {
			t.queue = append(t.queue, trial{object, plain})
		}
	}
	return &t
}

// run tries objects until the client has made limit calls. An object that has
// been refused once is followed to its outcome before any other is begun.
func (t *trials) run(ctx context.Context, org *org, limit int64) {
	for len(t.queue) > 0 && org.Calls() < limit && org.Halted() == nil && ctx.Err() == nil {
		batch := t.queue[:min(len(t.queue), salesforce.MaxQueriesInOneCall)]
		var paths []string
		for _, trial := range batch {
			paths = append(paths, org.all("%s", trial.soql()))
		}
		var again []trial
		for i, answer := range org.getAll(ctx, paths) {
			if next := batch[i].take(answer); next != noFurtherAttempt {
				again = append(again, trial{batch[i].object, next})
			}
		}
		t.queue = slices.Concat(again, t.queue[len(batch):])
	}
}

func (t trial) soql() string {
	shape := t.shape
	if parent, _ := shape.Parent(); parent != "" {
		// A sync reads such an object by its parent's Ids.
		return salesforce.Query{Object: parent, Fields: []*salesforce.Field{{Name: "Id"}}, Limit: 1}.SOQL()
	}
	q := salesforce.Query{Object: t.Name, Scope: shape.Scope, Limit: trialRows}
	// A query with one plain field costs the org least. IsDeleted also tells the live rows.
	switch {
	case shape.IsDeleted != nil:
		q.Fields = []*salesforce.Field{shape.IsDeleted}
	case t.field("Id") != nil:
		q.Fields = []*salesforce.Field{t.field("Id")}
	default:
		q.Fields = shape.Project(shape.Columns[:1], "").Fields[:1]
	}
	if shape.Settings.Where != "" && t.attempt != unfiltered {
		q = q.And("(" + shape.Settings.Where + ")")
	}
	if t.attempt != plain {
		q.Limit = limitedRows
	}
	return q.SOQL()
}

// take notes an answer, and returns the attempt that has to follow it.
func (t trial) take(answer salesforce.Answer) attempt {
	first, err := pageOf(answer)
	ways := fallbacks{limit: !schema.NeedsViewAllData(t.Name), where: t.shape.Settings.Where != ""}
	outcome, next := judgeTrial(t.attempt, ways, err)
	// If the calls run out first, the object stays untried: its refusal may yet prove harmless.
	if next == noFurtherAttempt {
		t.outcome = outcome
	}
	if err != nil && t.attempt == plain {
		t.cause = codeOf(err)
	}
	parent, _ := t.shape.Parent()
	if err != nil || t.attempt != plain || parent != "" {
		return next
	}
	t.hasRows = len(first.Records) > 0
	t.nextPage = first.Next
	if first.Next == "" && first.Total < trialRows && !ways.where && t.shape.Scope == "" {
		live := slices.DeleteFunc(first.Records, func(r row) bool { return r.raw("IsDeleted") == "true" })
		t.visible = new(int64(len(live)))
	}
	return next
}

// fallbacks says which further attempts an object allows.
type fallbacks struct {
	// limit is set if a sync can read the object a LIMIT at a time, and where if it has a row filter.
	limit, where bool
}

// judgeTrial turns the error of an attempt, which may be nil, into an outcome or the next attempt.
func judgeTrial(tried attempt, ways fallbacks, err error) (outcome, attempt) {
	// A sync splits a query that takes too long.
	if err == nil || salesforce.IsTooLarge(err) {
		return [...]outcome{plain: readable, limited: readableInPages, unfiltered: badFilter}[tried], noFurtherAttempt
	}
	switch {
	case !salesforce.IsRefusal(err):
		return failureOf(err), noFurtherAttempt
	case tried < limited && ways.limit && salesforce.MayNeedLimit(err):
		return notTried, limited
	case tried < unfiltered && ways.where:
		return notTried, unfiltered
	case salesforce.IsUnreadable(err):
		return refused, noFurtherAttempt
	}
	return failing, noFurtherAttempt
}

func failureOf(err error) outcome {
	if fault.KindOf(err) == fault.Transient {
		return unavailable
	}
	return failing
}

// Objects is what came of trying the objects that a sync would take.
type Objects struct {
	Chosen   int `json:"chosen"`
	Readable int `json:"readable"`
	// Awkward has every object that was tried and is not plainly readable.
	Awkward  []AwkwardObject `json:"awkward"`
	NotTried []string        `json:"not_tried"`
}

// AwkwardObject is an object that did not take a plain query.
type AwkwardObject struct {
	Object  string  `json:"object"`
	Outcome outcome `json:"outcome"`
	// Cause is Salesforce's error code, or what is wrong with the object's settings.
	Cause string `json:"cause"`
	// Asked is set when --objects or the settings name the object itself.
	Asked bool `json:"asked_for"`
}

func objectsOf(objects []*object) *Objects {
	result := &Objects{Chosen: len(objects), Awkward: []AwkwardObject{}, NotTried: []string{}}
	for _, o := range objects {
		switch o.outcome {
		case notTried:
			result.NotTried = append(result.NotTried, o.Name)
		case readable:
			result.Readable++
		case readableInPages:
			result.Readable++
			fallthrough
		default:
			result.Awkward = append(result.Awkward, AwkwardObject{Object: o.Name, Outcome: o.outcome, Cause: o.cause, Asked: o.asked})
		}
	}
	return result
}

func judgeObjects(objects *Objects) []Finding {
	var findings []Finding
	tried := objects.Chosen - len(objects.NotTried)
	switch {
	case objects.Readable > 0:
		findings = append(findings, TopicObjects.finding(OK, "A sync would take %s. Of the %d that were tried, the user can read %d.",
			counted(objects.Chosen, "object"), tried, objects.Readable))
	case objects.Chosen > 0 && len(objects.NotTried) == 0 && !slices.ContainsFunc(objects.Awkward, AwkwardObject.failsASync):
		findings = append(findings, TopicObjects.finding(Problem, "The user can read none of the objects that a sync would take."))
	}
	var paged []string
	for _, object := range objects.Awkward {
		if object.Outcome == readableInPages {
			paged = append(paged, object.Object)
		} else {
			findings = append(findings, object.finding())
		}
	}
	if len(paged) > 0 {
		findings = append(findings, TopicObjects.finding(OK, "These need a LIMIT, so a sync reads them %d rows at a time: %s.", limitedRows, listed(paged)))
	}
	if len(objects.NotTried) > 0 {
		findings = append(findings, TopicObjects.finding(Unknown, "Not tried, to keep within %d calls: %s. Name any of them with --objects; --json lists them all.",
			Budget, listed(objects.NotTried)))
	}
	return findings
}

func (o AwkwardObject) failsASync() bool {
	return o.Outcome != readableInPages && o.finding().Severity == Problem
}

func (o AwkwardObject) finding() Finding {
	switch o.Outcome {
	case badSettings:
		return TopicObjects.finding(Problem, "%s: %s", o.Object, o.Cause)
	case badFilter:
		return TopicObjects.finding(Problem, "Salesforce refuses the where of %s (%s), and takes the query without it. Mend objects.%[1]s.where; check prints Salesforce's own words.", o.Object, o.Cause)
	case unavailable:
		return TopicObjects.passing("%s fails at present (%s), and so would a sync. Try again later.", o.Object, o.Cause)
	case failing:
		return TopicObjects.finding(Problem, "%s fails (%s), and so would a sync. sync --objects %[1]s prints Salesforce's own words and the remedy.", o.Object, o.Cause)
	}
	if o.Asked {
		return TopicObjects.finding(Problem, "%s is refused (%s). It is asked for by name, so a sync would fail. %s", o.Object, o.Cause, o.remedy())
	}
	return TopicObjects.finding(Warning, "%s is refused (%s). Nobody asked for it by name, so a sync would leave it out with a warning. %s", o.Object, o.Cause, o.remedy())
}

func (o AwkwardObject) remedy() string {
	switch {
	case schema.NeedsViewAllData(o.Object):
		return "Reading it takes " + string(salesforce.ViewAllData) + "."
	case o.Cause == "MALFORMED_QUERY":
		return "Salesforce may want a filter on it: give it a where, or add it to exclude_objects."
	}
	return "Give the user access to it, or add it to exclude_objects."
}
