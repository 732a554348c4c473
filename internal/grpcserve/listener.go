package grpcserve

import (
	"context"
	"net"
	"time"

	"github.com/tablewire/tablewire/internal/serve"
)

type watchedListener struct {
	net.Listener
	conns     *Connections
	roster    *serve.Roster
	limits    serve.Limits
	listening context.Context // ends with Close
	stop      context.CancelFunc
}

// Watch wraps listener, so that its connections are counted and can be closed.
func (cs *Connections) Watch(listener net.Listener, roster *serve.Roster, limits serve.Limits) net.Listener {
	l := &watchedListener{Listener: listener, conns: cs, roster: roster, limits: limits}
	l.listening, l.stop = context.WithCancel(context.Background())
	return l
}

// Close is the first thing that gRPC does to stop, before it waits for handshakes.
func (l *watchedListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

// refusalTime is how long a connection past the limit stays open, so that its first calls learn why.
const refusalTime = time.Second

func (l *watchedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if core := l.roster.Open(l.limits.MaxConnections); core != nil {
			return l.watch(conn, core), nil
		}
		_ = conn.Close()
	}
}

func (l *watchedListener) watch(conn net.Conn, core *serve.Conn) net.Conn {
	s := &socket{
		Conn: conn, entry: &Conn{Conn: core, owner: l.conns, refs: 1},
		listening: l.listening, ready: newReadyReader(conn),
	}
	if inner, ok := conn.(*socket); ok { // of another service on the same server
		s.entry.outflow = inner.entry.outflow
	} else {
		s.entry.outflow = newOutflow(conn, l.limits.WriteTimeout, func() { _ = s.Close() })
	}
	setUserTimeout(conn, l.limits.WriteTimeout)
	core.SetCarrier(carrier{s})
	if core.Refusal() != nil {
		time.AfterFunc(refusalTime, core.HangUp)
	}
	return s
}
