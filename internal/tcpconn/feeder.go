package tcpconn

import (
	"encoding/binary"
	"sync/atomic"
	"time"
)

// A Feeder is [Conn.ReadRequests] for a server that is handed its input, and
// cannot wait for more. Calls must not overlap.
type Feeder struct {
	conn *Conn
	late atomic.Bool

	unread     []byte      // part of a frame or, while the peer is slowed, whole ones too
	deadline   *time.Timer // set while a frame is unfinished
	timingHead bool        // the deadline is for the head of an oversized frame
	skip       int64       // bytes of an oversized frame that are still to come
	failed     bool        // the rest of the input is ignored
}

// NewFeeder returns the reader of c, which must have no other.
func (c *Conn) NewFeeder() *Feeder { return &Feeder{conn: c} }

// Feed handles the frames that data completes, and copies the rest. If the peer
// must be slowed, it stops and returns what to wait for before the next call.
func (f *Feeder) Feed(data []byte) (eased <-chan struct{}) {
	kept := len(f.unread) > 0
	if kept {
		f.unread = append(f.unread, data...)
		data = f.unread
	}
	data, eased = f.handleFrames(data)
	if f.failed || len(data) == 0 && f.skip == 0 {
		f.Drop()
		return nil
	}
	if !kept || len(data) < len(f.unread) {
		f.unread = append([]byte(nil), data...)
	}
	if eased == nil {
		f.reserve()
		f.awaitRest()
	}
	return eased
}

// reserve charges for the unfinished frame, or else skips it.
func (f *Feeder) reserve() {
	if len(f.unread) < PrefixSize+bufferSize {
		return
	}
	start, length := f.unread[PrefixSize:], f.plan(f.unread).Keep
	if !f.conn.reserve(start, min(cap(start), length), length) {
		f.unread, f.skip = nil, int64(length-len(start))
	}
}

// InFrame reports whether it is waiting for the rest of a frame.
func (f *Feeder) InFrame() bool { return f.deadline != nil }

// Late reports whether a frame's deadline has passed. No more input is then handled.
func (f *Feeder) Late() bool { return f.late.Load() }

// Drop lets go of the input that has not been handled.
func (f *Feeder) Drop() {
	f.unread = nil
	f.stopDeadline()
	f.conn.abandon()
}

func (f *Feeder) handleFrames(data []byte) (rest []byte, eased <-chan struct{}) {
	for !f.failed {
		if f.skip > 0 {
			n := min(f.skip, int64(len(data)))
			f.skip, data = f.skip-n, data[n:]
			if f.skip == 0 {
				f.stopDeadline()
			}
		}
		plan := f.plan(data)
		if len(data)-PrefixSize < plan.Keep {
			break
		}
		f.stopDeadline()
		if f.failed {
			break
		}
		eased = f.conn.congestion()
		if eased != nil {
			break
		}
		frame := data[PrefixSize:][:plan.Keep]
		if plan.Skip == 0 {
			f.conn.Handle(frame)
		} else if err := f.conn.handleHead(frame, plan); err != nil {
			f.failed = true
			f.conn.Fail(err)
		}
		data, f.skip = data[PrefixSize+plan.Keep:], plan.Skip
	}
	return data, eased
}

// plan is zero until data holds a whole length.
func (f *Feeder) plan(data []byte) framePlan {
	if len(data) < PrefixSize {
		return framePlan{}
	}
	return f.conn.server.plan(binary.BigEndian.Uint32(data))
}

// awaitRest times the unfinished frame from its first byte, or the head of an oversized one from its length.
func (f *Feeder) awaitRest() {
	plan := f.plan(f.unread)
	if head := plan.Skip > 0; head != f.timingHead {
		f.stopDeadline()
		f.timingHead = head
	}
	if f.deadline == nil && !f.failed {
		timeout, late := f.conn.server.readLimit(plan)
		f.deadline = time.AfterFunc(timeout, func() {
			f.late.Store(true)
			f.conn.Fail(late())
		})
	}
}

func (f *Feeder) stopDeadline() {
	if f.deadline != nil {
		f.failed = !f.deadline.Stop() || f.failed
		f.deadline = nil
	}
}
