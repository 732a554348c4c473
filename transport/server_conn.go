package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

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

func (c *serverConn) serve(overLimit bool) {
	conn := c.socket.conn
	peer, err := c.handshake()
	if err != nil {
		c.config.Logger.Debug("tablewire: TLS handshake failed", "peer", conn.RemoteAddr(), "error", err)
		return
	}
	core := tcpconn.New(context.Background(), c.config, c.socket, peer)
	c.mu.Lock()
	c.core = core
	c.mu.Unlock()

	if overLimit {
		err = c.config.TooManyConnections()
	} else if err = c.readRequests(core); !errors.Is(err, sched.ErrBadRequest) {
		return
	}
	core.Fail(err)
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

func (c *serverConn) readRequests(core *tcpconn.Conn) error {
	frames := tcpconn.NewReader(c.config, c.socket.conn)
	for {
		for eased := core.Congestion(); eased != nil; eased = core.Congestion() {
			<-eased
		}
		frame, err := frames.Next()
		if err != nil {
			return err
		}
		core.Handle(frame)
	}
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

func (s socket) CloseGracefully() {
	time.AfterFunc(tcpconn.Linger, s.Close)
	if half, ok := s.conn.(interface{ CloseWrite() error }); ok {
		go func() { _ = half.CloseWrite() }() // TLS writes an alert, which can block
	}
}

func (s socket) Close() { closeNow(s.conn) }

// closeNow does not wait for TLS to write its closing alert.
func closeNow(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}
