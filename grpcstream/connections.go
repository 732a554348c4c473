package grpcstream

import (
	"context"
	"net"
	"sync"

	"google.golang.org/grpc/peer"

	"github.com/tablewire/tablewire/internal/serve"
)

// connections knows the connections that a service's calls arrive on. gRPC
// shows a call only its peer's address, and that value, a pointer that each
// connection has to itself, is the key.
type connections struct {
	mu    sync.Mutex
	byKey map[net.Addr]*connection
}

type connection struct {
	*serve.Conn
	owner  *connections
	key    net.Addr
	refs   int // calls, plus one while the listener's socket is open
	inflow inflow
}

// enter returns a call's connection, which it must leave.
func (cs *connections) enter(ctx context.Context, roster *serve.Roster) *connection {
	var addr net.Addr
	if remote, ok := peer.FromContext(ctx); ok {
		addr = remote.Addr
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.byKey[keyOf(addr)]; c != nil {
		c.refs++
		return c
	}
	return cs.addLocked(addr, roster.Join())
}

// add is enter for a socket that has just been accepted.
func (cs *connections) add(addr net.Addr, conn *serve.Conn) *connection {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.addLocked(addr, conn)
}

func (cs *connections) addLocked(addr net.Addr, conn *serve.Conn) *connection {
	if cs.byKey == nil {
		cs.byKey = make(map[net.Addr]*connection)
	}
	c := &connection{Conn: conn, owner: cs, key: keyOf(addr), refs: 1}
	cs.byKey[c.key] = c
	return c
}

func keyOf(addr net.Addr) net.Addr {
	switch addr.(type) {
	case *net.TCPAddr, *net.UnixAddr:
		return addr
	default:
		return new(net.UnixAddr) // nothing tells its connection apart, so the call counts alone
	}
}

func (c *connection) leave() {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	c.refs--
	if c.refs > 0 {
		return
	}
	if c.owner.byKey[c.key] == c {
		delete(c.owner.byKey, c.key)
	}
	c.Leave()
}
