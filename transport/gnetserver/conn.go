package gnetserver

import (
	"io"
	"net"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
)

// A conn feeds one connection's frames to the shared core.
//
// It has one reader at a time. That is normally an event loop. gnet cannot pause a
// connection, so while the peer must be slowed, the connection leaves its loop and a
// goroutine reads for it. Only the current reader touches the fields below socket, and the
// last one calls end.
type conn struct {
	engine *engine
	core   *serve.Conn
	frames *tcpconn.Conn
	socket socket

	input    *tcpconn.Feeder
	writable bool
	active   bool     // there has been input since the last idle check
	paused   net.Conn // to enroll when the peer has caught up
}

func (c *conn) end() {
	c.input.Drop()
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
		c.socket.wakeAfter(idleAfter) // restart the idle check, which does nothing while no loop has the connection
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
	if c.input.Feed(data) == nil {
		return gnet.None
	}
	var err error
	c.paused, err = duplicate(in)
	if err != nil {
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
	c.socket.wakeAfter(idleAfter)
	return nil
}

// woken handles a timer's wake-up. It checks whether the connection is idle or, during a
// graceful close, makes the second descriptor that the close needs.
func (c *conn) woken(in gnet.Conn) gnet.Action {
	if !c.socket.isLingering() {
		c.checkIdle()
	} else if err := c.makeWritable(in); err != nil {
		return c.drop(err)
	}
	return gnet.None
}

// idleAfter is how long a quiet connection keeps its second descriptor. Making
// one takes about ten system calls, which a busy connection should not repeat.
const idleAfter = 100 * time.Millisecond

func (c *conn) checkIdle() {
	if c.input.Late() {
		c.input.Drop() // now, since earlier requests may keep the connection open for long
	}
	switch {
	case !c.writable:
	case c.active || c.input.InFrame() || !c.frames.AtRest():
		c.active = false
		c.socket.wakeAfter(idleAfter)
	default:
		c.writable = !c.socket.closeOut()
	}
}

func (c *conn) leftLoop() {
	c.socket.setIn(nil)
	if c.paused == nil {
		c.end()
		return
	}
	go func() {
		for eased := c.input.Feed(nil); eased != nil; eased = c.input.Feed(nil) {
			<-eased
		}
		socket := c.paused
		c.paused = nil
		c.enroll(socket)
	}()
}
