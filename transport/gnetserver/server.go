package gnetserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

var errNoTLS = errors.New("gnetserver: gnet has no TLS; use transport.Server, or end TLS in a proxy")

// A Server is a [transport.Server] on event loops. Only Scheduler is required.
// Fields must not change after Serve.
//
// Codec.Decode, Intake.Check and the Scheduler's SubmitResponse run on a loop,
// where they hold up many connections, so they must not block.
//
// A connection needs a second file descriptor from when it sends anything until it has been
// quiet for 100 to 200 ms. It is dropped if none can be had.
type Server struct {
	// Scheduler answers the requests.
	Scheduler sched.Scheduler
	// Intake says how far to believe what a request claims.
	Intake sched.Intake
	// Codec is the format of the frames. The zero value suits a [transport.Client].
	Codec transport.Codec
	// Limits bound what one peer can cost.
	Limits transport.Limits
	// TLS must be nil. It is here so that asking for it is an error, and never plain text.
	TLS *tls.Config
	// Loops is how many event loops each call of Serve runs. Zero means GOMAXPROCS.
	Loops int
	// Logger receives panics and connections that were cut off. Nil means [slog.Default].
	Logger *slog.Logger

	core tcpconn.Server
}

// Serve accepts connections until the listener fails or the server ends, and
// closes the listener, which must give plain TCP or Unix connections. After
// Shutdown or Close it returns [transport.ErrServerClosed].
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	if err := s.configure(); err != nil {
		return err
	}
	e, err := startEngine(&s.core, cmp.Or(s.Loops, runtime.GOMAXPROCS(0)))
	if err != nil {
		return err
	}
	defer e.users.Done()
	return s.core.Accept(listener, e.admit)
}

func (s *Server) configure() error {
	switch {
	case s.TLS != nil:
		return errNoTLS
	case runtime.GOOS == "windows":
		return errors.New("gnetserver: gnet has no event loops on Windows; use transport.Server")
	case s.Loops < 0:
		return fmt.Errorf("gnetserver: Loops is %d, and cannot be negative", s.Loops)
	}
	config := serve.Config{Scheduler: s.Scheduler, Intake: s.Intake, Limits: serve.Limits(s.Limits), Logger: s.Logger}
	return s.core.Configure(config, tcpconn.NewCodec(s.Codec.Decode, s.Codec.Encode))
}

func checkSocket(socket net.Conn) error {
	switch socket.(type) {
	case *net.TCPConn, *net.UnixConn:
		return nil
	case *tls.Conn:
		return errNoTLS
	default:
		return fmt.Errorf("gnetserver: the listener gave a %T, and gnet needs a plain TCP or Unix connection", socket)
	}
}

// Shutdown is as [transport.Server.Shutdown].
func (s *Server) Shutdown(ctx context.Context) error { return s.core.Shutdown(ctx) }

// Close ends every listener, connection and request at once.
func (s *Server) Close() error {
	s.core.Close()
	return nil
}
