package modeltest

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
)

// session is one start of the program.
type session struct {
	*local.Replica
	api    *api
	file   local.File
	sweeps atomic.Int64
}

func (h *history) start() *session {
	s := &session{api: &api{objects: h.objects, start: h.now}, file: h.disk.open(h.config.HardDelete)}
	log := logs.To(func(_ slog.Level, message string) {
		if strings.Contains(message, "sweeping") {
			s.sweeps.Add(1)
		}
	})
	s.Replica = local.New(h.config, local.Ends{File: faultyFile{File: s.file, api: s.api}, Connect: s.api.connect}, log)
	return s
}

func (h *history) end(s *session) {
	require.NoError(h.t, s.Close())
	h.now = s.api.now()
}

func (h *history) oracle(o *object) oracle {
	return oracle{object: o, config: h.config, now: h.now, readWholeAt: h.readWholeAt[o]}
}

func (h *history) tables() map[*object]*table {
	tables := map[*object]*table{}
	for _, o := range h.objects {
		tables[o] = h.disk.read(lower(o.name))
	}
	return tables
}

// withFaults runs a command that writes, gives some streams trouble, and checks
// that nothing was destroyed. It returns the fault that each stream met.
func (h *history) withFaults(allowMassDelete bool, command func(*session)) (met map[*object]fault, after map[*object]*table) {
	before := h.tables()
	for _, o := range h.objects {
		if h.random.IntN(3) == 0 {
			o.faults = faults{kind: oneOf(h, allFaults...), after: h.random.IntN(1 + h.random.IntN(9))}
		}
	}
	s := h.start()
	command(s)
	h.end(s)
	met = map[*object]fault{}
	after = h.tables()
	for _, o := range h.objects {
		if o.faults.fired {
			met[o] = o.faults.kind
			h.seen[string(met[o])]++
			h.tell("  %s met a %s", o.name, met[o])
		}
		o.faults = faults{}
		h.requireNone(o.name+" lost something", h.oracle(o).losses(before[o], after[o], allowMassDelete)...)
	}
	return met, after
}

func (h *history) sync() {
	full := h.random.IntN(10) == 0
	wrongClock := h.random.IntN(15) == 0
	options := local.Options{Options: engine.Options{AllowMassDelete: h.random.IntN(5) == 0}}
	if h.random.IntN(6) == 0 {
		options.Objects = []string{oneOf(h, h.objects...).name, oneOf(h, h.objects...).name}
	}
	options.Described = func(streams []*engine.Stream) {
		for _, stream := range streams {
			stream.Request.Full = full
		}
	}
	h.tell("sync: full %t, wrong clock %t, objects %v, allow mass delete %t", full, wrongClock, options.Objects, options.AllowMassDelete)
	var report *local.Report
	var err error
	met, tables := h.withFaults(options.AllowMassDelete, func(s *session) {
		if wrongClock {
			s.api.skew = day
			h.seen["wrong clock"]++
		}
		report, err = s.Sync(h.t.Context(), options)
	})
	h.tell("  result: %v", err)
	// Further commands let time pass, so they wait until every table is checked.
	var followUps []func()
	for _, o := range h.objects {
		reported := slices.DeleteFunc(slices.Clone(report.Objects), func(synced local.Synced) bool { return !strings.EqualFold(synced.Object, o.name) })
		if len(reported) > 1 {
			h.requireNone(o.name+" is one object", fmt.Sprintf("the report lists it as %+v", reported))
		}
		if slices.Contains(h.config.ExcludeObjects, o.name) {
			delete(h.chosen, o)
		}
		if len(reported) == 0 {
			if h.chosen[o] && options.Objects == nil {
				h.requireNone(o.name+" was chosen once", "this sync left it out")
			}
			continue
		}
		h.chosen[o] = true
		failure := reported[0].Error
		switch {
		case failure != "" && err == nil:
			h.requireNone(o.name+" failed", "the run succeeded")
		case wrongClock:
			delete(h.refreshed, o)
		case failure != "":
			if refused := h.checkFailure(o, failure, met[o], tables[o]); refused && met[o] == "" {
				followUps = append(followUps, func() { h.checkFollowerHoldsBack(o) })
			}
		default:
			if atRest := h.checkSuccess(o, full, met[o], tables[o]); atRest {
				followUps = append(followUps, func() { h.checkOtherCommands(o, tables[o]) })
			}
		}
	}
	for _, followUp := range followUps {
		followUp()
	}
	h.checkStatus()
}

