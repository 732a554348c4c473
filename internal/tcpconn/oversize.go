package tcpconn

import (
	"fmt"
	"time"

	"github.com/tablewire/tablewire/sched"
)

// A request that is too large is answered under its own id and skipped, so that
// it fails alone. The id must be in the frame's head, which must follow the
// length promptly. Anything else is probably not this protocol at all.
const (
	maxHeadBytes = 1 << 10
	headTimeout  = 250 * time.Millisecond
)

// A framePlan says how to read a frame whose length is known.
type framePlan struct {
	// Keep is how many bytes to pass to [Conn.Handle] or, if Skip is not
	// zero, to [Conn.handleHead]. Skip is how many to discard after those.
	Keep int
	Skip int64
}

// plan returns how to read a frame of the given length.
func (s *Server) plan(length uint32) framePlan {
	if int64(length) <= int64(s.MaxRequestBytes) {
		return framePlan{Keep: int(length)}
	}
	keep := min(int64(length)-1, maxHeadBytes)
	return framePlan{Keep: int(keep), Skip: int64(length) - keep}
}

// readLimit returns how long the peer has to send the bytes that p keeps, and its refusal
// if it is late.
func (s *Server) readLimit(p framePlan) (time.Duration, func() error) {
	if p.Skip == 0 {
		return s.ReadTimeout, s.frameTimeout
	}
	return min(s.ReadTimeout, headTimeout), func() error { return s.tooLarge(p) }
}

func (s *Server) frameTimeout() error {
	return fmt.Errorf("%w: a frame was not finished within %v", sched.ErrBadRequest, s.ReadTimeout)
}

func (s *Server) tooLarge(p framePlan) error {
	return fmt.Errorf("%w: a request of %d bytes is over the limit of %d", sched.ErrBadRequest, int64(p.Keep)+p.Skip, s.MaxRequestBytes)
}

// handleHead refuses the oversized request that begins with head. If that names
// no request to answer, it returns the refusal for [Conn.Fail].
func (c *Conn) handleHead(head []byte, p framePlan) error {
	id := c.idOf(head)
	if id == 0 {
		return c.server.tooLarge(p)
	}
	c.refuse(id, c.server.tooLarge(p))
	return nil
}
