package gate

import (
	"slices"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A search visits the first waiter of each lane of one priority, in the policy's order. It
// uses the waitQueue's scratch space, so call end before starting another.
type search struct {
	*waitQueue
	band int
}

func (q *waitQueue) search(band int) search {
	q.policy.refresh(q, band)
	q.open = slices.AppendSeq(q.open[:0], q.pools.All())
	return search{q, band}
}

// head returns the first that has not been skipped, or nil.
func (s search) head() *entry {
	var best *intrusive.Node[lane]
	for _, p := range s.open {
		best = intrusive.Earlier(best, s.executor.firstLane(p, s.band))
	}
	if best == nil {
		return nil
	}
	return best.Owner().waiters.First()
}

// pausedBefore returns the paused request that goes before head, if any. head may be nil.
func (s search) pausedBefore(head *entry) *entry {
	first := s.resuming[s.band].Top()
	switch l := first.Owner(); {
	case l == nil:
		return nil
	case head != nil && head.lane == l:
		return l.paused.next(true)
	case head != nil && !first.Rank().Before(s.policy.rank(head.lane)):
		return nil
	case head != nil && head.lane.paused.letsWaiterAhead():
		s.outOfTurn = true // the time comes out of its group's long requests
		return nil
	default:
		return l.paused.next(false)
	}
}

func (s search) skip(head *entry, who scope) {
	if who == ownPool {
		s.open = slices.DeleteFunc(s.open, func(p *pool) bool { return p == head.pool })
		return
	}
	s.outOfTurn = s.outOfTurn || who == ownLaneBriefly
	head.pool.ready[s.band].Remove(&head.lane.ready)
	s.setAside = append(s.setAside, head.lane)
}

func (s search) end() {
	for _, l := range s.setAside {
		s.rerank(l)
	}
	clear(s.open)
	clear(s.setAside)
	s.setAside = s.setAside[:0]
}
