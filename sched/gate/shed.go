package gate

import (
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// Stall reports that the request is held up by a reader that has stopped. Until
// Unstall, a higher priority that needs its pool slot or its memory may have
// shed called, once, with an [ErrResourceLimit]. shed must not block, and must
// soon cause the ticket's release and the refund of its bytes.
//
// A response may stall after its ticket is released, while its bytes are charged.
//
// Requests are shed one at a time, the longest stalled first. This module's servers call
// Stall after 1 s on one write, and a transport of your own should do likewise.
func (t Ticket) Stall(shed func(cause error)) {
	t.update(func(g *Gate, e *entry) {
		if !e.stalled() && e.payer == nil {
			s := &e.detail().stall
			s.since, s.shed = g.clock.sequence(), shed
			g.countStalled(e, e.footprint())
			e.reindexStall()
		}
	})
}

// Unstall reports that the reader has moved again.
func (t Ticket) Unstall() { t.update((*Gate).unstall) }

func (g *Gate) unstall(e *entry) {
	if e.stalled() {
		s := &e.details.stall
		s.since, s.shed = 0, nil
		g.countStalled(e, -e.footprint())
		e.reindexStall()
	}
}

func (g *Gate) countStalled(e *entry, bytes int64) {
	e.pool.memory.stalled += bytes
	g.memory.stalled += bytes
}

// A stall is a request's wait for a reader that has stopped.
type stall struct {
	since uint64   // zero unless it is stalled
	shed  stopFunc // nil unless it can be shed
	node  intrusive.Node[entry]
	heap  *intrusive.Heap[entry] // which node is in
}

func (e *entry) stalled() bool { return e.details != nil && e.details.stall.since != 0 }

// stalls are the requests of one pool and priority that can be shed, longest stalled first.
type stalls struct{ withSlot, withoutSlot intrusive.Heap[entry] }

// reindexStall must be called when e's stall changes, or whether it holds a slot.
func (e *entry) reindexStall() {
	s, stalls := &e.details.stall, &e.pool.stalls[e.band()]
	s.heap.Remove(&s.node)
	if s.shed == nil {
		return
	}
	s.heap = &stalls.withoutSlot
	if e.begun() && e.class == inbound {
		s.heap = &stalls.withSlot
	}
	s.heap.Put(&s.node, e, intrusive.Rank{Order: s.since})
}

// shedGrace is how long a request that was shed has to let go before the next is shed too.
const shedGrace = 200 * time.Millisecond

// A shedder ends stalled requests when a higher priority needs their slot or memory. It
// waits for each victim to let go before it picks the next, so that it ends no more than
// it must.
type shedder struct {
	clock   *clock
	wakeups *wakeups
	stop    func(e *entry, cause error)

	victim *entry
	grace  alarm
	count  uint64
}

// freeSlot sheds a request that holds a slot in needy's pool.
func (s *shedder) freeSlot(needy *entry) {
	var longest *intrusive.Node[entry]
	for band := needy.band() + 1; band < bands; band++ {
		longest = intrusive.Earlier(longest, needy.pool.stalls[band].withSlot.Top())
	}
	s.shed(longest.Owner())
}

// freeMemory sheds a request that holds memory in one of the pools.
func (s *shedder) freeMemory(needy *entry, from ...*pool) {
	var longest *intrusive.Node[entry]
	for _, p := range from {
		for band := needy.band() + 1; band < bands; band++ {
			longest = intrusive.Earlier(longest, p.stalls[band].withSlot.Top())
			longest = intrusive.Earlier(longest, p.stalls[band].withoutSlot.Top())
		}
	}
	s.shed(longest.Owner())
}

func (s *shedder) shed(e *entry) {
	if e == nil || s.victim != nil {
		return
	}
	cause := refusal(ErrResourceLimit, Reason{Cause: CauseShed, Used: e.bytes})
	s.count++
	s.wakeups.add(e.details.stall.shed, cause)
	e.details.stall.shed = nil
	e.reindexStall()
	s.stop(e, cause)
	s.await(e)
}

// await spares the others until e has let go, or its grace has passed.
func (s *shedder) await(e *entry) {
	s.victim = e
	s.clock.set(&s.grace, shedGrace, func() { s.victim = nil })
}

// forget is called at the end of a request, which may be the victim.
func (s *shedder) forget(e *entry) {
	if s.victim == e {
		s.victim = nil
		s.grace.stop()
	}
}
