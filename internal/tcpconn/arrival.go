package tcpconn

import (
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// bufferSize is how much of a frame a connection may keep without [Conn.reserve].
// So a short request is always read, however many slow ones fill the budget.
const bufferSize = 4 << 10

// reserve charges size bytes for the frame that is arriving, of which start is
// the first bufferSize or more. If there is no room it refuses the request, and
// the caller skips the frame. Calls must not overlap with [Conn.Handle].
func (c *Conn) reserve(start []byte, size, length int) bool {
	err := c.arriving.Arrive(int64(size), int64(length))
	if err != nil {
		c.refuse(c.idOf(start[:maxHeadBytes]), err)
	}
	return err == nil
}

// abandon gives back what was reserved for a frame that will not be handled.
func (c *Conn) abandon() { c.arriving.Release() }

// reserveDecoded makes room for what a frame will become, before it does: an
// empty segment is 2 bytes on the wire and 16 in memory.
func (c *Conn) reserveDecoded(frame []byte) bool {
	if len(frame) <= bufferSize || c.server.codec.count == nil {
		return true
	}
	options, segments := c.server.codec.count(frame)
	size := serve.EstimateSize(len(frame), options, segments)
	err := c.arriving.Arrive(size, size)
	if err != nil {
		c.refuse(c.idOf(frame[:maxHeadBytes]), err)
	}
	return err == nil
}

// idOf returns the id to answer for the frame that begins with head, or 0.
func (c *Conn) idOf(head []byte) int64 {
	var req sched.Request
	action, _, _ := c.decode(head, &req) // fails, since the frame is cut
	if action == wire.Cancel {
		return 0
	}
	return req.ID
}
