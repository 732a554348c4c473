package grpcserve

import (
	"runtime"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/mem"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// gRPC frees a message's buffers as it writes them, often after SendMsg has
// returned. But when the connection dies, or a cancel races the send, it drops
// them without a word. So a payload is held in two parts: a lease, which only
// gRPC refers to, and a loan, which gets the pages back when the lease is either
// freed or found by the collector. Until then gRPC may still be reading them.

// A loan is the sender's side of a payload that gRPC holds. The lease's cleanup
// keeps it alive, so it must not lead to the stream: a dead connection still
// lists its buffers, and the lease would never be collected.
type loan struct {
	returned chan struct{}

	mu      sync.Mutex
	opened  bool
	payload *databuffer.Buffer // nil once returned
}

func newLoan() *loan {
	return &loan{returned: make(chan struct{})}
}

// open takes a reference on payload, unless the loan has been opened before.
func (l *loan) open(payload *databuffer.Buffer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opened {
		return false
	}
	l.opened, l.payload = true, payload.Retain()
	return true
}

func (l *loan) wasOpened() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.opened
}

func (l *loan) repay() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.payload != nil {
		l.payload.Release()
		l.payload = nil
		close(l.returned)
	}
}

// writeOff refunds the pages to their account now, though gRPC may still hold them.
func (l *loan) writeOff() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.payload != nil {
		l.payload.Uncharge()
	}
}

// A lease counts the references to all the pieces of one message. They are gRPC's, and those of a queue that it writes to.
type lease struct {
	Tracker
	pieces  int64
	refs    atomic.Int64
	cleanup runtime.Cleanup
	slices  timeslice.Writer

	// The queue calls Lend under its lock.
	unwritten []piece
	written   int         // of the first of those
	gathered  atomic.Bool // some has been lent since the last Free
}

// A piece is a segment as a mem.Buffer. mem.NewBuffer will not do, because it
// never reports the freeing of a small one.
type piece struct {
	mem.SliceBuffer
	lease *lease
}

// ReadOnlyData is what gRPC calls just before it writes the piece.
func (p *piece) ReadOnlyData() []byte {
	if o := p.lease.outflow; o != nil {
		o.queue.Expect(p.lease)
	}
	return p.SliceBuffer
}

func (p *piece) Ref() { p.lease.refs.Add(1) }

func (p *piece) Free() {
	l := p.lease
	left := l.drop(1)
	// Only the last reference to each piece goes as it is written, unless the queue does the writing.
	if left == 0 || left >= l.pieces || l.gathered.Swap(false) {
		return
	}
	if left%(serve.WriteQuantum/databuffer.PageSize) == 0 {
		l.progress()
	}
	if left%(timeslice.WriteBytes/databuffer.PageSize) == 0 {
		l.slices.Pause() // this is gRPC's writing goroutine
	}
}

// Lend implements [gather.Lender]. gRPC writes a message in order, so p is ours only if it is what comes next.
func (l *lease) Lend(p []byte) bool {
	if len(l.unwritten) == 0 {
		return false
	}
	next := l.unwritten[0].SliceBuffer[l.written:]
	if len(p) > len(next) || &p[0] != &next[0] || !l.retain() {
		return false
	}
	l.gathered.Store(true)
	if l.written += len(p); len(p) == len(next) {
		l.unwritten, l.written = l.unwritten[1:], 0
	}
	return true
}

// Return implements [gather.Lender].
func (l *lease) Return(count int) {
	if l.drop(count) > 0 {
		l.progress()
	}
}

// retain fails if the pages have gone back, since they may then be another message's.
func (l *lease) retain() bool {
	for refs := l.refs.Load(); refs > 0; refs = l.refs.Load() {
		if l.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
	return false
}

func (l *lease) drop(count int) (left int64) {
	left = l.refs.Add(-int64(count))
	if left == 0 {
		if l.outflow != nil {
			l.outflow.queue.Forget(l)
		}
		l.cleanup.Stop()
		l.loan.repay()
	}
	return left
}

func (l *lease) progress() {
	if l.onProgress != nil {
		l.onProgress()
	}
}

// A Tracker is a part of a message, by which [Conn.Write] follows its payload. Any field may be nil.
type Tracker struct {
	loan       *loan
	onProgress func() // called about once a write quantum
	outflow    *outflow
}

// A Tracked message embeds a [Tracker].
type Tracked interface{ tracking() *Tracker }

func (t *Tracker) tracking() *Tracker { return t }

// Lend returns head and m's payload as gRPC's buffers.
func Lend(m Tracked, head []byte, payload *databuffer.Buffer) mem.BufferSlice {
	t := *m.tracking()
	if t.loan == nil || !t.loan.open(payload) {
		t.loan = newLoan()
		t.loan.open(payload)
	}
	return t.lend(head, payload)
}

// lend returns head and payload as gRPC's buffers. The loan must be open.
func (t Tracker) lend(head []byte, payload *databuffer.Buffer) mem.BufferSlice {
	count := 1
	for range payload.BorrowSegments() {
		count++
	}
	held := &lease{Tracker: t, pieces: int64(count)}
	held.refs.Store(held.pieces)
	held.cleanup = runtime.AddCleanup(held, (*loan).repay, t.loan)

	pieces := append(make([]piece, 0, count), piece{head, held})
	for segment := range payload.BorrowSegments() {
		pieces = append(pieces, piece{segment, held})
	}
	held.unwritten = pieces
	buffers := make(mem.BufferSlice, count)
	for i := range pieces {
		buffers[i] = &pieces[i]
	}
	return buffers
}
