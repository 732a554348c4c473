package tcpconn

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A Socket is the sending side of a connection. Its methods must not call back
// into the Conn on the same goroutine.
type Socket interface {
	// Writer returns where frames go. It may block.
	Writer() (io.Writer, error)
	// CloseGracefully follows the last write. The server closes the Conn once
	// the peer has had time to read, which is at most limit.
	CloseGracefully(limit time.Duration)
	// Close unblocks reads and writes. It must not block.
	Close()
}

// A Conn answers the requests of one connection. While it has nothing to write,
// it has no goroutine.
type Conn struct {
	config *Config
	socket Socket
	peer   sched.Peer
	ctx    context.Context

	arriving serve.Hold // for the frame being read; only the reader touches it

	mu       sync.Mutex
	calls    map[int64]*call // by request id; calls with one id are linked
	running  int             // calls that have no outcome yet
	outbox   outbox
	writing  bool          // whether a goroutine is emptying the outbox
	stalled  bool          // whether its current write is stuck
	progress chan struct{} // closed when frames leave the outbox; nil if nobody waits
	draining bool          // waiting requests are turned away
	ending   bool          // new ones are, and the socket closes when all are answered
	drained  bool          // it has been half-closed
	closed   bool

	watchdog serve.Watchdog
}

// A call is a request from its arrival until its last frame has left.
type call struct {
	serve.Call
	conn       *Conn
	id         int64
	prev, next *call
	blocked    int // its frames in the outbox, plus one while it awaits room
}

// New returns the core of a connection. Its requests' contexts derive from ctx.
func New(ctx context.Context, config *Config, socket Socket, peer sched.Peer) *Conn {
	c := &Conn{config: config, socket: socket, peer: peer, ctx: ctx, arriving: config.NewHold()}
	c.watchdog.Timeout, c.watchdog.OnStall, c.watchdog.OnTimeout = config.WriteTimeout, c.setStalled, c.timeOut
	return c
}

// Handle acts on one request frame, which it does not keep. It never waits for
// a grant or for the peer. Calls must not overlap.
func (c *Conn) Handle(frame []byte) {
	if !c.reserveDecoded(frame) {
		return
	}
	k := &call{conn: c}
	c.config.Init(c.ctx, &k.Call)
	k.Hold, c.arriving = c.arriving, k.Hold
	action, size, err := c.decode(frame, &k.Request)
	k.id = k.Request.ID
	if err == nil && action == wire.Cancel {
		k.Hold.Release()
		k.Cancel(nil)
		c.cancel(k.id)
		return
	}
	if err == nil {
		err = k.Admit(c.peer)
		k.Request.ID = k.id // the client matches on it, whatever the hook did
	}
	if err == nil {
		err = k.Hold.Admit(size, k.Request.Priority)
	}
	if err == nil {
		err = c.register(k)
	}
	if err != nil {
		k.Hold.Release()
		k.Cancel(err)
		c.refuse(k.id, err)
		return
	}
	k.AwaitRoom = k.awaitRoom
	if action == wire.Stream {
		k.Start(k.sendBlock, k.finish)
	} else {
		k.Start(nil, k.finish)
	}
	// A drain that began after register found nothing to withdraw yet.
	c.mu.Lock()
	draining := c.draining
	c.mu.Unlock()
	if draining {
		k.CancelIfWaiting()
	}
}

func (c *Conn) decode(frame []byte, req *sched.Request) (action wire.Action, size int64, err error) {
	defer c.config.Recover(&err, "the codec")
	if action, err = c.config.codec.Decode(frame, req); err != nil {
		return action, 0, serve.BadRequest(err)
	}
	return action, serve.SizeOf(req, len(frame)), nil
}

func (c *Conn) register(k *call) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ending || c.closed:
		return delivery.ErrWithdrawn
	case c.running >= c.config.MaxInFlight:
		return serve.TooManyRequests(c.config.MaxInFlight)
	case c.calls == nil:
		c.calls = make(map[int64]*call)
	}
	if k.next = c.calls[k.id]; k.next != nil {
		k.next.prev = k
	}
	c.calls[k.id] = k
	c.running++
	return nil
}

func (c *Conn) unregisterLocked(k *call) {
	if k.next != nil {
		k.next.prev = k.prev
	}
	switch {
	case k.prev != nil:
		k.prev.next = k.next
	case k.next != nil:
		c.calls[k.id] = k.next
	default:
		delete(c.calls, k.id)
	}
	k.prev, k.next = nil, nil
}

func (c *Conn) callsLocked() []*call {
	var all []*call
	for _, k := range c.calls {
		for ; k != nil; k = k.next {
			all = append(all, k)
		}
	}
	return all
}

func (c *Conn) cancel(id int64) {
	var matches []*call
	c.mu.Lock()
	for k := c.calls[id]; k != nil; k = k.next {
		matches = append(matches, k)
	}
	c.mu.Unlock()
	for _, k := range matches {
		k.abort(context.Canceled)
	}
}

// Drain refuses new and waiting requests, and closes the socket gracefully once
// the running ones have been answered in full.
func (c *Conn) Drain() {
	c.mu.Lock()
	c.draining, c.ending = true, true
	calls := c.callsLocked()
	c.mu.Unlock()
	for _, k := range calls {
		k.CancelIfWaiting()
	}
	c.closeIfDrained()
}

// Fail tells the peer, under request id 0, why no more of its input will be
// read, and closes the socket gracefully once the earlier requests are answered.
func (c *Conn) Fail(reason error) {
	c.refuse(0, reason)
	c.mu.Lock()
	c.ending = true
	c.mu.Unlock()
	c.closeIfDrained()
}

func (c *Conn) closeIfDrained() {
	c.mu.Lock()
	now := c.ending && !c.drained && !c.closed && c.running == 0 && !c.writing
	c.drained = c.drained || now
	c.mu.Unlock()
	if now {
		c.socket.CloseGracefully(c.config.WriteTimeout)
	}
}

// Close stops every request, drops what is unwritten and closes the socket.
func (c *Conn) Close() {
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return
	}
	c.closed = true
	calls := c.callsLocked()
	c.signalProgressLocked()
	c.mu.Unlock()

	// The writer, if there is one, fails on the closed socket and empties the outbox.
	c.socket.Close()
	for _, k := range calls {
		k.Cancel(nil)
	}
}

func (c *Conn) timeOut() {
	c.config.Logger.Warn("tablewire: closing a connection whose reader is stuck", "peer", c.peer.Addr, "timeout", c.config.WriteTimeout)
	c.Close()
}
