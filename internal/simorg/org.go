package simorg

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// Org is a running simulated org.
type Org struct {
	url     string
	server  *http.Server
	stop    context.CancelFunc
	serving sync.WaitGroup // the accept loop and every connection
	clock   clock
	cache   pageCache

	mu         sync.Mutex
	settings   Settings
	zone       *time.Location // settings.TimeZone, once loaded
	random     *rand.Rand
	serial     int // numbers cursors, jobs and schema revisions
	rowSerial  int // apart, so that requests do not change which Ids rows get
	prefixes   int
	tables     map[string]*table // by lowercase name
	rawGlobal  []byte
	schemaTime time.Time
	schemaSeen bool // a describe was served since the last change
	bin        []binEntry
	logStart   time.Time         // the delete log's last trim
	open       map[int]time.Time // transactions that have not committed
	watchers   map[int]func(Change)
	logins     logins
	cursors    map[string]*cursor
	queries    int
	jobs       []*job
	log        []*Request
	traps      []*Trap
	calls      int
	long       longRequests
	apiUse     meter
	jobUse     meter
	byteUse    meter
}

// TB is the part of testing.TB that the package needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatal(args ...any)
	TempDir() string
}

// New starts an empty org that closes when the test ends.
func New(t TB, changes ...func(*Settings)) *Org {
	t.Helper()
	o, err := Start(changes...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(o.Close)
	return o
}

// Start starts an empty org on loopback. The caller closes it.
func Start(changes ...func(*Settings)) (*Org, error) {
	o := &Org{
		settings:   defaultSettings(),
		random:     seeded(1),
		tables:     map[string]*table{},
		schemaTime: time.Now().Truncate(time.Second),
		open:       map[int]time.Time{},
		watchers:   map[int]func(Change){},
		logins:     newLogins(),
		cursors:    map[string]*cursor{},
	}
	for _, change := range changes {
		change(&o.settings)
	}
	ctx, stop := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(o.settings.Port))
	if err != nil {
		stop()
		return nil, fmt.Errorf("start the simulated org: %w", err)
	}
	o.url, o.stop = "http://"+listener.Addr().String(), stop
	o.server = &http.Server{
		Handler:           http.HandlerFunc(o.serveHTTP),
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState:         o.countConnection,
	}
	o.serving.Go(func() { _ = o.server.Serve(listener) })
	return o, nil
}

func (o *Org) countConnection(_ net.Conn, state http.ConnState) {
	if state == http.StateNew {
		o.serving.Add(1)
	}
	if state == http.StateClosed || state == http.StateHijacked {
		o.serving.Done()
	}
}

// Close ends every request, held ones too, and waits for them.
func (o *Org) Close() {
	_ = o.server.Close() // first, so that no held request gets its reply
	o.stop()
	o.serving.Wait()
}

// URL is the org's login and instance address, such as http://127.0.0.1:41234.
func (o *Org) URL() string { return o.url }

// ID is the org's 18-character Id.
func (o *Org) ID() string { return o.currentSettings().OrgID }

// RefreshSandbox gives the org another Id on the same host, and ends every
// access token. Rows and refresh tokens stay.
func (o *Org) RefreshSandbox() {
	o.Configure(func(s *Settings) { s.OrgID = OtherOrgID })
	o.ExpireTokens()
}

// Config returns a source config: domain_url, client_id, client_secret and the
// current refresh_token. Extra settings are laid over it; a nil value removes a key.
func (o *Org) Config(extra ...map[string]any) []byte {
	config := map[string]any{
		"domain_url":    o.url,
		"client_id":     ClientID,
		"client_secret": ClientSecret,
		"refresh_token": o.RefreshToken(),
	}
	for _, settings := range extra {
		maps.Copy(config, settings)
	}
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
	return append(must(json.MarshalIndent(config, "", "  ")), '\n')
}

// ConfigFile writes [Org.Config] into a new temporary folder and returns its path.
func (o *Org) ConfigFile(t TB, extra ...map[string]any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, o.Config(extra...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// lock also applies what the passing of time has done since the last call.
func (o *Org) lock() (unlock func()) {
	o.mu.Lock()
	o.expireBin()
	return o.mu.Unlock
}

func (o *Org) nextSerial() int {
	o.serial++
	return o.serial
}

func seeded(seed uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0))
}

func misuse(format string, args ...any) {
	panic("simorg: " + fmt.Sprintf(format, args...))
}

func must[T any](value T, err error) T {
	if err != nil {
		misuse("%v", err)
	}
	return value
}
