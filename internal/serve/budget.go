package serve

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/tablewire/tablewire/sched"
)

const (
	defaultRequestMemory = 256 << 20
	// SmallRequest is the most that a request may hold and still use the room that large ones must leave.
	SmallRequest = 64 << 10
)

// How full each kind of request may make the budget, in sixteenths. The last
// sixteenth is for small frames that are arriving, whose priority is not yet known.
const (
	largeShare    = 12
	smallShare    = 14
	highShare     = 15
	arrivingShare = 1
)

// A Budget bounds the memory of requests, from their first bytes until their
// responses have left. The zero value is ready. It must not be copied.
type Budget struct {
	// Limit is in bytes, and must not change once a server has the budget. Zero means 256 MiB.
	Limit int64

	shared   atomic.Int64
	arriving atomic.Int64 // small frames that found no room in shared
	excess   atomic.Int64 // the one request that is admitted past the limit
	answered atomic.Int64 // one large request whose response is leaving

	mu    sync.Mutex // not taken for a small request that fits
	large int        // how many large requests are held, but for the answered one
}

// InUse returns the bytes that requests hold now.
func (b *Budget) InUse() int64 {
	return b.shared.Load() + b.arriving.Load() + b.excess.Load() + b.answered.Load()
}

func (b *Budget) limit() int64 { return cmp.Or(b.Limit, defaultRequestMemory) }

func (b *Budget) share(sixteenths int64) int64 { return b.limit() / 16 * sixteenths }

// A Hold is one request's part of a budget. A call that is refused releases it.
// It is not safe for concurrent use.
type Hold struct {
	budget  *Budget
	counter *atomic.Int64 // the one that has its bytes, or nil
	bytes   int64
	large   bool
}

// NewHold returns an empty hold on the server's budget.
func (s *Server) NewHold() Hold { return Hold{budget: s.RequestBudget} }

// Arrive holds size bytes of a request that will come to whole. It refuses one
// that could not be finished now, but reserves nothing for the rest, so that
// announcing a length takes no room from others.
func (h *Hold) Arrive(size, whole int64) error {
	b := h.budget
	if whole <= SmallRequest && !h.large &&
		(h.move(&b.shared, size, b.share(largeShare)) || h.move(&b.arriving, size, b.share(arrivingShare))) {
		return nil
	}
	return h.resize(size, whole, b.share(largeShare), true)
}

// ArriveTogether holds size bytes of several requests, which therefore cannot go past the limit.
func (h *Hold) ArriveTogether(size int64) error {
	return h.resize(size, size, h.budget.share(largeShare), false)
}

// Admit holds the size of a decoded request, in place of what it held while arriving.
func (h *Hold) Admit(size int64, priority sched.Priority) error {
	b := h.budget
	ceiling := b.share(smallShare)
	if size > SmallRequest {
		ceiling = b.share(largeShare)
	} else if priority >= sched.High {
		ceiling = b.share(highShare)
	}
	if size <= SmallRequest && !h.large && h.move(&b.shared, size, ceiling) {
		return nil
	}
	return h.resize(size, size, ceiling, true)
}

// resize is the slow path of Arrive and Admit. A refusal releases the hold under the same
// lock. So when several large requests crowd each other out, they do not all fail: the
// last finds the room that the others gave up.
func (h *Hold) resize(size, whole, ceiling int64, single bool) error {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	h.setLargeLocked(false)
	room := ceiling - b.shared.Load()
	if h.counter == &b.shared {
		room += h.bytes
	}
	deserving := whole > ceiling || whole > SmallRequest && b.large == 0
	mayExceed := single && (h.counter == &b.excess || deserving && b.excess.Load() == 0)
	held := (whole <= room || mayExceed) && h.move(&b.shared, size, ceiling)
	if !held && mayExceed {
		held = h.move(&b.excess, size, math.MaxInt64)
	}
	if !held {
		h.refund()
		return fmt.Errorf("%w: no room for %d bytes in the server's request memory, which has %d in use and a limit of %d",
			sched.ErrOverloaded, whole, b.InUse(), b.limit())
	}
	h.setLargeLocked(size > SmallRequest)
	return nil
}

// Shrink gives back what is held beyond size.
func (h *Hold) Shrink(size int64) {
	if size <= SmallRequest {
		h.Release()
	} else if size < h.bytes {
		h.counter.Add(size - h.bytes)
		h.bytes = size
	}
}

// answer stops counting a large request against the limit while its response is being
// written; only one at a time is excused. A client can have the response before the server
// knows so, and its next request must not be refused because of the last.
func (h *Hold) answer() {
	b := h.budget
	if !h.large && h.counter != &b.excess {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if h.move(&b.answered, h.bytes, h.bytes) {
		h.setLargeLocked(false)
	}
}

// Release gives everything back. The hold can be used again.
func (h *Hold) Release() {
	if h.large {
		h.budget.mu.Lock()
		defer h.budget.mu.Unlock()
		h.setLargeLocked(false)
	}
	h.refund()
}

// move makes the hold size bytes of counter, unless that would raise it past ceiling.
func (h *Hold) move(counter *atomic.Int64, size, ceiling int64) bool {
	more := size
	if h.counter == counter {
		more -= h.bytes
	}
	for {
		used := counter.Load()
		if more > 0 && more > ceiling-used {
			return false
		}
		if counter.CompareAndSwap(used, used+more) {
			break
		}
	}
	if h.counter != counter {
		h.refund()
	}
	h.counter, h.bytes = counter, size
	return true
}

func (h *Hold) refund() {
	if h.counter != nil {
		h.counter.Add(-h.bytes)
		h.counter, h.bytes = nil, 0
	}
}

func (h *Hold) setLargeLocked(large bool) {
	if h.large {
		h.budget.large--
	}
	if large {
		h.budget.large++
	}
	h.large = large
}
