package grpcstream

import (
	"context"
	"net"
	"time"

	"github.com/tablewire/tablewire/internal/serve"
)

// Listener wraps the listener that the gRPC server will serve, so that the
// service can limit connections, and close that of a reader that is stuck. The
// service's other calls on it first get one more write timeout to finish, unless
// a higher priority needs what the stuck one holds. When the server stops, it
// also closes the connections that are still in their handshake.
//
// It also lets the service charge requests to its [RequestBudget] while they arrive.
//
// Without it a stuck call still ends at the write timeout and frees its pool
// slot, but gRPC keeps its last message, which stays charged until the peer
// reads it or disconnects. And a peer that connects and says nothing holds up
// Stop and GracefulStop for gRPC's connection timeout, two minutes by default.
func (s *Service) Listener(listener net.Listener) net.Listener {
	return s.conns.watch(listener, &s.core.Roster, s.limits().WithDefaults())
}

type watchedListener struct {
	net.Listener
	conns     *connections
	roster    *serve.Roster
	limits    serve.Limits
	listening context.Context // ends with Close
	stop      context.CancelFunc
}

func (cs *connections) watch(listener net.Listener, roster *serve.Roster, limits serve.Limits) net.Listener {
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
		Conn: conn, entry: &connection{Conn: core, owner: l.conns, refs: 1},
		writeTimeout: l.limits.WriteTimeout, listening: l.listening, ready: newReadyReader(conn),
	}
	setUserTimeout(conn, l.limits.WriteTimeout)
	core.SetCarrier(carrier{s})
	if core.Refusal() != nil {
		time.AfterFunc(refusalTime, core.HangUp)
	}
	return s
}
