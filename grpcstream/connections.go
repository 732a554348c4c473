package grpcstream

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/tablewire/tablewire/internal/serve"
)

// Listener wraps the listener that the gRPC server will serve, so that the
// service can limit connections, and close that of a reader that is stuck. The
// service's other calls on it first get one more write timeout to finish, unless
// a higher priority needs what the stuck one holds.
//
// Without it a stuck call still ends at the write timeout and frees its pool
// slot, but gRPC keeps its last message, which stays charged until the peer
// reads it or disconnects.
func (s *Service) Listener(listener net.Listener) net.Listener {
	return &watchedListener{
		Listener: listener, conns: &s.conns,
		limit:        cmp.Or(s.MaxConnections, serve.DefaultMaxConnections),
		writeTimeout: cmp.Or(s.WriteTimeout, serve.DefaultWriteTimeout),
	}
}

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

type watchedListener struct {
	net.Listener
	conns        *connections
	limit        int
	writeTimeout time.Duration
}

// refusalTime is how long a connection past the limit stays open, so that its first calls learn why.
const refusalTime = time.Second

func (l *watchedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		excess := l.conns.open.Add(1) - int64(l.limit)
		if excess <= serve.MaxRefusals {
			return l.watch(conn, excess > 0), nil
		}
		l.conns.open.Add(-1)
		_ = conn.Close()
	}
}

func (l *watchedListener) watch(conn net.Conn, overLimit bool) net.Conn {
	watched := &watchedConn{Conn: conn, writeTimeout: l.writeTimeout}
	l.conns.mu.Lock()
	defer l.conns.mu.Unlock()
	watched.entry = l.conns.retainLocked(conn.RemoteAddr())
	watched.entry.hangUp = func() { _ = watched.Close() }
	if overLimit {
		watched.entry.refusal = serve.TooManyConnections(l.limit)
		time.AfterFunc(refusalTime, watched.entry.hangUp)
	}
	return watched
}

type watchedConn struct {
	net.Conn
	entry        *connection
	writeTimeout time.Duration
	once         sync.Once
}

// Write has a deadline of its own, since a socket can stay stuck, with pages
// queued behind it, after the calls that timed them have been cancelled.
func (c *watchedConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.writeTimeout)) // a failure shows in the write
	n, err := c.Conn.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = c.Close()
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.once.Do(func() {
		c.entry.owner.open.Add(-1)
		c.entry.release(0)
	})
	return c.Conn.Close()
}
