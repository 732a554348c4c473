package gnetserver

import (
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/panjf2000/gnet/v2"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/sched"
)

// An engine is the event loops of one listener. It is a gnet.Client, which is
// gnet's name for loops without an acceptor.
type engine struct {
	gnet.BuiltinEventEngine
	server *tcpconn.Server
	loops  *gnet.Client
	// users is Serve and each connection. The loops outlive them all, because a
	// call to a loop that has stopped never returns.
	users sync.WaitGroup
}

func startEngine(s *tcpconn.Server, loops int) (e *engine, err error) {
	e = &engine{server: s}
	if !s.Add(e) {
		return nil, serve.ErrServerClosed
	}
	keepDefaultLogger(func() {
		e.loops, err = gnet.NewClient(e, gnet.WithNumEventLoop(loops), gnet.WithLogger(logger{s.Logger}))
		if err == nil {
			err = e.loops.Start()
		}
	})
	if err != nil {
		s.Remove(e)
		return nil, fmt.Errorf("gnetserver: %w", err)
	}
	e.users.Add(1)
	go func() {
		defer s.Remove(e)
		e.users.Wait()
		if err := e.loops.Stop(); err != nil {
			s.Logger.Warn("tablewire: an event loop failed", "error", err)
		}
	}()
	return e, nil
}

// An engine is on the roster only so that a shutdown waits for its loops, which end with their users.
func (*engine) Drain() {}
func (*engine) Close() {}

func (e *engine) admit(socket net.Conn, core *serve.Conn) error {
	if err := checkSocket(socket); err != nil {
		_ = socket.Close()
		core.Leave()
		return err
	}
	e.users.Add(1)
	c := &conn{engine: e, core: core}
	c.frames = e.server.NewConn(core, &c.socket, sched.Peer{Addr: ownZone(socket.RemoteAddr())})
	c.input = c.frames.NewFeeder()
	if core.Refusal() != nil {
		go c.refuse(socket)
	} else {
		c.enroll(socket)
	}
	return nil
}

// ownZone returns a copy of addr that is safe to keep, and gives addr a new string for its
// IPv6 zone. gnet reuses that string's bytes when it closes a connection.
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
