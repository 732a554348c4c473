package tcpconn

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// ReadRequests handles conn's frames, with blocking reads, until that fails. An
// error that wraps sched.ErrBadRequest is one to tell the peer of.
func (c *Conn) ReadRequests(conn net.Conn) error {
	defer c.abandon()
	r := reader{core: c, conn: conn, in: bufio.NewReaderSize(conn, bufferSize)}
	for {
		for eased := c.congestion(); eased != nil; eased = c.congestion() {
			<-eased
		}
		if _, err := r.in.Peek(1); err != nil {
			return err
		}
		err := r.handleFrame()
		if errors.Is(err, os.ErrDeadlineExceeded) && r.late != nil {
			return r.late()
		} else if err != nil {
			return err
		}
	}
}

type reader struct {
	core *Conn
	conn net.Conn
	in   *bufio.Reader
	late func() error // the refusal, while a deadline is set
}

func (r *reader) handleFrame() error {
	if !r.wholeFrameBuffered() {
		r.expect(framePlan{})
	}
	prefix, err := r.in.Peek(PrefixSize)
	if err != nil {
		return err
	}
	plan := r.core.server.plan(binary.BigEndian.Uint32(prefix))
	_, _ = r.in.Discard(PrefixSize) // cannot fail: it is buffered
	if plan.Skip > 0 {
		err = r.skip(plan)
	} else {
		err = r.handle(plan.Keep)
	}
	if err == nil && r.late != nil {
		r.late = nil
		_ = r.conn.SetReadDeadline(time.Time{})
	}
	return err
}

func (r *reader) expect(plan framePlan) {
	var timeout time.Duration
	timeout, r.late = r.core.server.readLimit(plan)
	_ = r.conn.SetReadDeadline(time.Now().Add(timeout)) // a failure shows in the read
}

func (r *reader) wholeFrameBuffered() bool {
	data, _ := r.in.Peek(r.in.Buffered())
	return len(data) >= PrefixSize && int64(len(data)-PrefixSize) >= int64(binary.BigEndian.Uint32(data))
}

func (r *reader) handle(length int) error {
	if length <= r.in.Size() {
		frame, err := r.in.Peek(length)
		if err == nil {
			r.core.Handle(frame)
			_, err = r.in.Discard(length)
		}
		return err
	}
	// The frame and its charge grow with what arrives, so a length alone takes nothing.
	start, err := r.in.Peek(bufferSize)
	if err != nil {
		return err
	}
	var frame []byte
	var room scratch
	defer func() { room.release() }()
	for len(frame) < length {
		have := len(frame)
		size := len(start) + min(length-len(start), len(start))
		if !r.core.reserve(start, size, length) {
			_, err := r.in.Discard(length - have)
			return err
		}
		larger := newScratch(frame, size)
		room.release()
		room, frame = larger, larger.B[:size:size]
		if _, err := io.ReadFull(r.in, frame[have:]); err != nil {
			return err
		}
		start = frame
	}
	r.core.Handle(frame)
	return nil
}

func (r *reader) skip(plan framePlan) error {
	r.expect(plan)
	head, err := r.in.Peek(plan.Keep)
	if err == nil {
		err = r.core.handleHead(head, plan)
	}
	if err == nil {
		r.expect(framePlan{})
		_, err = io.CopyN(io.Discard, r.in, int64(plan.Keep)+plan.Skip)
	}
	return err
}
