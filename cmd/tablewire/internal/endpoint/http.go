package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
)

const (
	queryPath = "/query"
	// maxHTTPConnections is the default of the other transports.
	maxHTTPConnections = 1 << 16
)

type httpServer struct {
	server  *http.Server
	handler *httpserver.Handler
}

func newHTTPServer(scheduler sched.Scheduler, c Config) (server, error) {
	handler, err := httpserver.New(httpserver.Config{
		Scheduler: scheduler, Intake: c.Intake, Origins: c.Origins, Hosts: c.Hosts,
		Formats:      []httpserver.Format{httpserver.NewFormat("arrow", arrowtable.ContentType, arrowtable.NewWriter)},
		WriteTimeout: c.WriteTimeout, RequestBudget: c.RequestBudget, Logger: c.Logger,
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle(queryPath, handler)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "there is no such path: send queries with POST "+queryPath, http.StatusNotFound)
	})
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	writeTimeout := cmp.Or(c.WriteTimeout, 30*time.Second)
	return &httpServer{handler: handler, server: &http.Server{
		Handler: mux, Protocols: &protocols, TLSConfig: withProtocols(c.TLS, "h2", "http/1.1"),
		HTTP2:       &http.HTTP2Config{WriteByteTimeout: writeTimeout},
		ReadTimeout: 30 * time.Second, WriteTimeout: writeTimeout, // the handler replaces both for a query
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(cmp.Or(c.Logger, slog.Default()).Handler(), slog.LevelWarn),
	}}, nil
}

func (s *httpServer) Serve(listener net.Listener) error {
	listener = netutil.LimitListener(listener, maxHTTPConnections)
	if s.server.TLSConfig != nil {
		listener = tls.NewListener(listener, s.server.TLSConfig)
	}
	return s.server.Serve(listener)
}

func (s *httpServer) Shutdown(ctx context.Context) error {
	s.handler.Drain()
	return s.server.Shutdown(ctx)
}

func (s *httpServer) Close() error { return s.server.Close() }

// withProtocols returns secure with the ALPN protocols that a client may choose, also
// after its certificates are reloaded.
func withProtocols(secure *tls.Config, protocols ...string) *tls.Config {
	if secure == nil {
		return nil
	}
	secure = secure.Clone()
	secure.NextProtos = protocols
	if current := secure.GetConfigForClient; current != nil {
		secure.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			config, err := current(hello)
			return withProtocols(config, protocols...), err
		}
	}
	return secure
}
