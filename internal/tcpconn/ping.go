package tcpconn

import (
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// pong answers a ping, and so promises a goodbye. Once it is too late for that, it says nothing.
func (c *Conn) pong(id int64) {
	f := newFrame(nil, sched.ErrorResponse(id, serve.BadRequest(wire.ErrPing)), true)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drained {
		f.table.Release()
		return
	}
	c.owesGoodbye = true
	c.enqueueLocked(f)
}

// sayGoodbyeLocked tells the peer, under id 0, that no request without an answer has run or will.
// Otherwise one that crossed the close on the wire would look like one that was cut off.
func (c *Conn) sayGoodbyeLocked() {
	c.owesGoodbye = false
	c.enqueueLocked(newFrame(nil, sched.ErrorResponse(0, fate.NeverRan(serve.ErrWithdrawn)), true))
}
