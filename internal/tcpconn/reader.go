package tcpconn

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched"
)

// A Reader reads request frames with blocking calls.
type Reader struct {
	config *Config
	conn   net.Conn
	in     *bufio.Reader
	peeked int // bytes of the last frame, which is still in the buffer
}

// NewReader returns a reader of conn.
func NewReader(config *Config, conn net.Conn) *Reader {
	return &Reader{config: config, conn: conn, in: bufio.NewReader(conn)}
}

// Next returns the next frame, which is valid until the following call. An
// error that wraps [sched.ErrBadRequest] is one to tell the peer of.
func (r *Reader) Next() ([]byte, error) {
	_, _ = r.in.Discard(r.peeked) // cannot fail: they are buffered
	r.peeked = 0
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	if !r.wholeFrameBuffered() {
		// A failure to set a deadline shows in the read.
		_ = r.conn.SetReadDeadline(time.Now().Add(r.config.ReadTimeout))
		defer func() { _ = r.conn.SetReadDeadline(time.Time{}) }()
	}
	frame, err := r.readFrame()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = r.config.FrameTimeout()
	}
	return frame, err
}

// FrameTimeout is the refusal of a frame that was begun and not finished in time.
func (c *Config) FrameTimeout() error {
	return fmt.Errorf("%w: a frame was not finished within %v", sched.ErrBadRequest, c.ReadTimeout)
}

func (r *Reader) wholeFrameBuffered() bool {
	data, _ := r.in.Peek(r.in.Buffered())
	return len(data) >= PrefixSize && int64(len(data)-PrefixSize) >= int64(binary.BigEndian.Uint32(data))
}

func (r *Reader) readFrame() ([]byte, error) {
	prefix, err := r.in.Peek(PrefixSize)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix)
	if err := r.config.CheckLength(length); err != nil {
		return nil, err
	}
	_, _ = r.in.Discard(PrefixSize)
	if int(length) <= r.in.Size() {
		frame, err := r.in.Peek(int(length))
		r.peeked = len(frame)
		return frame, err
	}
	// The frame grows with what arrives, so a length alone allocates nothing.
	var frame []byte
	for len(frame) < int(length) {
		have := len(frame)
		more := min(int(length)-have, max(have, r.in.Size()))
		frame = slices.Grow(frame, more)[:have+more]
		if _, err := io.ReadFull(r.in, frame[have:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}
