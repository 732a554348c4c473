package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/sched"
)

var errNeedsTLS = fmt.Errorf("%w: the server takes only TLS connections", sched.ErrBadRequest)

// serve reads one connection until it ends.
func (s *Server) serve(conn net.Conn, core *serve.Conn) {
	defer core.Leave()
	defer core.Close()
	if s.TLS != nil {
		conn = tls.Server(conn, s.TLS)
	}
	core.SetCarrier(socket{conn})

	refusal := core.Refusal()
	peer, err := handshake(conn, s.core.ReadTimeout)
	if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
		conn, refusal = notTLS.Conn, errNeedsTLS
	} else if err != nil {
		s.core.Logger.Debug("tablewire: TLS handshake failed", "peer", conn.RemoteAddr(), "error", err)
		return
	}

	frames := s.core.NewConn(core, socket{conn}, peer)
	if refusal == nil {
		refusal = frames.ReadRequests(conn)
		if !errors.Is(refusal, sched.ErrBadRequest) {
			return
		}
		_ = conn.SetReadDeadline(time.Time{})
	}
	frames.Fail(refusal)
	_, _ = io.Copy(io.Discard, conn) // until the peer or the drain closes it
}

func handshake(conn net.Conn, timeout time.Duration) (sched.Peer, error) {
	peer := sched.Peer{Addr: conn.RemoteAddr()}
	secure, ok := conn.(*tls.Conn)
	if !ok {
		return peer, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	err := secure.HandshakeContext(ctx)
	peer.TLS = new(secure.ConnectionState())
	return peer, err
}

type socket struct{ conn net.Conn }

// Drain closes the socket. It is called only during the handshake, when there is no
// request to finish.
func (s socket) Drain() { s.Close() }

func (s socket) Writer() (io.Writer, error) { return s.conn, nil }

func (s socket) CloseGracefully(limit time.Duration) {
	secure, ok := s.conn.(*tls.Conn)
	if !ok {
		tcpconn.Linger(s.conn, limit, s.Close)
		return
	}
	go func() {
		_ = secure.CloseWrite() // writes an alert, which can block for a few seconds
		tcpconn.Linger(secure.NetConn(), limit, s.Close)
	}()
}

func (s socket) Close() { closeNow(s.conn) }

// closeNow does not wait for TLS to write its closing alert.
func closeNow(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}
