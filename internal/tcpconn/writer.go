package tcpconn

import (
	"cmp"
	"io"
	"net"
	"runtime"
	"sync"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// maxVectors is the most slices that the kernel takes in one writev.
const maxVectors = 1024

const gatherBytes, lowestBand = 8 << 10, 2

// A writer is the scratch space of one run of writes. It is pooled, so that an idle connection holds none.
type writer struct {
	frames  []*frame
	vectors [][]byte
	pending net.Buffers // net.Buffers consumes its slice, so it gets a view
	size    int
	slices  timeslice.Writer
	written int64 // of frames, prefixes included
}

var writerPool = sync.Pool{New: func() any { return &writer{vectors: make([][]byte, 0, maxVectors)} }}

// writeAll empties the outbox and returns.
func (c *Conn) writeAll() {
	w := writerPool.Get().(*writer)
	defer writerPool.Put(w)
	out, err := c.socket.Writer()
	for {
		if err != nil {
			c.Close()
			err = errConnClosed
		}
		c.mu.Lock()
		c.gatherLocked()
		w.frames = c.outbox.takeBatch(w.frames)
		if len(w.frames) == 0 {
			c.writing, c.outbox.batch = false, nil
			c.mu.Unlock()
			c.closeIfDrained()
			return
		}
		// Once the socket is half-closed a write would fail, and closing for
		// that could reset the connection before the peer has read its answers.
		skip := c.drained || err != nil
		c.mu.Unlock()

		if !skip {
			if err = w.writeFrames(out, &c.watchdog); err != nil {
				err = errConnClosed
			}
		}
		c.mu.Lock()
		c.outbox.batch = nil
		c.mu.Unlock()
		w.creditCalls()
		c.retire(w.frames, err)
		clear(w.frames)
	}
}

// gatherLocked lets the handlers that are about to finish do so, while that
// adds small frames, so that they share one system call. A High frame does not wait.
func (c *Conn) gatherLocked() {
	for seen := 0; c.core.InFlight() > 0 && c.outbox.frames > seen && c.outbox.bytesAhead(0) == 0 && c.outbox.bytesAhead(lowestBand) < gatherBytes; {
		seen = c.outbox.frames
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
}

// creditCalls tells each frame's request how much of its table the socket took.
func (w *writer) creditCalls() {
	for _, f := range w.frames {
		n := min(w.written, PrefixSize+int64(f.size))
		w.written -= n
		if f.call != nil {
			f.call.Wrote(int(max(0, n-PrefixSize)), f.size)
		}
	}
}

// writeFrames hands the frames' own pages to out, a quantum at a time.
func (w *writer) writeFrames(out io.Writer, watchdog *serve.Watchdog) error {
	defer watchdog.End()
	for _, f := range w.frames {
		if f.table == nil {
			return cmp.Or(w.flush(out, watchdog), errConnClosed)
		}
		w.vectors = append(w.vectors, f.prefix[:])
		for segment := range f.table.BorrowSegments() {
			// A block is a little over a quantum, and should still have one write timeout.
			if w.size >= serve.WriteQuantum+serve.WriteQuantum/8 || len(w.vectors) >= maxVectors-1 {
				if err := w.flush(out, watchdog); err != nil {
					return err
				}
			}
			w.vectors = append(w.vectors, segment)
			w.size += len(segment)
		}
	}
	return w.flush(out, watchdog)
}

func (w *writer) flush(out io.Writer, watchdog *serve.Watchdog) (err error) {
	watchdog.Begin()
	for rest := w.vectors; len(rest) > 0 && err == nil; {
		count, size := nextWrite(rest)
		var n int64
		w.pending, rest = rest[:count], rest[count:]
		n, err = w.pending.WriteTo(out)
		w.written += n
		if size >= timeslice.WriteBytes {
			w.slices.Pause()
		}
	}
	clear(w.vectors)
	w.vectors, w.size = w.vectors[:0], 0
	return err
}

// nextWrite returns how many of the vectors to write at once, and their size.
func nextWrite(vectors [][]byte) (count, size int) {
	for _, v := range vectors {
		count, size = count+1, size+len(v)
		if size >= timeslice.WriteBytes && size-len(v) < timeslice.WriteBytes && timeslice.Computing() {
			break
		}
	}
	return count, size
}
