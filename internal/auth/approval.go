package auth

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
)

// approval waits for the redirect that ends a login in the browser, whether it
// reaches the loopback callback or is pasted.
type approval struct {
	state   string
	secrets *secrets
	answers chan url.Values
}

func newApproval(state string, secrets *secrets) *approval {
	return &approval{state: state, secrets: secrets, answers: make(chan url.Values, 1)}
}

// listen serves the callback, and returns its URL with a port of 0 filled in.
func (a *approval) listen(ctx context.Context, callback string) (actual string, stop func(), err error) {
	target, err := url.Parse(callback)
	if err != nil || target.Scheme != "http" || !config.IsLoopback(target.Hostname()) {
		return "", nil, errors.New("oauth_callback is not an http URL on this machine")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), "80")))
	if err != nil {
		return "", nil, err
	}
	if target.Port() == "0" {
		target.Host = listener.Addr().String()
		callback = target.String()
	}
	server := &http.Server{Handler: a, ReadHeaderTimeout: replyGrace}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	return callback, func() {
		// Give the page a second to be sent. Waiting for every connection to close
		// would take long, as browsers keep spare ones open.
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(brief)
		_ = server.Close()
		serving.Wait()
	}, nil
}

func (a *approval) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.offer(r.URL.Query()) != nil {
		http.Error(w, "This is not the login that source-salesforce is waiting for.", http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, "source-salesforce has Salesforce's answer. Close this tab and return to the terminal.\n")
}

// offer takes the query of a redirect, if it answers this login.
func (a *approval) offer(query url.Values) error {
	switch {
	case query.Get("code") == "" && query.Get("error") == "":
		return fault.Configf("that address has no code").Fix("Paste the whole address that the browser shows after you allow access.")
	case query.Get("state") != a.state:
		return fault.Configf("that address has the state of another login").Fix("Use the link that this run printed.")
	}
	select {
	case a.answers <- query:
	default:
	}
	return nil
}

// await returns the authorization code.
func (a *approval) await(ctx context.Context, in io.Reader, listening bool, say func(string, ...any)) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := readLines(ctx, in)
	var mistake error
	for {
		select {
		case query := <-a.answers:
			return a.code(query)
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case line, open := <-lines:
			switch {
			case open:
				_, rawQuery, _ := strings.Cut(strings.Trim(line, `"'<>`), "?")
				rawQuery, _, _ = strings.Cut(rawQuery, "#")
				query, _ := url.ParseQuery(rawQuery)
				mistake = a.offer(query)
				if mistake == nil {
					return a.code(query)
				}
				say("%v", mistake)
			case mistake != nil:
				return "", mistake
			case !listening:
				return "", fault.Configf("the input ended before an address was pasted").Fix("Run the login in a terminal, or set oauth_callback to a free port on localhost.")
			default:
				lines = nil
			}
		}
	}
}

func (a *approval) code(query url.Values) (string, error) {
	if query.Get("error") == "" {
		return query.Get("code"), nil
	}
	refusal := a.secrets.quote(query.Get("error"), query.Get("error_description"))
	return "", fault.Configf("the login was refused: %s", refusal).Fix("%s", remedyFor(refusal, config.FlowNone))
}

// readLines yields the lines that are not blank. Its goroutine cannot be waited
// for, because nothing interrupts a read from a terminal.
func readLines(ctx context.Context, in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		if in == nil {
			return
		}
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			if line := strings.TrimSpace(scanner.Text()); line != "" {
				select {
				case lines <- line:
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	return lines
}