// checkFailure requires a reason for an object's failure, so that the product cannot pass by failing.
func (h *history) checkFailure(o *object, failure string, met fault, t *table) (refusedMassDelete bool) {
	switch {
	case met == crash, met == failedCommit, met == failedCall, t.isOwn():
	case h.oracle(o).settings().Where == mistypedFilter:
	case strings.Contains(failure, "mass delete") && (met == busyOrg || h.oracle(o).mayRefuse(t)):
		h.seen["refused mass delete"]++
		return true
	default:
		h.requireNone(o.name+" failed for no reason", failure)
	}
	return false
}

// checkSuccess holds a table to the promise. It returns whether the org has stood still since the sync began.
func (h *history) checkSuccess(o *object, full bool, met fault, t *table) (atRest bool) {
	h.seen["good sync"]++
	if met == crash || met == failedCommit || t.isOwn() {
		h.requireNone(o.name+" cannot have succeeded", fmt.Sprint("it met a ", met, ", or the table is the user's"))
	}
	if full {
		h.readWholeAt[o] = h.now
	}
	model := h.oracle(o)
	h.requireNone(o.name+" is wrong after a sync that succeeded", model.differences(t, true)...)
	if current, exists := h.disk.currentVersions(lower(o.name)); exists && model.settings().History {
		live := slices.DeleteFunc(slices.Collect(maps.Keys(t.rows)), func(id string) bool { return !t.live(id) })
		require.ElementsMatch(h.t, live, current, "the history of %s\n%s", o.name, strings.Join(h.story, "\n"))
	}
	o.lastGoodSync = h.now
	if met == busyOrg || met == hiddenField || model.settings().Where == mistypedFilter {
		delete(h.refreshed, o)
		return false
	}
	return true
}

func (h *history) checkOtherCommands(o *object, t *table) {
	h.checkStaleColumns(o, t)
	equal := h.checkVerify(o, t)
	switch roll := h.random.IntN(8); {
	case roll == 0 && len(t.rows) > 0 && !o.keyless:
		o.durableID = true
		o.fieldsChangedAt = h.now
		h.tell("org: %s: gains a DurableId", o.name)
	case roll == 1 && equal && o.logged && h.oracle(o).cursor() == "SystemModstamp":
		h.checkPending(o)
	case roll == 2 && equal && !o.keyless:
		h.checkEvents(o)
	}
}

func (h *history) verify(o *object, check engine.Check) local.Verified {
	s := h.start()
	result, err := s.Verify(h.t.Context(), local.Options{Objects: []string{o.name}}, check)
	h.end(s)
	require.Len(h.t, result.Objects, 1, err)
	require.Equal(h.t, err != nil, result.Objects[0].Result == local.Differs || result.Objects[0].Error != "")
	return result.Objects[0]
}

// checkVerify requires verify to find a difference if, and only if, the oracle does.
func (h *history) checkVerify(o *object, t *table) (equal bool) {
	differences := h.oracle(o).differences(t, false)
	verified := h.verify(o, engine.Check{Deep: true})
	if verified.Error != "" || (len(differences) > 0) != (verified.Result == local.Differs) {
		h.requireNone(o.name+": verify and the oracle disagree", append(differences, fmt.Sprintf("%+v", verified))...)
	}
	if len(differences) > 0 {
		h.seen["verify differs"]++
	} else {
		h.seen["verify equal"]++
	}
	return len(differences) == 0
}

// checkPending requires verify not to blame the file for what happened after the sync, even in the same minute.
func (h *history) checkPending(o *object) {
	for range 3 {
		h.changeOrg(o, everydayChanges)
	}
	verified := h.verify(o, engine.Check{Deep: true})
	if verified.Result != local.Pending && verified.Result != local.Equal {
		h.requireNone(o.name+": verify blames the file for later changes", fmt.Sprintf("%+v", verified))
	}
	h.seen["verify "+verified.Result]++
}

