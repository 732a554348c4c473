package tcpconn

import (
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// pong answers a ping. A peer that pings is also sent a last frame before the connection
// closes; see sayGoodbyeLocked. If the connection is already half-closed, pong sends
// nothing.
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

// sayGoodbyeLocked tells the peer, under id 0, that its unanswered requests never ran.
// Otherwise it could not tell a request that arrived just after the close, which is safe
// to retry, from one that was cut off while running.
func (c *Conn) sayGoodbyeLocked() {
	c.owesGoodbye = false
	c.enqueueLocked(newFrame(nil, sched.ErrorResponse(0, fate.NeverRan(serve.ErrWithdrawn)), true))
}
