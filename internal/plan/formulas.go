package plan

import "slices"

// Proof names the derived fields that the caller keeps fresh by other means. At
// each interval only a sample of their rows is read, and all rows before each sweep.
type Proof struct {
	Fields []string
	// Sample holds the Ids of that sample.
	Sample []string
}

// refresh is what is due for the derived fields that have a column.
type refresh struct {
	// all maps the fields to today's definitions. It is split into proved and scanned.
	all, proved, scanned map[string]string
	// overdue is set once the interval has passed, and allDue when even the proved fields have to be read in full.
	overdue, allDue bool
}

func (p Plan) refresh() refresh {
	r := refresh{all: map[string]string{}, proved: map[string]string{}, scanned: map[string]string{}}
	redefined := false
	for _, field := range p.goal.Derived {
		stored, today := p.State.Fields[field], p.goal.Fields[field]
		if stored == "" {
			continue
		}
		r.all[field] = today
		if slices.Contains(p.goal.Proof.Fields, field) {
			r.proved[field] = today
		} else {
			r.scanned[field] = today
		}
		redefined = redefined || stored != today
	}
	// A refresh that this run began has set FormulasAt to now, so an interval of zero does not repeat it.
	refreshed := p.did(Formulas) && p.State.FormulasAt.Equal(p.goal.Now)
	r.overdue = !refreshed && p.goal.elapsed(p.State.FormulasAt, p.goal.FormulaInterval)
	// A sweep that was refused or interrupted is taken up by every run, and the first had its read.
	sweeping := len(r.proved) > 0 && !refreshed && p.sweepDue() && p.State.Refused == nil && p.State.Listing == nil
	// One formula may use another, so a new definition refreshes them all.
	r.allDue = redefined || sweeping
	return r
}

// formulaSample comes before the read of the other derived fields, which ends the interval.
func (p Plan) formulaSample() (Step, bool) {
	if p.readToNow || p.did(FormulaSample) {
		return Step{}, false
	}
	r := p.refresh()
	step := Step{Kind: FormulaSample, Read: Read{Fields: r.proved}, IDs: p.goal.Proof.Sample, during: p.State}
	return step, r.overdue && !r.allDue && len(r.proved) > 0
}
