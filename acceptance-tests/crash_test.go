package acceptance

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

var (
	crashKills = flag.Int("crash.kills", 8, "kills in each crash test")
	// crashStretch is how often the copy is brought to rest and compared.
	crashStretch = flag.Int("crash.stretch", 10, "kills between two comparisons")
	crashSeed    = flag.Uint64("crash.seed", 1, "seed of the org's changes and of the kills' places")
)

const fuseStep = 40

var aims = []simorg.Kind{
	simorg.KindLimits, simorg.KindDescribe, simorg.KindDeleted, simorg.KindCount, simorg.KindQuery, simorg.KindQueryMore,
	simorg.KindJobCreate, simorg.KindJobPoll, simorg.KindJobResults, simorg.KindJobResults, simorg.KindJobDelete,
}

// storm is an org that changes at every request, and kills whatever reads it.
type storm struct {
	*world
	mutator *simorg.Mutator
	dice    *rand.Rand
	// phases counts the kills by the last request before them.
	phases map[simorg.Kind]int

	mu   sync.Mutex
	calm bool
	// fuse burns down with each request, and fastest with those of the aimed kind.
	// blown then gets the last one's kind.
	fuse  int
	aimed simorg.Kind
	blown chan simorg.Kind
}

func newStorm(t *testing.T) *storm {
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes, s.BulkPageRows, s.JobPolls = []int{17, 9}, 13, 1 })
	s := &storm{world: w, mutator: w.NewMutator(*crashSeed), dice: rand.New(rand.NewPCG(*crashSeed, 0)), phases: map[simorg.Kind]int{}, calm: true}
	w.Inject(simorg.Fault{Times: simorg.Always, After: func(request simorg.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.calm {
			return
		}
		s.mutator.Step()
		lit := s.fuse > 0
		if s.fuse--; request.Kind == s.aimed {
			s.fuse -= fuseStep
		}
		if lit && s.fuse <= 0 {
			s.blown <- request.Kind
		}
	}})
	t.Cleanup(func() { t.Logf("seed %d; kills by the last request before them: %v", *crashSeed, s.phases) })
	return s
}

func oneOf[T any](s *storm, options ...T) T { return options[s.dice.IntN(len(options))] }

// vary picks settings that take the next run through other phases.
func (s *storm) vary(fixed settings) settings {
	varied := settings{"api": oneOf(s, "auto", "rest", "bulk", "bulk"), "sweep_interval": oneOf(s, "never", "never", "PT0S")}
	maps.Copy(varied, fixed)
	return varied
}

// strike kills the processes some requests and milliseconds into their run. It
// reports false if they ended first, which they must do with success.
func (s *storm) strike(start func() []*process, idle func()) bool {
	blown := make(chan simorg.Kind, 1)
	s.mu.Lock()
	s.calm, s.fuse, s.aimed, s.blown = false, fuseStep*(1+s.dice.IntN(3)), aims[s.dice.IntN(len(aims))], blown
	s.mu.Unlock()
	processes := start()
	victim := processes[s.dice.IntN(len(processes))]
	// The longer delays reach the commits and the closing, after the last request.
	delay := time.Duration(s.dice.IntN(1<<s.dice.IntN(10))) * time.Millisecond
	var phase simorg.Kind
	for phase == "" {
		select {
		case phase = <-blown:
			time.Sleep(delay)
		case <-processes[len(processes)-1].ended:
			phase = "none"
		case <-time.After(200 * time.Millisecond):
			idle()
		}
	}
	victim.kill()
	killed := victim.wait() == -1
	for _, p := range processes {
		if code := p.wait(); !killed {
			require.Zero(s.t, code, p.tail())
		}
	}
	if killed {
		s.phases[phase]++
	}
	return killed
}

// rage strikes until enough kills have landed, and settles and checks the copy at intervals.
func (s *storm) rage(strike func() bool, settle func()) {
	for kills := 0; kills < *crashKills; {
		if !strike() {
			continue
		}
		if kills++; kills%*crashStretch != 0 && kills != *crashKills {
			continue
		}
		s.mu.Lock()
		s.calm = true
		s.mu.Unlock()
		s.mutator.Settle()
		settle()
		s.requireMirrored(s.mutator.Objects()...)
		// Every third stretch is a first load again.
		if kills%(3**crashStretch) == 0 {
			require.NoError(s.t, os.Remove(s.db))
		}
	}
}

