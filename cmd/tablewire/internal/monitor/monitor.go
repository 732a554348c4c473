// Package monitor serves a node's monitoring pages over HTTP: /metrics for Prometheus,
// /healthz for load balancers, and /status, a JSON document of what waits and runs.
//
// [New] has the routes. status.go and cluster.go build the status from the gate's
// statistics, and bound its size. json.go writes it so that it is safe to print in a
// terminal.
package monitor

import (
	"cmp"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// maxConnections keeps monitoring from using up the descriptors that queries need.
const maxConnections = 256

// A Server answers /metrics, /healthz and /status.
type Server struct {
	http     *http.Server
	secure   *tls.Config
	registry *prometheus.Registry
}

// New returns the server for a gate and its metrics. Without TLS, secure is nil.
//
// /healthz fails only while the gate is closed. A stale view of the cluster does not fail
// it. /status reads the counts and the requests one after the other, so they can differ
// slightly.
func New(g *gate.Gate, metrics prometheus.Collector, secure *tls.Config, logger *slog.Logger) *Server {
	errorLog := slog.NewLogLogger(cmp.Or(logger, slog.Default()).Handler(), slog.LevelWarn)
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorLog: errorLog}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if g.Stats().Closed {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, newStatus(g.Stats(), g.Requests()))
	})
	return &Server{secure: secure, registry: registry, http: &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			mux.ServeHTTP(w, r)
		}),
		ReadTimeout:    10 * time.Second, // bounds the TLS handshake and the headers too
		WriteTimeout:   30 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       errorLog,
	}}
}

// Watch adds the metrics of the node's request budget. They are not in prommetrics, which knows no transport.
func (s *Server) Watch(budget *transport.RequestBudget) {
	gauge := func(name, help string, read func() int64) {
		s.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) }))
	}
	gauge("tablewire_request_memory_in_use_bytes", "What requests hold that are arriving, waiting or running.", budget.InUse)
	if budget.Limit != 0 {
		gauge("tablewire_request_memory_limit_bytes", "What those requests may hold together.", func() int64 { return budget.Limit })
	}
}

// Serve answers on listener until Close. Connections past the limit wait in its backlog.
func (s *Server) Serve(listener net.Listener) error {
	listener = netutil.LimitListener(listener, maxConnections)
	if s.secure != nil {
		listener = tls.NewListener(listener, s.secure)
	}
	return s.http.Serve(listener)
}

// Close closes the listener and every connection.
func (s *Server) Close() error { return s.http.Close() }
