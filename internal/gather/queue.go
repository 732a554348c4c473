// Package gather turns a stream of small writes into a few large calls of writev.
//
// It is for a writer, such as gRPC's, that never says when to flush. A [Queue] takes each write
// at once, and a goroutine sends whatever has gathered. Bytes that a [Lender] vouches for are
// sent from where they lie, and only the rest are copied.
package gather

import (
	"net"
	"slices"
	"sync"

	"github.com/tablewire/tablewire/internal/timeslice"
)

// A Lender owns memory that may be written to a [Queue].
type Lender interface {
	// Lend reports whether p is its own. If so, it keeps p as it is until that is returned.
	Lend(p []byte) bool
	// Return gives back so many slices, once they have been written or never will be.
	// A count of 0 says only that the connection is moving.
	Return(count int)
}

// maxBatches lets one batch fill while another is written. More would only hold up an urgent write.
const maxBatches = 2

// A Queue is the writing side of one connection. It holds no memory or goroutine while it is empty.
type Queue struct {
	send   func(*net.Buffers) error
	pacing timeslice.Writer

	mu       sync.Mutex
	shrunk   sync.Cond
	batches  []*batch // the first may be on its way out
	expected Lender
	err      error
}

// NewQueue returns a queue that calls send, from one goroutine at a time, until that fails.
// send consumes the vectors that it writes. It may return with some left, to show that a slow reader is moving.
func NewQueue(send func(*net.Buffers) error) *Queue {
	q := &Queue{send: send}
	q.shrunk.L = &q.mu
	return q
}

// Expect says whose memory is written next. If that proves wrong, the write is copied.
func (q *Queue) Expect(lender Lender) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.expected = lender
}

// Forget undoes [Queue.Expect], so that an idle queue does not keep lender alive.
func (q *Queue) Forget(lender Lender) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.expected == lender {
		q.expected = nil
	}
}

// Write adds p, and waits only if the queue is full. Its error is that of an earlier write.
func (q *Queue) Write(p []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.batches) == maxBatches && !q.batches[maxBatches-1].isOpen() {
		q.shrunk.Wait()
	}
	if q.err != nil || len(p) == 0 {
		return 0, q.err
	}
	if len(q.batches) == 0 {
		go q.drain()
	}
	if len(q.batches) == 0 || !q.batches[len(q.batches)-1].isOpen() {
		q.batches = append(q.batches, newBatch())
	}
	if last := q.batches[len(q.batches)-1]; q.expected != nil && q.expected.Lend(p) {
		last.borrow(p, q.expected)
	} else {
		last.copy(p)
	}
	return len(p), nil
}

// Flush waits until everything has been sent.
func (q *Queue) Flush() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.batches) > 0 {
		q.shrunk.Wait()
	}
	return q.err
}

// drain sends batches until there are none. After a failure it drops them.
func (q *Queue) drain() {
	var err error
	for more := true; more; {
		b := q.seal()
		if err == nil {
			err = b.sendAll(q.send)
		}
		if b.size >= timeslice.WriteBytes {
			q.pacing.Pause() // before the lenders wake, or an idle server would look busy
		}
		b.returnLoans()
		more = q.remove(err)
	}
}

// seal returns the first batch, which then takes no more.
func (q *Queue) seal() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.batches[0].sealed = true
	return q.batches[0]
}

// remove drops the first batch, whose outcome was err, and reports whether there are more.
func (q *Queue) remove(err error) (more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.batches[0].recycle()
	q.batches, q.err = slices.Delete(q.batches, 0, 1), err
	q.shrunk.Broadcast()
	return len(q.batches) > 0
}