func TestKilledSyncsLoseNothing(t *testing.T) {
	s := newStorm(t)
	history := settings{"objects": settings{"Alpha__c": settings{"history": true}}}
	s.rage(func() bool {
		s.set(s.vary(history))
		return s.strike(func() []*process { return []*process{s.local("sync")} }, func() {})
	}, func() {
		// A sweep would cover up for whatever the killed runs lost.
		s.set(settings{"sweep_interval": "never", "objects": history["objects"]})
		s.sync()
		s.local("verify", "--deep").exits(0)
		require.Equal(t, s.value(`SELECT count(*) FROM alpha__c`), s.value(`SELECT count(*) FROM history.alpha__c WHERE _valid_to IS NULL`))
	})
}

func TestKilledSyncsLoseNothingBesideAReader(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	s := newStorm(t)
	s.sync()
	s.rage(func() bool {
		s.set(s.vary(nil))
		if _, err := os.Stat(s.db); err != nil {
			s.sync()
		}
		// The reader comes after the last kill, so it often holds a file that has a log.
		notebook := s.hold(forReading)
		before := digestOf(t, notebook, "alpha__c")
		killed := s.strike(func() []*process { return []*process{s.local("sync")} }, func() {})
		require.Equal(t, before, digestOf(t, notebook, "alpha__c"))
		require.NoError(t, notebook.Close())
		return killed
	}, func() {
		s.set(settings{"sweep_interval": "never"})
		notebook := s.hold(forReading)
		s.sync()
		require.NoError(t, notebook.Close())
		s.requireOnlyTheDatabase()
	})
}

func TestKilledStreamersLoseNothing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	s := newStorm(t)
	bus := s.stream(nil, s.mutator.Objects()...)
	bus.SetKeepalive(50 * time.Millisecond)
	s.rage(func() bool {
		s.set(s.vary(settings{"streaming": true, "pubsub_endpoint": bus.Addr(), "poll_interval": "PT1H"}))
		return s.strike(func() []*process { return []*process{s.local("sync", "--follow")} }, func() { s.mutator.Step() })
	}, func() {
		s.set(settings{"streaming": true, "pubsub_endpoint": bus.Addr(), "sweep_interval": "never"})
		follower := s.follow()
		s.Insert("Alpha__c", nil)
		s.awaitMirrored(s.mutator.Objects()...)
		follower.signal(syscall.SIGTERM).exits(0)
	})
	require.Positive(t, bus.Counters().Delivered)
}

func TestKilledPipesLoseNothing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	s := newStorm(t)
	echoed := states{}
	var write *process
	pipe := func() []*process {
		if _, err := os.Stat(s.db); err != nil {
			clear(echoed)
		}
		out, in, err := os.Pipe()
		require.NoError(t, err)
		read := s.prepareRead(echoed)
		read.cmd.Stdout, write = in, s.prepareWrite().reading(out)
		started := []*process{read.start(), write.start()}
		require.NoError(t, in.Close())
		require.NoError(t, out.Close())
		return started
	}
	keepEchoes := func() {
		lines := bufio.NewScanner(strings.NewReader(write.stdout.String()))
		for lines.Scan() {
			var m message
			if json.Unmarshal(lines.Bytes(), &m) == nil {
				echoed.take(t, []message{m})
			}
		}
	}
	rediscover := func() {
		s.mu.Lock()
		s.calm = true
		s.mu.Unlock()
		s.set(s.vary(settings{"emit_purged": true}))
		s.configure(airbyte.Incremental)
	}
	s.rage(func() bool {
		rediscover()
		defer keepEchoes()
		if _, err := os.Stat(s.db); err == nil && s.dice.IntN(2) == 0 {
			notebook := s.hold(forReading)
			defer func() { require.NoError(t, notebook.Close()) }()
		}
		return s.strike(pipe, func() {})
	}, func() {
		rediscover()
		for _, p := range pipe() {
			p.exits(0)
		}
		keepEchoes()
	})
}

func TestAnInterruptedFirstLoadDoesNotStartOver(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"kill": syscall.SIGKILL, "ctrl-c": syscall.SIGINT} {
		for api, kind := range map[string]simorg.Kind{"rest": simorg.KindQueryMore, "bulk": simorg.KindJobResults} {
			t.Run(name+" "+api, func(t *testing.T) {
				w := newWorld(t, func(s *simorg.Settings) { s.PageSizes, s.BulkPageRows = []int{10}, 10 })
				w.set(settings{"api": api})
				ids := w.fill("Account", 100)
				trap := w.Inject(simorg.Fault{Kind: kind, Skip: 6, Hold: true})
				first := w.local("sync")
				await(t, trap.Hit(), "the held page")
				if signal == syscall.SIGKILL {
					eventually(t, "the pages before it are committed", func() bool { return committedRows(w, `SELECT id FROM account`) >= 60 })
				}
				if code := first.signal(signal).wait(); signal == syscall.SIGINT {
					require.Equal(t, exitTransient, code, first.tail())
				}
				trap.Remove()
				w.Update("Account", slices.Min(ids), simorg.Values{"Name": "edited meanwhile"})
				w.Advance(time.Hour)
				w.ResetLog()
				w.sync()
				w.requireMirrored("Account")
				require.LessOrEqual(t, w.served(), 41)
			})
		}
	}
}

