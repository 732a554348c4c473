package gate

import (
	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A waitQueue keeps the waiters in order. All but callbacks stand in lanes, which the
// policy ranks. Under a policy where groups take turns, paused requests stand in lanes
// too.
type waitQueue struct {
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

// laneOf returns e's lane, which it creates if need be. The caller must reindex it before
// unlocking.
func (q *waitQueue) laneOf(e *entry) *lane {
	p, key := e.pool, e.laneKey()
	q.dropIdleLanes()
	l := p.lanes[key]
	if l == nil {
		l = &lane{pool: p, key: key, weight: 1}
		p.lanes[key] = l
	}
	q.idle.Remove(&l.idle)
	return l
}

func (q *waitQueue) dropIdleLanes() {
	for len(q.idle) > 0 {
		l := q.idle.Due(int64(q.clock.now()))
		if l == nil {
			return
		}
		q.idle.Remove(&l.idle)
		delete(l.pool.lanes, l.key)
	}
}

// join puts e at the back of its lane.
func (q *waitQueue) join(e *entry) {
	d, band := e.detail(), e.band()
	e.stage = waiting
	q.waiting++
	q.byBand[band]++
	if e.class == callback {
		q.callbacks[band].Push(&d.inLane, e)
		return
	}

	e.pool.addWaiter(e)
	q.pools.Push(&e.pool.inWaitQueue, e.pool)
	q.executor.noteWaiters(e.group, 1)
	if e.lane == nil {
		e.lane = q.laneOf(e)
	}
	if !e.lane.queued() {
		e.lane.turn = e.arrival
	}
	e.lane.waiters.Push(&d.inLane, e)
	e.lane.backlog += e.backlog()
	q.reindex(e.lane)
}

// leave takes e out of its lane. The caller must reindex the lane.
func (q *waitQueue) leave(e *entry) {
	d, band := e.details, e.band()
	q.waiting--
	q.byBand[band]--
	if e.class == callback {
		q.callbacks[band].Remove(&d.inLane)
		return
	}

	e.pool.removeWaiter(e)
	if e.pool.waiting == 0 {
		q.pools.Remove(&e.pool.inWaitQueue)
	}
	q.executor.noteWaiters(e.group, -1)
	e.lane.waiters.Remove(&d.inLane)
	e.lane.backlog -= e.backlog()
}

// notePaused must be called before a request is added to l.paused, and after one is
// removed.
func (q *waitQueue) notePaused(l *lane, change int) {
	q.paused[l.key.band] += change
	if change > 0 && !l.queued() {
		l.turn = q.clock.sequence()
	}
}

// serve notes that l's turn has come. The caller must reindex l.
func (q *waitQueue) serve(l *lane) {
	l.turn = q.clock.sequence()
	if !q.outOfTurn {
		q.policy.serve(l)
	}
}

// detach ends e's part in its lane, if it has one.
func (q *waitQueue) detach(e *entry) {
	if l := e.lane; l != nil {
		e.lane = nil
		q.reindex(l)
	}
}

// reindex updates l's place in every heap, and drops l if it is idle. It must be called
// after every change to a lane.
func (q *waitQueue) reindex(l *lane) {
	q.policy.update(l)
	q.rerank(l)
	for _, other := range q.policy.related(l) {
		if other != l {
			q.rerank(other)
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
		q.idle.Put(&l.idle, l, intrusive.Rank{Score: int64(q.clock.now() + linger)})
	default:
		delete(l.pool.lanes, l.key)
	}
}

// rerank orders the lanes of one priority: first those below the soft limit,
// then by fewest workers reserved, and within that as the policy says.
func (q *waitQueue) rerank(l *lane) {
	ready, resuming := &l.pool.ready[l.key.band], &q.resuming[l.key.band]
	if l.paused.count() == 0 {
		resuming.Remove(&l.resuming)
	} else {
		resuming.Put(&l.resuming, l, q.policy.rank(l))
	}
	if l.waiters.Len() == 0 || q.atHardLimit(l) {
		ready.Remove(&l.ready)
		return
	}
	rank := q.policy.rank(l)
	if l.pool.rules.limited && l.reserved >= q.workers.soft {
		rank.Tier = int64(l.reserved)
	}
	ready.Put(&l.ready, l, rank)
}

func (q *waitQueue) atHardLimit(l *lane) bool {
	return l.pool.rules.limited && l.reserved >= q.workers.hard && !q.executor.exempts(l.key.group)
}
