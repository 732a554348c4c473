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

// A lease counts gRPC's references to all the pieces of one message.
type lease struct {
	refs       atomic.Int64
	loan       *loan
	cleanup    runtime.Cleanup
	onProgress func() // called about once a write quantum; may be nil
	slices     timeslice.Writer
}

// A piece is a segment as a mem.Buffer. mem.NewBuffer will not do, because it
// never reports the freeing of a small one.
type piece struct {
	mem.SliceBuffer
	lease *lease
}

func (p *piece) Ref() { p.lease.refs.Add(1) }

func (p *piece) Free() {
	l := p.lease
	left := l.refs.Add(-1)
	if left == 0 {
		l.cleanup.Stop()
		l.loan.repay()
		return
	}
	if left%(serve.WriteQuantum/databuffer.PageSize) == 0 && l.onProgress != nil {
		l.onProgress()
	}
	if left%(timeslice.WriteBytes/databuffer.PageSize) == 0 {
		l.slices.Pause() // this is gRPC's writing goroutine
	}
}

// A Tracker is a part of a message, by which [Write] follows its payload.
type Tracker struct {
	loan       *loan
	onProgress func()
}

// A Tracked message embeds a [Tracker].
type Tracked interface{ tracking() *Tracker }

func (t *Tracker) tracking() *Tracker { return t }

// Lend returns head and m's payload as gRPC's buffers.
func Lend(m Tracked, head []byte, payload *databuffer.Buffer) mem.BufferSlice {
	t := m.tracking()
	l := t.loan
	if l == nil || !l.open(payload) {
		l = newLoan()
		l.open(payload)
	}
	return lend(l, head, payload, t.onProgress)
}

// lend returns head and payload as gRPC's buffers. The loan must be open.
func lend(l *loan, head []byte, payload *databuffer.Buffer, onProgress func()) mem.BufferSlice {
	count := 1
	for range payload.BorrowSegments() {
		count++
	}
	held := &lease{loan: l, onProgress: onProgress}
	held.refs.Store(int64(count))
	held.cleanup = runtime.AddCleanup(held, (*loan).repay, l)

	pieces := append(make([]piece, 0, count), piece{head, held})
	for segment := range payload.BorrowSegments() {
		pieces = append(pieces, piece{segment, held})
	}
	buffers := make(mem.BufferSlice, count)
	for i := range pieces {
		buffers[i] = &pieces[i]
	}
	return buffers
}
