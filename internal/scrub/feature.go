package scrub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/local"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/purge"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/store"
)

// Feature has sync and repair scrub the file, and verify and plan say what is due.
// It comes before the features that read the stored columns.
func Feature() local.Feature {
	s := &scrubber{}
	return local.Feature{Name: "scrub", BeforeRows: s.scrub, AfterRows: s.failure, Verify: verify, Plan: forecast}
}

// scrubber serves all the polls of a follower.
type scrubber struct {
	// settled maps each object that has been surveyed to what the rules did to it
	// then. It holds while the file's ledger is the one that was left.
	settled map[string]string
	ledger  string
	// unjudged is the failure for the objects outside the run that could not be judged.
	unjudged error
}

func (s *scrubber) scrub(ctx context.Context, run *local.Run) error {
	s.unjudged = nil
	stored, err := run.File.Setting(ctx, ledgerKey)
	if err != nil || stored == "" && len(run.Config.Privacy.Rules) == 0 {
		return err
	}
	effects := effectsOf(run.Streams)
	if stored != s.ledger || s.settled == nil {
		s.settled = map[string]string{}
	} else if isSubset(effects, s.settled) {
		return nil
	}
	policy := privacy.New(run.Config)
	found, err := examine(ctx, run, false, func(v *survey) {
		switch {
		case len(v.tasks) > 0:
			v.apply(policy)
		case v.ledger.String() != stored:
			v.w.Transaction(func() { v.ledger.save(v.w) })
		}
	})
	if err != nil {
		return err
	}
	for subject, fields := range found.changedFields() {
		if subject.stream != nil {
			subject.stream.State = subject.stream.State.WithoutFields(fields)
		}
		purge.WarnIfDropped(&subject.holding, run.Log)
	}
	for i := range found.tasks {
		run.Log.Infof("Scrubbed the file to %s", found.tasks[i].finding())
	}
	if _, err := purge.Finish(ctx, run.File, run.Log); err != nil {
		return err
	}
	s.unjudged = found.unjudged
	if found.ledger.Rules == digest(policy) {
		s.ledger = found.ledger.String()
		for object, effect := range effects {
			s.settled[object] = effect
		}
	}
	return nil
}

// failure fails the run once the other objects have had their rows.
func (s *scrubber) failure(context.Context, *local.Run) (local.Section, error) {
	return nil, s.unjudged
}

// effectsOf maps each described stream to a text that changes with what the rules do to it.
func effectsOf(streams []*engine.Stream) map[string]string {
	effects := map[string]string{}
	for _, stream := range streams {
		if stream.Protection() != nil {
			effects[stream.Name] = fmt.Sprint(stream.Protection().Effects(), stream.Object().MaskedFields(), len(stream.Object().Columns))
		}
	}
	return effects
}

func isSubset(part, whole map[string]string) bool {
	for key, value := range part {
		if whole[key] != value {
			return false
		}
	}
	return true
}

// examination is a survey of the file, with the failure for the objects that it had to pass over.
type examination struct {
	*survey
	unjudged error
}

// examine surveys the run's objects, and calls then in the same turn at the file. It takes
// in the file's other objects too if the rules are new or all is set, which costs their describes.
func examine(ctx context.Context, run *local.Run, all bool, then func(*survey)) (found examination, err error) {
	rules := digest(privacy.New(run.Config))
	others, complete, unjudged, err := judgeOthers(ctx, run, rules, all)
	if err != nil {
		return found, err
	}
	found.unjudged = unjudged
	err = run.File.Work(ctx, func(w *store.Workbench) error {
		stored, err := parseLedger(w.Setting(ledgerKey))
		if err != nil {
			return err
		}
		found.survey = &survey{w: w, ledger: stored, newRules: stored.Rules != rules}
		for _, s := range subjectsOf(w.Holdings(), run.Streams) {
			if s.stream == nil {
				s.protection = others[strings.ToLower(s.name)]
			}
			if s.protection != nil {
				found.add(s)
			}
		}
		if complete {
			found.ledger.Rules = rules
		} else if found.newRules {
			found.ledger.Rules = "unfinished"
		}
		then(found.survey)
		return nil
	})
	if err == nil && len(found.untyped) > 0 {
		run.LogOnce.Warnf("The org no longer describes the fields of %s, so no rule on a type is applied to them. If one is personal, add a rule with its name and a final *.", strings.Join(found.untyped, ", "))
	}
	return found, err
}

// judgeOthers returns what the rules do to the stored objects that the run has not
// described, by their names in lower case. The run's own streams report their own failures.
func judgeOthers(ctx context.Context, run *local.Run, rules string, all bool) (others map[string]*privacy.Protection, complete bool, unjudged, err error) {
	var standIns []*salesforce.Describe
	err = run.File.Work(ctx, func(w *store.Workbench) error {
		standIns = nil
		stored, err := parseLedger(w.Setting(ledgerKey))
		if err != nil || rules == "" || stored.Rules == rules && !all {
			return err
		}
		for _, s := range subjectsOf(w.Holdings(), run.Streams) {
			if s.stream == nil && len(s.holding.Places) > 0 {
				standIns = append(standIns, s.standIn())
			}
		}
		return nil
	})
	if err != nil || len(standIns) == 0 {
		return nil, true, nil, err
	}
	others = map[string]*privacy.Protection{}
	for i, outcome := range run.Engine.Protections(ctx, standIns) {
		name := standIns[i].Name
		switch {
		case outcome.Err == nil:
			others[strings.ToLower(name)] = outcome.Protection
		case !slices.ContainsFunc(run.Streams, func(stream *engine.Stream) bool { return strings.EqualFold(stream.Name, name) }):
			unjudged = errors.Join(unjudged, fmt.Errorf("what the file has of %s cannot be held to the rules on personal data: %w", name, outcome.Err))
		}
	}
	return others, len(others) == len(standIns), unjudged, nil
}

// due returns nil for a file that agrees with the rules.
func due(ctx context.Context, run *local.Run, all bool) (*Section, error) {
	if run.File == nil {
		return nil, nil
	}
	stored, err := run.File.Setting(ctx, ledgerKey)
	if err != nil || stored == "" && len(run.Config.Privacy.Rules) == 0 {
		return nil, err
	}
	found, err := examine(ctx, run, all, func(*survey) {})
	if err != nil || len(found.tasks) == 0 {
		return nil, errors.Join(err, found.unjudged)
	}
	section := &Section{}
	for i := range found.tasks {
		section.Due = append(section.Due, found.tasks[i].finding())
	}
	return section, found.unjudged
}

func verify(ctx context.Context, run *local.Run, _ engine.Check) (local.Section, error) {
	section, err := due(ctx, run, true)
	if section == nil {
		return nil, err
	}
	var columns []string
	for _, finding := range section.Due {
		if finding.isBreach() {
			columns = append(columns, finding.Table+"."+finding.Column)
		}
	}
	if len(columns) > 0 {
		cause := fmt.Errorf("%w: it shows what the rules on personal data hide, in %s", local.ErrDiffers, strings.Join(slices.Compact(columns), ", "))
		err = errors.Join(err, &fault.Error{Kind: fault.System, Cause: cause, Remedy: "Run sync, which scrubs it."})
	}
	return section, err
}

func forecast(ctx context.Context, run *local.Run, _ *local.Forecast) (local.Section, error) {
	section, err := due(ctx, run, false)
	if section == nil {
		return nil, err
	}
	return section, err
}