// poll syncs one object as a follower does after its first poll, and returns its stream.
func (h *history) poll(s *session, o *object) *engine.Stream {
	var stream *engine.Stream
	_, _ = s.Sync(h.t.Context(), local.Options{Objects: []string{o.name}, Described: func(streams []*engine.Stream) {
		stream = streams[0]
		stream.Request.HoldRefusedSweep = true
	}})
	return stream
}

func (h *history) checkFollowerHoldsBack(o *object) {
	s := h.start()
	stream := h.poll(s, o)
	h.end(s)
	if s.sweeps.Load() > 0 || stream.Err == nil {
		h.requireNone(o.name+": the poll after a refused mass delete", fmt.Sprint(s.sweeps.Load(), " sweeps, and the result ", stream.Err))
	}
}

// checkEvents streams some changes into a table that is equal to the org, and requires it to be so again.
func (h *history) checkEvents(o *object) {
	s := h.start()
	set := engine.ChangeSet{Stream: h.poll(s, o), Deleted: map[string]time.Time{}}
	h.tell("poll: %s: %v", o.name, set.Stream.Err)
	for range 3 {
		switch r := h.changeOrg(o, everydayChanges); {
		case r == nil:
		case r.deleted.IsZero():
			delete(set.Deleted, r.id)
			set.Changed = append(set.Changed, r.id)
		default:
			set.Deleted[r.id] = r.deleted
		}
	}
	s.api.start = h.now
	require.NoError(h.t, s.Apply(h.t.Context(), []engine.ChangeSet{set}, engine.Options{}))
	h.end(s)
	h.seen["events"]++
	h.tell("events: %s: %v", o.name, set.Stream.Err)
	h.requireNone(o.name+" is wrong after its events", h.oracle(o).differences(h.disk.read(lower(o.name)), false)...)
}

// repair runs verify --repair under whatever has changed since the last sync.
// It promises little by itself, but the syncs that follow have to allow for it.
func (h *history) repair() {
	check := engine.Check{Repair: true, Deep: h.random.IntN(2) == 0}
	options := local.Options{Options: engine.Options{AllowMassDelete: h.random.IntN(3) == 0}}
	h.tell("repair: deep %t", check.Deep)
	var result *local.Verification
	met, _ := h.withFaults(options.AllowMassDelete, func(s *session) { result, _ = s.Verify(h.t.Context(), options, check) })
	for _, verified := range result.Objects {
		o := (&api{objects: h.objects}).object(verified.Object)
		h.tell("  result: %s: %s %s", o.name, verified.Result, verified.Error)
		if verified.Result != local.Repaired || met[o] != "" {
			continue
		}
		h.seen["repair"]++
		if again := h.verify(o, engine.Check{Deep: check.Deep}); again.Result == local.Differs || again.Error != "" {
			h.requireNone(o.name+" differs after a repair", fmt.Sprintf("%+v", again))
		}
	}
}

func (h *history) status() *local.Status {
	s := h.start()
	status, err := local.ReadStatus(h.t.Context(), s.file)
	require.NoError(h.t, err)
	h.end(s)
	return status
}

// checkStatus requires each chosen object to be listed, and only once.
func (h *history) checkStatus() {
	status := h.status()
	for o := range h.chosen {
		listed := slices.DeleteFunc(slices.Clone(status.Objects), func(s local.ObjectStatus) bool { return !strings.EqualFold(s.Object, o.name) })
		if len(listed) != 1 {
			h.requireNone(o.name+" was chosen once", fmt.Sprintf("status lists it as %+v", listed))
		}
	}
}

// checkStaleColumns requires status to name each field that an earlier sync read, and this one did not.
func (h *history) checkStaleColumns(o *object, t *table) {
	fields := h.oracle(o).fields()
	stale := slices.DeleteFunc(h.refreshed[o], func(field string) bool { return slices.Contains(fields, field) })
	h.refreshed[o] = slices.Concat(fields, stale)
	if len(stale) == 0 || o.keyless {
		return
	}
	var named []string
	for _, object := range h.status().Objects {
		for _, doubt := range object.Doubts {
			if strings.EqualFold(object.Object, o.name) {
				named = append(named, lower(doubt.Field))
			}
		}
	}
	for _, field := range stale {
		h.seen["stale column"]++
		if !slices.Contains(named, lower(field)) || !t.columns[lower(field)] {
			h.requireNone(o.name+" has a stale column", field+" was dropped, or status does not name it")
		}
	}
}
