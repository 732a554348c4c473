package tcpconn

import (
	"context"
	"fmt"
	"net"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

var errConnClosed = fmt.Errorf("%w: %w", context.Canceled, net.ErrClosed)

// refuse answers a frame that has no call.
func (c *Conn) refuse(id int64, err error) {
	req, err := &sched.Request{ID: id}, fate.NeverRan(err)
	c.server.ReportRefusal(req, err)
	f := newFrame(nil, c.server.Failure(req, err), true)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueueLocked(f)
}

func (k *call) Finish(response serve.Response) {
	c := k.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if response.Refused {
		// A refusal is sent at the highest priority, and a cancel cannot replace it. The
		// request never reached a scheduler, so End runs no user's code and is safe under the
		// lock.
		c.enqueueLocked(newFrame(nil, response.Last, true))
		k.End()
		return
	}
	if response.Block != nil {
		c.enqueueLocked(newFrame(k, response.Block, false))
	}
	c.enqueueLocked(k.answer.init(k, response.Last, true))
}

func (k *call) Send(ctx context.Context, block *databuffer.Buffer) error {
	c, f := k.conn, newFrame(k, block, false)
	f.written = make(chan error, 1)
	c.mu.Lock()
	c.enqueueLocked(f)
	c.mu.Unlock()

	select {
	case err := <-f.written:
		return err
	case <-ctx.Done():
	}
	// If the writer has the block, it finishes it, and the error follows.
	c.mu.Lock()
	dropped := c.outbox.remove(k, func(queued *frame) bool { return queued == f })
	c.mu.Unlock()
	c.retire(dropped, nil)
	return context.Cause(ctx)
}

// enqueueLocked works on a closed connection too, where the writer drops the frame.
func (c *Conn) enqueueLocked(f *frame) {
	c.outbox.push(f)
	if f.call != nil {
		f.call.addBlockedLocked(1)
	}
	if !c.writing {
		c.writing = true
		go c.write()
	}
}

// retire ends frames that have left the outbox's queues, written or not.
func (c *Conn) retire(frames []*frame, err error) {
	for _, f := range frames {
		f.table.Release()
	}
	c.mu.Lock()
	for _, f := range frames {
		c.outbox.forget(f)
		if f.call != nil {
			f.call.addBlockedLocked(-1)
		}
	}
	c.signalProgressLocked()
	c.mu.Unlock()
	for _, f := range frames {
		if f.written != nil {
			f.written <- err
		}
		if f.last && f.call != nil {
			f.call.End()
		}
	}
}

// abort stops the request. If its response is ready but not begun, the peer
// gets cause instead. It reports whether a frame of it is being written.
func (k *call) abort(cause error) (midFrame bool) {
	k.Cancel(cause)
	c := k.conn
	c.mu.Lock()
	hasFrames := k.blocked > 0
	c.mu.Unlock()
	if !hasFrames {
		return false // and its request may still be in the hands of the intake
	}
	failure := c.server.Failure(&k.Request, fate.Clear(cause)) // may be the user's code, so not under the lock
	c.mu.Lock()
	dropped := c.outbox.remove(k, func(*frame) bool { return true })
	if n := len(dropped); n > 0 && dropped[n-1].last {
		dropped[n-1].last = false
		k.Drop()
		c.enqueueLocked(newFrame(k, failure, true))
	} else {
		defer failure.Release()
	}
	midFrame = c.outbox.isWriting(k)
	c.mu.Unlock()
	c.retire(dropped, cause)
	return midFrame
}
