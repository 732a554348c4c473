package gate

import (
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A pauseCause is why a request gave up its permit. It decides where it resumes.
type pauseCause uint8

const (
	ownYield  pauseCause = iota // the handler's own call of Yield
	endOfTurn                   // a block was handed over, or it waited for memory
	preempted                   // it gave way at a check
)

// A pause is a request's wait to resume.
type pause struct {
	cause pauseCause
	// resumed is shared by all of the request's goroutines that wait.
	resumed *broadcast

	heap       *intrusive.Heap[entry] // which inOrder is in
	inOrder    intrusive.Node[entry]
	inOverdue  intrusive.Node[entry]
	inEligible intrusive.Link[entry]
}

// resumers are the requests that have begun and wait for a permit again.
//
// Where groups take turns, they wait in their lanes, unless the pause was the
// handler's own. All the others go ahead of their priority's waiters.
type resumers struct {
	clock     *clock
	waitQueue *waitQueue

	count  int
	byBand [bands]int
	ahead  [bands][classes]intrusive.Heap[entry]
	// overdue have waited long enough for the spare permit.
	overdue intrusive.Heap[entry]
	// eligible are those that the gate paused, in that order. They may borrow a permit.
	eligible intrusive.List[entry]
}

func (e *entry) resumesInTurn() bool {
	return e.class == inbound && e.pool.rules.takeTurns && e.details.pause.cause != ownYield
}

func (r *resumers) add(e *entry) {
	p := &e.details.pause
	r.count++
	r.byBand[e.band()]++
	if p.cause != ownYield && e.class == inbound {
		r.eligible.Push(&p.inEligible, e)
	}

	rank := intrusive.Rank{Order: e.arrival}
	switch {
	case !e.resumesInTurn():
		p.heap = &r.ahead[e.band()][e.class]
		if p.cause == preempted {
			rank.Tier = -1 // being interrupted must not change the order within a priority
		}
	case e.details.meter.held < shortWork:
		p.heap = &e.lane.paused.short
	default:
		p.heap, rank.Order = &e.lane.paused.long, r.clock.sequence()
	}
	if e.resumesInTurn() {
		r.waitQueue.notePaused(e.lane, 1)
	}
	p.heap.Put(&p.inOrder, e, rank)
}

// remove, like add, does not reindex e's lane. That happens when the caller meters e.
func (r *resumers) remove(e *entry) {
	p := &e.details.pause
	r.count--
	r.byBand[e.band()]--
	p.heap.Remove(&p.inOrder)
	r.overdue.Remove(&p.inOverdue)
	r.eligible.Remove(&p.inEligible)
	if e.resumesInTurn() {
		r.waitQueue.notePaused(e.lane, -1)
	}
}

// spareAfter is how long a request waits to resume before it may use the spare
// permit. Without that it could starve while it holds a pool slot, or deadlock
// with permit holders that want its lock or its database connection.
const spareAfter = time.Second

func (r *resumers) markOverdue(e *entry) {
	r.overdue.Put(&e.details.pause.inOverdue, e, intrusive.Rank{Tier: int64(e.band()), Order: e.arrival})
}

// nextAhead returns the first request of one priority that resumes ahead of the waiters
// and for which a permit is free, or nil.
func (r *resumers) nextAhead(band int, permits *permits) *entry {
	var first *intrusive.Node[entry]
	for c := range classes {
		if permits.free(c) {
			first = intrusive.Earlier(first, r.ahead[band][c].Top())
		}
	}
	return first.Owner()
}
