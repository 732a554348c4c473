package grpcstream

import (
	"context"
	"fmt"
	"net"
	"sync"

	"google.golang.org/grpc/peer"

	"github.com/tablewire/tablewire/sched"
)

// Listener wraps the listener that the gRPC server will serve, so that the
// service can close the connection of a reader that is stuck, along with any
// other calls on it.
//
// Without it a stuck call still ends at the write timeout and frees its pool
// slot, but gRPC keeps its last message, which stays charged until the peer
// reads it or disconnects.
func (s *Service) Listener(listener net.Listener) net.Listener {
	return &watchedListener{listener, &s.conns}
}

// connections knows the connections that a service's calls arrive on. gRPC
// shows a call only its peer's address, and that value, a pointer that each
// connection has to itself, is the key.
type connections struct {
	mu    sync.Mutex
	byKey map[net.Addr]*connection
}

type connection struct {
	owner  *connections
	key    net.Addr
	hangUp func() // nil unless it came through a watched listener
	calls  int
	refs   int // calls, plus one while the listener's connection is open
}

func (cs *connections) retainLocked(addr net.Addr) *connection {
	switch addr.(type) {
	case *net.TCPAddr, *net.UnixAddr:
	default:
		addr = new(net.UnixAddr) // nothing tells its connection apart, so the call counts alone
	}
	c := cs.byKey[addr]
	if c == nil {
		if cs.byKey == nil {
			cs.byKey = make(map[net.Addr]*connection)
		}
		c = &connection{owner: cs, key: addr}
		cs.byKey[addr] = c
	}
	c.refs++
	return c
}

// enter counts a call, which must leave even if it is over the limit.
func (cs *connections) enter(ctx context.Context, limit int) (c *connection, overLimit error) {
	var addr net.Addr
	if remote, ok := peer.FromContext(ctx); ok {
		addr = remote.Addr
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c = cs.retainLocked(addr)
	if c.calls++; c.calls > limit {
		return c, fmt.Errorf("%w: the connection has its limit of %d requests in flight", sched.ErrOverloaded, limit)
	}
	return c, nil
}

func (c *connection) leave() { c.release(1) }

func (c *connection) release(calls int) {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	c.calls -= calls
	if c.refs--; c.refs == 0 {
		delete(c.owner.byKey, c.key)
	}
}

type watchedListener struct {
	net.Listener
	conns *connections
}

func (l *watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	watched := &watchedConn{Conn: conn}
	l.conns.mu.Lock()
	defer l.conns.mu.Unlock()
	watched.entry = l.conns.retainLocked(conn.RemoteAddr())
	watched.entry.hangUp = func() { _ = watched.Close() }
	return watched, nil
}

type watchedConn struct {
	net.Conn
	entry *connection
	once  sync.Once
}

func (c *watchedConn) Close() error {
	c.once.Do(func() { c.entry.release(0) })
	return c.Conn.Close()
}
