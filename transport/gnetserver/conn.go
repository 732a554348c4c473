package gnetserver

import (
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
)

// A conn feeds one connection's frames to the shared core.
//
// One reader has it at a time: a loop or, since gnet cannot pause, a goroutine
// while the peer must be slowed. Only that reader touches the fields below
// socket, and the last one calls end.
type conn struct {
	engine *engine
	core   *serve.Conn
	frames *tcpconn.Conn
	late   atomic.Bool // a frame's deadline has passed
	socket socket

	writable   bool
	active     bool        // there has been input since the last look for rest
	unread     []byte      // part of a frame or, while it is paused, whole ones too
	deadline   *time.Timer // set while a frame is unfinished
	timingHead bool        // the deadline is for the head of an oversized frame
	skip       int64       // bytes of an oversized frame that are still to come
	failed     bool        // the rest of the input is ignored
	paused     net.Conn    // to enroll when the peer has caught up
}

func (c *conn) end() {
	c.dropUnread()
	c.frames.Close()
	c.core.Leave()
	c.engine.users.Done()
}

// refuse tells a connection past the limit why it is closed.
func (c *conn) refuse(socket net.Conn) {
	defer c.end()
	c.socket.setOut(socket)
	c.frames.Fail(c.core.Refusal())
	_, _ = io.Copy(io.Discard, socket)
}

// enroll hands the connection to a loop, and closes socket.
func (c *conn) enroll(socket net.Conn) {
	ownZone(socket.LocalAddr())
	ownZone(socket.RemoteAddr())
	enrolments := c.socket.enrolments()
	_, err := c.engine.loops.EnrollContext(socket, c)
	// gnet reports no error if the poller refuses the descriptor.
	if c.socket.enrolments() == enrolments {
		c.drop(err)
		c.end()
	}
}

func (c *conn) drop(err error) gnet.Action {
	c.engine.server.Logger.Warn("tablewire: dropping a connection that the event loop cannot serve", "error", err)
	return gnet.Close
}

func (c *conn) opened(in gnet.Conn) gnet.Action {
	if !c.socket.setIn(in) {
		return gnet.Close
	}
	if c.writable {
		c.socket.wakeAfter(restAfter) // a wake that fell in the pause was lost
	}
	return gnet.None
}

func (c *conn) read(in gnet.Conn) gnet.Action {
	if in.InboundBuffered() == 0 {
		return c.woken(in)
	}
	c.active = true
	if err := c.makeWritable(in); err != nil {
		return c.drop(err)
	}
	// Taking everything keeps gnet's own buffer, which has no limit, empty.
	data, _ := in.Next(-1)
	if c.consume(data) == nil {
		return gnet.None
	}
	var err error
	if c.paused, err = duplicate(in); err != nil {
		return c.drop(err)
	}
	return gnet.Close
}

func (c *conn) makeWritable(in gnet.Conn) error {
	if c.writable {
		return nil
	}
	out, err := duplicate(in)
	if err != nil {
		return err
	}
	c.socket.setOut(out)
	c.writable = true
	c.socket.wakeAfter(restAfter)
	return nil
}

// woken is the loop's turn without input. A connection at rest needs its second descriptor to close gracefully.
func (c *conn) woken(in gnet.Conn) gnet.Action {
	if !c.socket.isLingering() {
		c.lookForRest()
	} else if err := c.makeWritable(in); err != nil {
		return c.drop(err)
	}
	return gnet.None
}

// restAfter is how long a quiet connection keeps its second descriptor. Making
// one takes about ten system calls, which a busy connection should not repeat.
const restAfter = 100 * time.Millisecond

func (c *conn) lookForRest() {
	if c.late.Load() {
		c.dropUnread() // now, since earlier requests may keep the connection open for long
	}
	switch {
	case !c.writable:
	case c.active || c.deadline != nil || !c.frames.AtRest():
		c.active = false
		c.socket.wakeAfter(restAfter)
	default:
		c.writable = !c.socket.rest()
	}
}

func (c *conn) leftLoop() {
	if c.socket.setIn(nil); c.paused == nil {
		c.end()
		return
	}
	go func() {
		for eased := c.consume(nil); eased != nil; eased = c.consume(nil) {
			<-eased
		}
		socket := c.paused
		c.paused = nil
		c.enroll(socket)
	}()
}

// consume handles the frames that data completes, and keeps the rest. If the peer
// must be slowed, it stops and returns what to wait for.
func (c *conn) consume(data []byte) (eased <-chan struct{}) {
	kept := len(c.unread) > 0
	if kept {
		c.unread = append(c.unread, data...)
		data = c.unread
	}
	data, eased = c.handleFrames(data)
	if c.failed || len(data) == 0 && c.skip == 0 {
		c.dropUnread()
		return nil
	}
	if !kept || len(data) < len(c.unread) {
		c.unread = append([]byte(nil), data...)
	}
	if eased == nil {
		c.reserve()
		c.awaitRest()
	}
	return eased
}

// reserve charges for the unfinished frame, or else skips it.
func (c *conn) reserve() {
	if len(c.unread) < tcpconn.PrefixSize+tcpconn.BufferSize {
		return
	}
	start, length := c.unread[tcpconn.PrefixSize:], c.plan(c.unread).Keep
	if !c.frames.Reserve(start, min(cap(start), length), length) {
		c.unread, c.skip = nil, int64(length-len(start))
	}
}

func (c *conn) dropUnread() {
	c.unread = nil
	c.stopDeadline()
	c.frames.Abandon()
}

func (c *conn) handleFrames(data []byte) (rest []byte, eased <-chan struct{}) {
	for !c.failed {
		if c.skip > 0 {
			n := min(c.skip, int64(len(data)))
			if c.skip, data = c.skip-n, data[n:]; c.skip == 0 {
				c.stopDeadline()
			}
		}
		plan := c.plan(data)
		if len(data)-tcpconn.PrefixSize < plan.Keep {
			break
		}
		if c.stopDeadline(); c.failed {
			break
		}
		if eased = c.frames.Congestion(); eased != nil {
			break
		}
		frame := data[tcpconn.PrefixSize:][:plan.Keep]
		if plan.Skip == 0 {
			c.frames.Handle(frame)
		} else if err := c.frames.HandleHead(frame, plan); err != nil {
			c.failed = true
			c.frames.Fail(err)
		}
		data, c.skip = data[tcpconn.PrefixSize+plan.Keep:], plan.Skip
	}
	return data, eased
}

// plan is zero until data holds a whole length.
func (c *conn) plan(data []byte) tcpconn.FramePlan {
	if len(data) < tcpconn.PrefixSize {
		return tcpconn.FramePlan{}
	}
	return c.engine.server.Plan(binary.BigEndian.Uint32(data))
}

// awaitRest times the unfinished frame from its first byte, or the head of an oversized one from its length.
func (c *conn) awaitRest() {
	plan := c.plan(c.unread)
	if head := plan.Skip > 0; head != c.timingHead {
		c.stopDeadline()
		c.timingHead = head
	}
	if c.deadline == nil && !c.failed {
		timeout, late := c.engine.server.Patience(plan)
		c.deadline = time.AfterFunc(timeout, func() {
			c.late.Store(true)
			c.frames.Fail(late())
		})
	}
}

func (c *conn) stopDeadline() {
	if c.deadline != nil {
		c.failed = !c.deadline.Stop() || c.failed
		c.deadline = nil
	}
}
