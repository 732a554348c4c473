package tcpconn

import (
	"encoding/binary"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// A frame is a table on its way to the socket.
type frame struct {
	call    *call              // nil for a refusal
	table   *databuffer.Buffer // nil if the codec could not make it, which ends the connection
	size    int
	prefix  [PrefixSize]byte
	band    int
	last    bool
	written chan error // set if a sink waits for it
}

func newFrame(k *call, table *databuffer.Buffer, last bool) *frame {
	return new(frame).init(k, table, last)
}

func (f *frame) init(k *call, table *databuffer.Buffer, last bool) *frame {
	*f = frame{call: k, table: table, last: last}
	if table != nil {
		f.size = table.Len()
	}
	binary.BigEndian.PutUint32(f.prefix[:], uint32(f.size))
	if k != nil {
		f.band = k.band()
	}
	return f
}

// band numbers the priorities from 0 for High.
func (k *call) band() int {
	return int(sched.High - min(max(k.Request.Priority, sched.Low), sched.High))
}

// An outbox holds a connection's unwritten frames.
type outbox struct {
	queues [3][]*frame // by band
	batch  []*frame    // taken by the writer
	frames int         // in all of these
	bytes  [3]int64    // in all of these, by band
}

func (o *outbox) push(f *frame) {
	o.queues[f.band] = append(o.queues[f.band], f)
	o.frames++
	o.bytes[f.band] += int64(f.size)
}

func (o *outbox) forget(f *frame) {
	o.frames--
	o.bytes[f.band] -= int64(f.size)
}

// takeBatch moves frames to the batch, by priority: small ones that fit in one
// write together, or a single large one.
func (o *outbox) takeBatch(storage []*frame) []*frame {
	o.batch = storage[:0]
	size := 0
	for band, queue := range o.queues {
		n := 0
		for ; n < len(queue) && (len(o.batch) == 0 || size+queue[n].size <= serve.WriteQuantum); n++ {
			o.batch = append(o.batch, queue[n])
			size += queue[n].size
		}
		o.queues[band] = slices.Delete(queue, 0, n)
		if n < len(queue) {
			break
		}
	}
	return o.batch
}

// remove takes out of k's queue the frames of k that match. They still count until forgotten.
func (o *outbox) remove(k *call, match func(*frame) bool) (removed []*frame) {
	o.queues[k.band()] = slices.DeleteFunc(o.queues[k.band()], func(f *frame) bool {
		if f.call != k || !match(f) {
			return false
		}
		removed = append(removed, f)
		return true
	})
	return removed
}

func (o *outbox) isWriting(k *call) bool {
	return slices.ContainsFunc(o.batch, func(f *frame) bool { return f.call == k })
}

// bytesAhead returns the bytes that a new frame in the given band would wait for.
func (o *outbox) bytesAhead(band int) (total int64) {
	for _, n := range o.bytes[:band+1] {
		total += n
	}
	return total
}
