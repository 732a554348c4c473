package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/sched"
)

// A serverConn reads one connection and feeds the shared core.
type serverConn struct {
	config *tcpconn.Config
	socket socket

	mu   sync.Mutex
	core *tcpconn.Conn // nil until the handshake is over
}

func newServerConn(config *tcpconn.Config, conn net.Conn, tlsConfig *tls.Config) *serverConn {
	if tlsConfig != nil {
		conn = tls.Server(conn, tlsConfig)
	}
	return &serverConn{config: config, socket: socket{conn}}
}

var errNeedsTLS = fmt.Errorf("%w: the server takes only TLS connections", sched.ErrBadRequest)

func (c *serverConn) serve(overLimit bool) {
	conn := c.socket.conn
	var refusal error
	peer, err := c.handshake()
	if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
		conn, refusal = notTLS.Conn, errNeedsTLS
	} else if err != nil {
		c.config.Logger.Debug("tablewire: TLS handshake failed", "peer", conn.RemoteAddr(), "error", err)
		return
	} else if overLimit {
		refusal = serve.TooManyConnections(c.config.MaxConnections)
	}
	core := tcpconn.New(context.Background(), c.config, socket{conn}, peer)
	c.mu.Lock()
	c.core = core
	c.mu.Unlock()

	if refusal == nil {
		if refusal = core.ReadRequests(conn); !errors.Is(refusal, sched.ErrBadRequest) {
			return
		}
		_ = conn.SetReadDeadline(time.Time{})
	}
	core.Fail(refusal)
	_, _ = io.Copy(io.Discard, conn) // until the peer or the drain closes it
}

func (c *serverConn) handshake() (sched.Peer, error) {
	peer := sched.Peer{Addr: c.socket.conn.RemoteAddr()}
	secure, ok := c.socket.conn.(*tls.Conn)
	if !ok {
		return peer, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.config.ReadTimeout)
	defer cancel()
	err := secure.HandshakeContext(ctx)
	peer.TLS = new(secure.ConnectionState())
	return peer, err
}

func (c *serverConn) Drain() { c.end((*tcpconn.Conn).Drain) }
func (c *serverConn) Close() { c.end((*tcpconn.Conn).Close) }

func (c *serverConn) end(how func(*tcpconn.Conn)) {
	c.mu.Lock()
	core := c.core
	if core == nil {
		c.socket.Close()
	}
	c.mu.Unlock()
	if core != nil {
		how(core)
	}
}

type socket struct{ conn net.Conn }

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
