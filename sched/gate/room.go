package gate

import (
	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A room keeps the waiters in order. Inbound ones stand in lanes, which the
// policy ranks. So do paused requests, where groups take turns.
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

	// No limit stops a paused request, so the lanes that have any are ranked across pools.
	resuming [bands]intrusive.Heap[lane]
	paused   [bands]int

	// Scratch space for a search.
	open     []*pool
	setAside []*lane
	// outOfTurn is set if the last search passed a lane that is still owed its turn.
	outOfTurn bool
}

// laneOf returns e's lane. The caller must refile it before unlocking.
func (r *room) laneOf(e *entry) *lane {
	p, key := e.pool, e.laneKey()
	r.dropIdleLanes()
	l := p.lanes[key]
	if l == nil {
		l = &lane{pool: p, key: key, weight: 1}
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
	e.lane.backlog += e.backlog()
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
	e.lane.backlog -= e.backlog()
}

// notePaused comes before a request is added to l's paused, and after one is removed.
func (r *room) notePaused(l *lane, change int) {
	r.paused[l.key.band] += change
	if change > 0 && !l.queued() {
		l.turn = r.clock.sequence()
	}
}

// serve notes that l's turn has come. The caller must refile it.
func (r *room) serve(l *lane) {
	l.turn = r.clock.sequence()
	if !r.outOfTurn {
		r.policy.serve(l)
	}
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
	for _, other := range r.policy.related(l) {
		if other != l {
			r.rerank(other)
		}
	}
	if longest := &l.pool.longest[l.key.band]; l.waiters.Len() == 0 {
		longest.Remove(&l.length)
	} else if l.pool.rules.takeTurns {
		longest.Put(&l.length, l, intrusive.Rank{Score: -int64(l.waiters.Len()), Order: ^l.waiters.Last().arrival})
	}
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
	ready, resuming := &l.pool.ready[l.key.band], &r.resuming[l.key.band]
	if l.paused.count() == 0 {
		resuming.Remove(&l.resuming)
	} else {
		resuming.Put(&l.resuming, l, r.policy.rank(l))
	}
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

func (r *room) atHardLimit(l *lane) bool {
	return l.pool.rules.limited && l.reserved >= r.workers.hard && !r.executor.exempts(l.key.group)
}
