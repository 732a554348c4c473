package grpcserve

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"google.golang.org/grpc/peer"

	"github.com/tablewire/tablewire/internal/serve"
)

// Connections knows the connections that a service's calls arrive on.
type Connections struct {
	mu    sync.Mutex
	byKey map[connectionKey]*Conn
}

// A connectionKey identifies a connection by its addresses, which are all that gRPC shows
// a call. The zero value means unknown, and such a call is treated as a connection of its
// own.
type connectionKey struct {
	addr   net.Addr // a pointer that the connection has to itself
	remote string
}

func keyOf(remote, local net.Addr) (key connectionKey) {
	if isSocketAddr(remote) {
		return connectionKey{addr: remote}
	}
	if remote == nil {
		return key
	}
	// Under ServeHTTP the peer's address is only text.
	if isSocketAddr(local) {
		return connectionKey{local, remote.String()}
	}
	if _, err := netip.ParseAddrPort(remote.String()); err == nil {
		key.remote = remote.String()
	}
	return key
}

func isSocketAddr(addr net.Addr) bool {
	switch addr.(type) {
	case *net.TCPAddr, *net.UnixAddr:
		return true
	default:
		return false
	}
}

// A Conn is one connection, and what is arriving on it.
type Conn struct {
	*serve.Conn
	owner   *Connections
	key     connectionKey
	refs    int // calls, plus one while the listener's socket is open
	inflow  inflow
	outflow *outflow // nil without a watched listener
}

// Enter returns a call's connection, which it must exit.
func (cs *Connections) Enter(ctx context.Context, roster *serve.Roster) *Conn {
	var key connectionKey
	if p, ok := peer.FromContext(ctx); ok {
		key = keyOf(p.Addr, p.LocalAddr)
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.byKey[key]
	if c == nil {
		c = &Conn{Conn: roster.Join(), owner: cs}
		c.nameLocked(key)
	}
	c.refs++
	return c
}

// name lets calls find c, unless it has ended.
func (c *Conn) name(key connectionKey) {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	if c.refs > 0 {
		c.nameLocked(key)
	}
}

func (c *Conn) nameLocked(key connectionKey) {
	cs := c.owner
	if key == (connectionKey{}) {
		return
	}
	if cs.byKey == nil {
		cs.byKey = make(map[connectionKey]*Conn)
	}
	c.key, cs.byKey[key] = key, c
}

// Exit ends a call's use of the connection.
func (c *Conn) Exit() {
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
