package gnetserver

import (
	"cmp"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync"

	"github.com/panjf2000/gnet/v2"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/transport"
)

// An engine is the event loops of one listener. It is a gnet.Client, which is
// gnet's name for loops without an acceptor.
type engine struct {
	gnet.BuiltinEventEngine
	server   *Server
	config   *tcpconn.Config
	listener net.Listener
	loops    *gnet.Client
	// users is Serve and each connection. The loops outlive them all, because a
	// call to a loop that has stopped never returns.
	users sync.WaitGroup
}

func startEngine(s *Server, config *tcpconn.Config, listener net.Listener) (e *engine, err error) {
	e = &engine{server: s, config: config, listener: listener}
	if !s.group.Add(e) {
		return nil, transport.ErrServerClosed
	}
	keepDefaultLogger(func() {
		loops := cmp.Or(s.Loops, runtime.GOMAXPROCS(0))
		if e.loops, err = gnet.NewClient(e, gnet.WithNumEventLoop(loops), gnet.WithLogger(logger{config.Logger})); err == nil {
			err = e.loops.Start()
		}
	})
	if err != nil {
		s.group.Remove(e)
		return nil, fmt.Errorf("gnetserver: %w", err)
	}
	e.users.Add(1)
	go func() {
		defer s.group.Remove(e)
		e.users.Wait()
		if err := e.loops.Stop(); err != nil {
			config.Logger.Warn("tablewire: an event loop failed", "error", err)
		}
	}()
	return e, nil
}

func (e *engine) Drain() { e.Close() }
func (e *engine) Close() { _ = e.listener.Close() }

func (e *engine) admit(socket net.Conn) {
	c := newConn(e, socket.RemoteAddr())
	excess := e.server.open.Add(1) - int64(e.config.MaxConnections)
	e.users.Add(1)
	switch {
	case !e.server.group.Add(c.core) || excess > serve.MaxRefusals:
		_ = socket.Close()
		c.end()
	case excess > 0:
		go c.refuse(socket)
	default:
		c.enroll(socket)
	}
}

// ownZone gives addr a zone of its own, since gnet recycles that string's bytes when it closes a connection.
func ownZone(addr net.Addr) net.Addr {
	tcp, ok := addr.(*net.TCPAddr)
	if !ok || tcp.Zone == "" {
		return addr
	}
	kept := *tcp
	tcp.Zone = strings.Clone(tcp.Zone)
	return &kept
}

func connOf(in gnet.Conn) *conn { return in.Context().(*conn) }

func (e *engine) OnOpen(in gnet.Conn) ([]byte, gnet.Action) { return nil, connOf(in).opened(in) }

func (e *engine) OnTraffic(in gnet.Conn) gnet.Action { return connOf(in).read(in) }

func (e *engine) OnClose(in gnet.Conn, _ error) gnet.Action {
	connOf(in).leftLoop()
	return gnet.None
}
