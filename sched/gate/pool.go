package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A pool is the state under one [Pool]'s limits.
type pool struct {
	name        string
	limits      poolLimits
	rules       rules
	constraints []constraint
	// removed is set once the limits no longer name it. Its requests may still be running.
	removed bool
	entries int // that refer to it

	running, waiting int
	memory           ledger
	counters         PoolCounters

	inWaitQueue intrusive.Link[pool]
	waiters     [bands]intrusive.List[entry] // in order of arrival
	lanes       map[laneKey]*lane
	ready       [bands]intrusive.Heap[lane]
	longest     [bands]intrusive.Heap[lane] // by their waiters, where groups take turns
	backlog     [bands]time.Duration
	// estimates are a lower and an upper bound on the waiters' memory estimates. They are
	// not tightened when a waiter leaves.
	estimates [bands]struct{ least, most int64 }
	expiry    alarm // rings no later than the first waiter times out
	stalls    [bands]stalls

	remote Usage // of the other nodes together
	wanted int   // the other nodes' waiters that could use a slot
	share  share
}

func (p *pool) disabled() bool { return p.limits.running == 0 || p.limits.memory == 0 }

func (p *pool) full() bool { return p.running+p.remote.Running >= p.limits.running }

// queueTimeout is how long a request may wait.
func (p *pool) queueTimeout() time.Duration {
	if p.rules.limited {
		return min(p.rules.maxWait, p.limits.timeout)
	}
	return p.limits.timeout
}

func (p *pool) addWaiter(e *entry) {
	band := e.band()
	e.firstInPool = !slices.ContainsFunc(p.waiters[:band+1], func(l intrusive.List[entry]) bool { return l.Len() > 0 })
	p.waiters[band].Push(&e.details.inPool, e)
	p.noteEstimate(e)
	p.backlog[band] += e.backlog()
	p.waiting++
	if p.waiting == 1 {
		p.renewAllowance()
	}
}

func (p *pool) removeWaiter(e *entry) {
	p.waiters[e.band()].Remove(&e.details.inPool)
	p.backlog[e.band()] -= e.backlog()
	p.waiting--
}

// firstWaiter returns the oldest of the highest priority, or nil.
func (p *pool) firstWaiter() *entry {
	return cmp.Or(p.waiters[0].First(), p.waiters[1].First(), p.waiters[2].First())
}

// noteEstimate is called when a waiter joins, or its estimate changes.
func (p *pool) noteEstimate(e *entry) {
	bounds := &p.estimates[e.band()]
	if p.waiters[e.band()].Len() == 1 {
		bounds.least, bounds.most = e.estimate, e.estimate
	}
	bounds.least, bounds.most = min(bounds.least, e.estimate), max(bounds.most, e.estimate)
}

func (p *pool) usage() Usage {
	return Usage{p.running, p.waiting, p.memory.estimated, p.memory.actual, p.memory.inUse}
}

// poolSlots is the constraint of a pool's MaxRunning.
type poolSlots struct {
	shedder *shedder
	cluster *cluster
}

func (poolSlots) check(e *entry) verdict {
	if e.pool.removed || e.pool.disabled() {
		return never
	}
	return waitIf(e.pool.full())
}

func (s poolSlots) reason(e *entry) Reason {
	switch p := e.pool; {
	case p.removed:
		return Reason{Cause: CauseUnknownPool, Name: p.name}
	case p.disabled():
		return Reason{Cause: CausePoolDisabled, Name: p.name}
	default:
		return Reason{Cause: CausePoolRunning, Name: p.name, Used: int64(p.running + p.remote.Running), Limit: int64(p.limits.running), Stale: s.cluster.stale()}
	}
}

func (s poolSlots) block(e *entry) scope {
	s.shedder.freeSlot(e)
	return ownPool
}
