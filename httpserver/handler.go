package httpserver

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// Config configures a [Handler]. Only Scheduler is required.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Scheduler answers the requests.
	Scheduler sched.Scheduler
	// Intake says how far to believe what a request claims.
	Intake sched.Intake
	// Formats are offered beside json, ndjson, csv and datatable.
	Formats []Format

	// Origins are the other sites whose pages may send queries, such as "https://app.example.com".
	Origins []string
	// Hosts are the names that the server goes by, beyond localhost and IP addresses. Without TLS, a
	// request for another name is refused if it comes over loopback or from a web page. Otherwise
	// a site could point its own name at this server, and pass for the same origin.
	Hosts []string

	// MaxRequestBytes limits a request's body. Zero means 16 MiB.
	MaxRequestBytes int
	// MaxInFlight is how many requests may be open. Others get a 429. Zero means 65,536.
	MaxInFlight int
	// ReadTimeout is how long a body may take to arrive. Zero means 30 seconds.
	ReadTimeout time.Duration
	// WriteTimeout is how long a client has to take each piece of a result, of up to 1 MiB. Zero means 30 seconds.
	WriteTimeout time.Duration
	// RequestBudget bounds the memory of all requests together. Nil means 256 MiB for this handler alone.
	RequestBudget *RequestBudget

	// Logger receives panics and readers that were cut off. Nil means [slog.Default].
	Logger *slog.Logger
}

// A RequestBudget is the same type as transport.RequestBudget, so that all servers
// can share one. Its field Limit is in bytes, and zero means 256 MiB.
type RequestBudget = serve.Budget

// A Handler answers POST requests, at whatever path it is mounted.
//
// Give its [http.Server] a ReadHeaderTimeout, and for HTTP/2 a WriteByteTimeout.
// Middleware must let [http.ResponseController] reach the original writer, or a
// stuck reader cannot be cut off, and must not recover [http.ErrAbortHandler].
type Handler struct {
	core    serve.Server
	formats []Format
	guard   guard
}

// New checks config, and returns its handler.
func New(config Config) (*Handler, error) {
	h := &Handler{formats: slices.Concat(builtInFormats(), config.Formats)}
	for i, f := range h.formats {
		if f.name == "" || slices.ContainsFunc(h.formats[:i], named(f.name)) {
			return nil, fmt.Errorf("httpserver: the format %q has no name, or one that is taken", f.name)
		}
	}
	var err error
	h.guard, err = newGuard(config.Origins, config.Hosts)
	if err != nil {
		return nil, err
	}
	// A handler cannot see connections, so each request counts as one.
	err = h.core.Configure(serve.Config{Scheduler: config.Scheduler, Intake: config.Intake, Logger: config.Logger, Limits: serve.Limits{
		MaxRequestBytes: config.MaxRequestBytes, MaxConnections: config.MaxInFlight,
		ReadTimeout: config.ReadTimeout, WriteTimeout: config.WriteTimeout, RequestBudget: config.RequestBudget,
	}})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// Drain answers new and waiting requests with a 503, and lets the running ones finish. Call it just before [http.Server.Shutdown].
func (h *Handler) Drain() { h.core.Drain() }

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if h.guard.shareWith(w.Header(), r) && r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	x := newExchange(h, w, r)
	err := h.exchange(x)
	begun := x.body.close(err)
	switch {
	case err == nil:
	case begun:
		panic(http.ErrAbortHandler)
	default:
		writeError(w, err, h.core.WriteTimeout)
	}
}

func (h *Handler) exchange(x *exchange) error {
	defer x.release()
	conn := h.core.Open(h.core.MaxConnections)
	if conn == nil || conn.Refusal() != nil {
		if conn != nil {
			conn.Leave()
		}
		err := fate.NeverRan(fmt.Errorf("%w: the server has its limit of %d requests in flight", sched.ErrOverloaded, h.core.MaxConnections))
		h.core.ReportRefusal(new(sched.Request), err)
		return err
	}
	defer conn.Leave()
	conn.SetCarrier(&x.body)
	return h.core.Exchange(conn, x)
}
