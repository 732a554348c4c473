package grpcstream

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"
)

// connections knows the connections that a service's calls arrive on. gRPC
// shows a call only its peer's address, and that value, a pointer that each
// connection has to itself, is the key.
type connections struct {
	mu    sync.Mutex
	byKey map[net.Addr]*connection
	open  atomic.Int64 // those from watched listeners
}

type connection struct {
	owner    *connections
	key      net.Addr
	hangUp   func() // nil unless it came through a watched listener
	refusal  error  // set if it is past the limit
	inflow   inflow
	calls    int
	stuck    int // calls that are in cutOff
	lastLeft time.Time
	refs     int // calls, plus one while the listener's connection is open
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

// enter counts a call, which must leave, and returns how many its connection now has.
func (cs *connections) enter(ctx context.Context) (c *connection, calls int) {
	var addr net.Addr
	if remote, ok := peer.FromContext(ctx); ok {
		addr = remote.Addr
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c = cs.retainLocked(addr)
	c.calls++
	return c, c.calls
}

func (c *connection) leave() { c.release(1) }

// flushTime is how long gRPC gets to send the status of a call that has ended.
const flushTime = 200 * time.Millisecond

// cutOff closes the connection for a call that is stuck, once the other calls
// have ended or grace has passed. It does not if the call moves after all.
func (c *connection) cutOff(moved <-chan struct{}, grace time.Duration) {
	c.addStuck(1)
	defer c.addStuck(-1)
	for deadline := time.Now().Add(grace); c.inUse() && time.Now().Before(deadline); {
		select {
		case <-moved:
			return
		case <-time.After(flushTime):
		}
	}
	c.hangUp()
}

func (c *connection) addStuck(n int) {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	c.stuck += n
}

func (c *connection) inUse() bool {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	return c.calls > c.stuck || time.Since(c.lastLeft) < flushTime
}

func (c *connection) release(calls int) {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	c.calls, c.lastLeft = c.calls-calls, time.Now()
	if c.refs--; c.refs == 0 {
		delete(c.owner.byKey, c.key)
	}
}
