package gate

import (
	"slices"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A room keeps the waiters in order. Inbound ones stand in lanes, which the policy ranks.
type room struct {
	clock    *clock
	policy   policy
	executor executor
	workers  *workerLimits

	waiting int // callbacks included
	byBand  [bands]int
	pools   intrusive.List[pool] // those with waiters
	// Callbacks obey no pool or group, so one line for each priority is enough.
	callbacks [bands]intrusive.List[entry]
	idle      intrusive.Heap[lane] // by when they are dropped

	// Scratch space for a search.
	open     []*pool
	setAside []*lane
}

// laneOf returns e's lane. The caller must refile it before unlocking.
func (r *room) laneOf(e *entry) *lane {
	p, key := e.pool, e.laneKey()
	r.dropIdleLanes()
	l := p.lanes[key]
	if l == nil {
		l = &lane{pool: p, key: key}
		p.lanes[key] = l
	}
	r.idle.Remove(&l.idle)
	return l
}

func (r *room) dropIdleLanes() {
	for len(r.idle) > 0 {
		l := r.idle.Due(int64(r.clock.now()))
		if l == nil {
			return
		}
		r.idle.Remove(&l.idle)
		delete(l.pool.lanes, l.key)
	}
}

// join puts e at the back of its lane.
func (r *room) join(e *entry) {
	d, band := e.detail(), e.band()
	e.stage = waiting
	r.waiting++
	r.byBand[band]++
	if e.class == callback {
		r.callbacks[band].Push(&d.inLane, e)
		return
	}

	e.pool.addWaiter(e)
	r.pools.Push(&e.pool.inRoom, e.pool)
	r.executor.noteWaiters(e.group, 1)
	if e.lane == nil {
		e.lane = r.laneOf(e)
	}
	if !e.lane.queued() {
		e.lane.turn = e.arrival
	}
	e.lane.waiters.Push(&d.inLane, e)
	r.refile(e.lane)
}

// leave takes e out of its lane. The caller must refile that.
func (r *room) leave(e *entry) {
	d, band := e.details, e.band()
	r.waiting--
	r.byBand[band]--
	if e.class == callback {
		r.callbacks[band].Remove(&d.inLane)
		return
	}

	e.pool.removeWaiter(e)
	if e.pool.waiting == 0 {
		r.pools.Remove(&e.pool.inRoom)
	}
	r.executor.noteWaiters(e.group, -1)
	e.lane.waiters.Remove(&d.inLane)
}

// detach ends e's part in its lane, if it has one.
func (r *room) detach(e *entry) {
	if l := e.lane; l != nil {
		e.lane = nil
		r.refile(l)
	}
}

// refile puts l where its state says. It follows every change to a lane.
func (r *room) refile(l *lane) {
	r.policy.update(l)
	r.rerank(l)
	switch linger := l.pool.rules.linger; {
	case l.inUse() || l.idle.Owner() != nil:
	case linger > 0:
		r.idle.Put(&l.idle, l, intrusive.Rank{Score: int64(r.clock.now() + linger)})
	default:
		delete(l.pool.lanes, l.key)
	}
}

// rerank orders the lanes of one priority: first those below the soft limit,
// then by fewest workers reserved, and within that as the policy says.
func (r *room) rerank(l *lane) {
	ready := &l.pool.ready[l.key.band]
	if l.waiters.Len() == 0 || r.atHardLimit(l) {
		ready.Remove(&l.ready)
		return
	}
	rank := r.policy.rank(l)
	if l.pool.rules.limited && l.reserved >= r.workers.soft {
		rank.Tier = int64(l.reserved)
	}
	ready.Put(&l.ready, l, rank)
}

func (r *room) atHardLimit(l *lane) bool { return l.pool.rules.limited && l.reserved >= r.workers.hard }

// A search visits the heads of one priority's lanes, in the policy's order. A
// room has one at a time, which must be ended.
type search struct {
	*room
	band int
}

func (r *room) search(band int) search {
	r.open = slices.AppendSeq(r.open[:0], r.pools.All())
	return search{r, band}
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

func (s search) skip(head *entry, who scope) {
	if who == ownPool {
		s.open = slices.DeleteFunc(s.open, func(p *pool) bool { return p == head.pool })
		return
	}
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
