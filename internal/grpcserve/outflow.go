package grpcserve

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/internal/gather"
	"github.com/tablewire/tablewire/internal/serve"
)

// An outflow writes to a socket for gRPC.
//
// With a write buffer, gRPC copies everything into that, and its writes go straight through.
// Without one, it writes each frame's header and each piece of its data apart. The outflow
// then gathers those, and so pages reach the kernel with no copy.
type outflow struct {
	conn    net.Conn
	timeout time.Duration
	hangUp  func()
	queue   *gather.Queue
	frames  frameWatch // needs no lock, since gRPC makes one write at a time
	failed  atomic.Bool
}

func newOutflow(conn net.Conn, timeout time.Duration, hangUp func()) *outflow {
	o := &outflow{conn: conn, timeout: timeout, hangUp: hangUp}
	o.queue = gather.NewQueue(o.sendGathered)
	return o
}

func (o *outflow) Write(p []byte) (int, error) {
	handling := o.frames.see(p)
	if handling == direct {
		return o.send(p)
	}
	n, err := o.queue.Write(p)
	if err == nil && handling == flushed {
		err = o.queue.Flush()
	}
	return n, err
}

func (o *outflow) send(p []byte) (int, error) {
	o.setDeadline()
	n, err := o.conn.Write(p)
	if err != nil {
		o.failed.Store(true)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		o.hangUp()
	}
	return n, err
}

// stepBytes is how much a slow reader must take before it gets a new deadline. A batch may be more than a write quantum.
const stepBytes = serve.WriteQuantum / 2

// plainWritev writes about a step of vectors, and consumes those.
func plainWritev(conn net.Conn, vectors *net.Buffers) error {
	count := 0
	for size := 0; count < len(*vectors) && size < stepBytes; count++ {
		size += len((*vectors)[count])
	}
	step := (*vectors)[:count]
	*vectors = (*vectors)[count:]
	_, err := step.WriteTo(conn)
	return err
}

// sendGathered hangs up after any failure, since gRPC might never make another write and learn of it.
func (o *outflow) sendGathered(vectors *net.Buffers) error {
	o.setDeadline()
	err := writev(o.conn, vectors)
	if err != nil {
		o.failed.Store(true)
		o.hangUp()
	}
	return err
}

// hasFailed reports whether bytes have been dropped. gRPC, and so a call's context, learns of that only later.
func (o *outflow) hasFailed() bool { return o != nil && o.failed.Load() }

// setDeadline gives each write its own, since a socket can stay stuck, with pages
// queued behind it, after the calls that timed them have been cancelled.
func (o *outflow) setDeadline() {
	_ = o.conn.SetWriteDeadline(time.Now().Add(o.timeout)) // a failure shows in the write
}