func TestAnInterruptedSweepDoesNotStartOver(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	const rows, page, pagesListed = 4000, 500, 6
	for name, c := range map[string]struct {
		api         string
		kind        simorg.Kind
		skip        int
		signal      syscall.Signal
		listingLost bool
	}{
		"kill rest":    {"rest", simorg.KindQueryMore, pagesListed - 1, syscall.SIGKILL, false},
		"ctrl-c bulk":  {"bulk", simorg.KindJobResults, pagesListed, syscall.SIGINT, false},
		"lost listing": {"rest", simorg.KindQueryMore, pagesListed - 1, syscall.SIGINT, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *simorg.Settings) { s.PageSizes, s.BulkPageRows = []int{page}, page })
			ids := w.fill("Account", rows)
			w.sync()
			// One row vanishes from the part that is listed first, and one from the rest.
			w.Vanish("Account", slices.Min(ids))
			w.Vanish("Account", slices.Max(ids))
			w.set(settings{"api": c.api, "sweep_interval": "PT0S"})
			trap := w.Inject(simorg.Fault{Kind: c.kind, Hold: true, Skip: c.skip, Match: func(r simorg.Request) bool {
				return !strings.Contains(r.SOQL, "Name")
			}})
			first := w.local("sync")
			await(t, trap.Hit(), "the held page")
			eventually(t, "the pages before it are noted", func() bool {
				return committedRows(w, `FROM _sync.state WHERE state::VARCHAR LIKE '%"listed":{"rows":3000,%'`) == 1
			})
			require.NotZero(t, first.signal(c.signal).wait())
			trap.Remove()
			listings, err := filepath.Glob(w.db + ".sweep-*")
			require.NoError(t, err)
			require.Len(t, listings, 1)
			if c.listingLost {
				require.NoError(t, os.Remove(listings[0]))
			}

			// A row that came after its place was listed is not taken for a leftover.
			w.add("Account", 1)
			w.set(settings{"api": c.api, "sweep_interval": "never"})
			w.ResetLog()
			w.sync()
			w.requireMirrored("Account")
			require.Equal(t, "2", w.value(`SELECT count(*) FROM account WHERE _deleted_by = 'sweep'`))
			require.Equal(t, c.listingLost, w.served() > rows/2, w.served())
			w.requireOnlyTheDatabase()
		})
	}
}

// committedRows counts the rows that a query would find after a kill, in a copy of the file that a sync holds.
func committedRows(w *world, query string) int {
	for _, suffix := range []string{"", ".wal"} {
		content, _ := os.ReadFile(w.db + suffix) // there may be no log
		w.file("copy.duckdb"+suffix, content)
	}
	stored, _ := tryQuery(w.dir+"/copy.duckdb", query)
	return len(stored)
}

func TestAFullDiskIsAClearErrorAndLeavesAFileThatOpens(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	w := newWorld(t, func(s *simorg.Settings) { s.PageSizes = []int{200} })
	w.fill("Account", 10, simorg.Field{Name: "Noise__c", Type: simorg.TextArea, Length: 32768})
	w.sync()
	noise := rand.NewChaCha8([32]byte{})
	w.InsertMany("Account", 600, func(int) simorg.Values {
		text := make([]byte, 12_000)
		_, _ = noise.Read(text)
		return simorg.Values{"Noise__c": base64.StdEncoding.EncodeToString(text)}
	})
	// A limit on the size of files fails a write as a full disk does, and needs no mount.
	limited := prepare(t, w.dir, "sync", "--config", w.config, "--db", w.db)
	limited.cmd.Path, limited.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' XFSZ; ulimit -f 8000; exec "$@"`, "sh"}, limited.cmd.Args...)
	require.NotZero(t, limited.start().wait())
	limited.says("disk")
	require.NotEmpty(t, w.query(`SELECT id FROM account`))
	w.sync()
	w.requireMirrored("Account")
}
