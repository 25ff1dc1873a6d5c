package metrics

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"source-salesforce/internal/fault"
)

const (
	loopback = "127.0.0.1"
	// A client that is slower than clientPatience loses its connection.
	clientPatience = 30 * time.Second
	maxHeaderBytes = 64 << 10
)

// listenAddress takes PORT, :PORT, HOST:PORT, or the URL that a scraper is given. Without a host it is loopback.
func listenAddress(typed string) (string, error) {
	address := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "http://")
	address, _, _ = strings.Cut(address, "/")
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fault.Configf("--listen has %q, which is no port or HOST:PORT for plain HTTP", typed).
			Fix("Write 9464 for this machine only, or 0.0.0.0:9464 for every network.")
	}
	return net.JoinHostPort(cmp.Or(host, loopback), port), nil
}

// Server serves /metrics and /healthz.
type Server struct {
	// Address is where it listens.
	Address net.Addr
	http    *http.Server
	serving sync.WaitGroup
}

// Listen starts a Server, which runs until Close.
func (m *Monitor) Listen(ctx context.Context, typed string) (*Server, error) {
	address, err := listenAddress(typed)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fault.Configf("cannot serve metrics: %w", err).Fix("Give --listen a free port, and a host that is this machine's.")
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", m.serveHealth)
	s := &Server{Address: listener.Addr()}
	s.http = &http.Server{Handler: routes, ReadTimeout: clientPatience, WriteTimeout: clientPatience, MaxHeaderBytes: maxHeaderBytes}
	s.serving.Go(func() { _ = s.http.Serve(listener) }) // If it ends early, the scrapes fail, and that is the alert.
	return s, nil
}

func (m *Monitor) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if reason := m.stuck(); reason != "" {
		http.Error(w, "stuck: "+reason, http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // The client may have gone.
}

// Close drops the connections, and waits for the Server to end.
func (s *Server) Close() {
	_ = s.http.Close() // Nothing is lost with a scrape.
	s.serving.Wait()
}
