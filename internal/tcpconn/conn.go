package tcpconn

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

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
	server *Server
	core   *serve.Conn
	socket Socket
	peer   sched.Peer
	write  func() // writeAll, which a go statement would otherwise bind anew each time
	// arriving pays for the frame that is being read. Only the reader touches it.
	arriving serve.Hold

	mu       sync.Mutex
	outbox   outbox
	writing  bool          // whether a goroutine is emptying the outbox
	stalled  bool          // whether its current write is stuck
	progress chan struct{} // closed when frames leave the outbox; nil if nobody waits
	drained  bool          // it has been half-closed
	closed   bool

	owesGoodbye bool // its peer has pinged

	watchdog serve.Watchdog
}

// A call is a request from its arrival until its last frame has left. It implements [serve.Link].
type call struct {
	serve.Call
	conn    *Conn
	blocked int   // its frames in the outbox, plus one while it awaits room
	answer  frame // for Finish, which is called once
}

// NewConn returns the framing of a connection, and makes it core's carrier.
func (s *Server) NewConn(core *serve.Conn, socket Socket, peer sched.Peer) *Conn {
	c := &Conn{server: s, core: core, socket: socket, peer: peer, arriving: s.NewHold()}
	c.write = c.writeAll
	c.watchdog.Timeout, c.watchdog.OnStall, c.watchdog.OnTimeout = s.WriteTimeout, c.setStalled, c.timeOut
	core.SetCarrier((*carrier)(c))
	return c
}

// Handle acts on one request frame, which it does not keep. It never waits for
// a grant or for the peer. Calls must not overlap.
func (c *Conn) Handle(frame []byte) {
	if !c.reserveDecoded(frame) {
		return
	}
	k := &call{conn: c}
	c.server.Init(context.Background(), &k.Call, c.core, k)
	k.Hold, c.arriving = c.arriving, k.Hold
	switch action, size, err := c.decode(frame, &k.Request); {
	case errors.Is(err, wire.ErrPing):
		k.End()
		c.pong(k.Request.ID)
	case err != nil:
		k.Refuse(err)
	case action == wire.Cancel:
		k.End()
		for _, cancelled := range c.core.CallsWithID(k.Request.ID) {
			cancelled.Link().(*call).abort(context.Canceled)
		}
	default:
		k.Start(serve.Arrival{Peer: c.peer, Size: size, Streaming: action == wire.Stream})
	}
}

func (c *Conn) decode(frame []byte, req *sched.Request) (action wire.Action, size int64, err error) {
	defer c.server.Recover(&err, "the codec")
	action, err = c.server.codec.Decode(frame, req)
	if err != nil {
		return action, 0, serve.BadRequest(err)
	}
	return action, serve.SizeOf(req, len(frame)), nil
}

// Fail tells the peer, under request id 0, why no more of its input will be
// read, and closes the socket gracefully once the earlier requests are answered.
func (c *Conn) Fail(reason error) {
	c.refuse(0, reason)
	c.core.End()
	c.closeIfDrained()
}

func (c *Conn) closeIfDrained() {
	c.mu.Lock()
	idle, ending := c.core.State()
	now := idle && ending && !c.drained && !c.closed && !c.writing
	if now && c.owesGoodbye {
		c.sayGoodbyeLocked() // the writer comes back here
		now = false
	}
	c.drained = c.drained || now
	c.mu.Unlock()
	if now {
		c.socket.CloseGracefully(c.server.WriteTimeout)
	}
}

// Close stops every request, drops what is unwritten and closes the socket.
func (c *Conn) Close() { c.core.Close() }

func (c *Conn) timeOut() {
	c.server.Logger.Warn("tablewire: closing a connection whose reader is stuck", "peer", c.peer.Addr, "timeout", c.server.WriteTimeout)
	c.Close()
}

// A carrier is a Conn as its core sees it.
type carrier Conn

func (c *carrier) Drain() { (*Conn)(c).closeIfDrained() }

// Close leaves the outbox to the writer, if there is one, which fails on the closed socket.
func (c *carrier) Close() {
	c.mu.Lock()
	c.closed = true
	(*Conn)(c).signalProgressLocked()
	c.mu.Unlock()
	c.socket.Close()
}
