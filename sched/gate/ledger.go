package gate

// A ledger counts the memory under one limit: a pool's or the node's.
type ledger struct {
	limit             int64
	estimated, actual int64
	// inUse is what the limit applies to: the sum of each request's estimate or actual
	// bytes, whichever is more. The greater of the two totals would be too low, since one
	// request's unused estimate would hide another's unsent response.
	inUse   int64
	stalled int64 // the part of inUse that waits for stalled readers
	// fence is the waiter that is next in line for memory and does not fit yet. Later
	// requests of the same or a lower priority wait behind it, which keeps small requests
	// from starving a large one.
	fence *entry
	// grower is like fence, for a running request that waits for more memory.
	grower *demand

	headroom
}

func (e *entry) footprint() int64 { return max(e.estimate, e.bytes) }

// share is how much of the limit a priority may fill: all for High, 7/8 for Normal and 3/4
// for Low. The rest is kept for higher priorities.
func (l *ledger) share(p Priority) int64 {
	return l.limit * int64(7+p) / 8
}

// fits reports whether a request may hold own bytes beside those of others. One that is alone may have the whole limit.
func (l *ledger) fits(p Priority, own, others int64) bool {
	return own <= l.share(p)-others || others == 0 && own <= l.limit
}

func (l *ledger) reserve(bytes int64) {
	l.estimated += bytes
	l.inUse += bytes
}

// check judges e's estimate, given what other nodes use.
func (l *ledger) check(e *entry, remote int64) verdict {
	if e.estimate > l.limit {
		return never
	}
	return waitIf(!l.fits(e.priority, e.estimate, l.inUse+remote))
}

func (l *ledger) reason(cause Cause, e *entry, remote int64) Reason {
	if e.estimate > l.limit {
		return Reason{Cause: cause, Used: l.inUse, Wanted: e.estimate, Limit: l.limit}
	}
	return Reason{Cause: cause, Used: l.inUse + remote, Wanted: e.estimate, Limit: l.share(e.priority)}
}

// block is called when e is first in its lane and does not fit. It makes e the fence, so
// that later requests wait behind it. But if e waits only for memory held by stalled
// clients, which may never be freed, smaller requests may pass it.
//
// allGetHere says that no earlier constraint would stop the pool's other waiters.
func (l *ledger) block(e *entry, remote int64, allGetHere bool) scope {
	if l.check(e, remote-l.stalled) != fits {
		l.fence = e
		return ownPool
	}
	l.dropFence(e)
	// Skip the rest of the pool if looking at it could change nothing: even its smallest
	// waiter does not fit, and even its largest would not become the fence.
	others, used := e.pool.estimates[e.band()], l.inUse+remote
	if allGetHere && !l.fits(e.priority, others.least, used) && l.fits(e.priority, others.most, used-l.stalled) {
		return ownPool
	}
	return ownLane
}

func (l *ledger) dropFence(e *entry) {
	if l.fence == e {
		l.fence = nil
	}
}

func (l *ledger) fencedAgainst(e *entry) bool {
	return l.fence != nil && l.fence != e && l.fence.priority >= e.priority || l.growsBefore(e)
}

func (l *ledger) growsBefore(e *entry) bool {
	return l.grower != nil && l.grower.entry.priority >= e.priority
}

// fences is the constraint that keeps small requests from starving a large one.
type fences struct {
	node   *ledger
	policy policy
}

func (f *fences) check(e *entry) verdict {
	return waitIf(f.stops(&e.pool.memory, e) || f.stops(f.node, e))
}

// stops reports whether l's fence holds e back. A group whose turn comes before the
// fence's may pass, because the fence may be waiting for memory that its own group's
// endless streams hold.
func (f *fences) stops(l *ledger, e *entry) bool {
	if !l.fencedAgainst(e) {
		return false
	}
	inTurn := e.stage == waiting && e.pool.rules.takeTurns && !l.growsBefore(e) && l.fence.priority == e.priority
	return !inTurn || !f.policy.rank(e.lane).Before(f.policy.rank(l.fence.lane))
}

func (f *fences) reason(e *entry) Reason {
	l := f.node
	if f.stops(&e.pool.memory, e) {
		l = &e.pool.memory
	}
	if l.growsBefore(e) {
		return Reason{Cause: CauseFence, Wanted: l.grower.entry.total(l.grower.bytes)}
	}
	return Reason{Cause: CauseFence, Wanted: l.fence.estimate}
}

func (*fences) block(*entry) scope { return ownPool }

// poolMemory is the constraint of a pool's MaxMemory.
type poolMemory struct {
	shedder *shedder
	cluster *cluster
}

func (poolMemory) check(e *entry) verdict { return e.pool.memory.check(e, e.pool.remote.InUseBytes) }

func (m poolMemory) reason(e *entry) Reason {
	p := e.pool
	r := p.memory.reason(CausePoolMemory, e, p.remote.InUseBytes)
	r.Name, r.Stale = p.name, m.check(e) == mustWait && m.cluster.stale()
	return r
}

func (m poolMemory) block(e *entry) scope {
	m.shedder.freeMemory(e, e.pool)
	return e.pool.memory.block(e, e.pool.remote.InUseBytes, true)
}

// nodeMemory is the constraint of the node's Memory.
type nodeMemory struct {
	ledger  *ledger
	pools   *pools
	shedder *shedder
}

func (m *nodeMemory) check(e *entry) verdict { return m.ledger.check(e, 0) }

func (m *nodeMemory) reason(e *entry) Reason { return m.ledger.reason(CauseNodeMemory, e, 0) }

func (m *nodeMemory) block(e *entry) scope {
	m.shedder.freeMemory(e, m.pools.all...)
	p := e.pool
	largestFitsPool := p.memory.fits(e.priority, p.estimates[e.band()].most, p.memory.inUse+p.remote.InUseBytes)
	return m.ledger.block(e, 0, largestFitsPool)
}
