package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync/atomic"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/sched"
)

// ErrServerClosed is what Serve returns after Shutdown or Close.
var ErrServerClosed = tcpconn.ErrServerClosed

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
	TLS *tls.Config
	// Logger receives panics and connections that were cut off. Nil means [slog.Default].
	Logger *slog.Logger

	group  tcpconn.Group // of listeners and connections
	open   atomic.Int64  // connections
	budget RequestBudget // for all its listeners, unless Limits has one
}

// Serve accepts connections until the listener fails or the server ends, and
// closes the listener. It can be called for several listeners at once.
func (s *Server) Serve(listener net.Listener) error {
	l := &acceptor{listener}
	defer l.Close()
	limits := tcpconn.Limits(s.Limits)
	limits.RequestBudget = cmp.Or(limits.RequestBudget, &s.budget)
	config, err := tcpconn.NewConfig(s.Scheduler, s.Intake, tcpconn.NewCodec(s.Codec.Decode, s.Codec.Encode), limits, s.Logger)
	if err != nil {
		return err
	}
	if !s.group.Add(l) {
		return ErrServerClosed
	}
	defer s.group.Remove(l)
	for {
		conn, err := tcpconn.Accept(listener, config.Logger)
		if err != nil {
			if s.group.Ending() {
				return ErrServerClosed
			}
			return err
		}
		c := newServerConn(config, conn, s.TLS)
		if !s.group.Add(c) {
			c.Close()
			continue
		}
		excess := s.open.Add(1) - int64(config.MaxConnections)
		go func() {
			defer s.group.Remove(c)
			defer s.open.Add(-1)
			defer c.Close()
			if excess <= serve.MaxRefusals {
				c.serve(excess > 0)
			}
		}()
	}
}

// Shutdown stops accepting, answers the requests that have not begun with
// [sched.ErrClosed], and waits until the others have been sent in full. If ctx
// ends first it returns ctx's error, and Close ends what is left.
func (s *Server) Shutdown(ctx context.Context) error { return s.group.Shutdown(ctx) }

// Close ends every listener, connection and request at once.
func (s *Server) Close() error {
	s.group.Close()
	return nil
}

type acceptor struct{ listener net.Listener }

func (a *acceptor) Drain() { a.Close() }
func (a *acceptor) Close() { _ = a.listener.Close() }
