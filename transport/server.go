package transport

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/sched"
)

// ErrServerClosed is what Serve returns after Shutdown or Close.
var ErrServerClosed = serve.ErrServerClosed

// A Server answers requests on stream sockets, with a goroutine reading each
// connection. Only Scheduler is required. Fields must not change after Serve.
type Server struct {
	// Scheduler answers the requests.
	Scheduler sched.Scheduler
	// Intake says how far to believe what a request claims.
	Intake sched.Intake
	// Codec is the format of the frames. The zero value suits a [Client].
	Codec Codec
	// Limits bound what one peer can cost.
	Limits Limits
	// TLS, if set, makes every connection speak TLS.
	//
	// TLS encrypts each page into a record, so it makes a copy and cannot use writev.
	TLS *tls.Config
	// Logger receives panics and connections that were cut off. Nil means [slog.Default].
	Logger *slog.Logger

	core tcpconn.Server
}

// Serve accepts connections until the listener fails or the server ends, and
// closes the listener. It can be called for several listeners at once.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	config := serve.Config{Scheduler: s.Scheduler, Intake: s.Intake, Limits: serve.Limits(s.Limits), Logger: s.Logger}
	if err := s.core.Configure(config, tcpconn.NewCodec(s.Codec.Decode, s.Codec.Encode)); err != nil {
		return err
	}
	return s.core.Accept(listener, func(conn net.Conn, core *serve.Conn) error {
		go s.serve(conn, core)
		return nil
	})
}

// Shutdown stops accepting, answers the requests that have not begun with
// [sched.ErrClosed], and waits until the others have been sent in full. If ctx
// ends first it returns ctx's error, and Close ends what is left.
//
// Each connection is then half-closed, and its peer has 0.5 s to close its own side. On
// Linux that is extended, up to the write timeout, while the kernel still has bytes to
// deliver. Shutdown does not close the scheduler's gate.
func (s *Server) Shutdown(ctx context.Context) error { return s.core.Shutdown(ctx) }

// Close ends every listener, connection and request at once.
func (s *Server) Close() error {
	s.core.Close()
	return nil
}
