package gate

import (
	"cmp"
	"time"
)

// This file bounds how many requests wait and for how long, and ends the waits that get no grant.

// enqueue decides whether a new request that could not be granted may wait. It is already
// in its lane, so the checks subtract one to count the others.
func (g *Gate) enqueue(e *entry, how arrivalOptions) error {
	if how.blocking && e.payer != nil && how.parent.entry.class == callback {
		// A callback that waits for another holds a permit meanwhile. Enough of them would use
		// up any reserve, and deadlock.
		return refusal(ErrWouldDeadlock, whyWaiting(e))
	}
	if reason, late := g.lateOnArrival(e); late {
		g.counters.tooLate++
		e.pool.counters.Rejected++
		return refusal(ErrOverloaded, reason)
	}
	if !how.unbounded {
		if reason, full := g.makeRoom(e); full {
			g.counters.overloaded++
			if e.class == inbound {
				e.pool.counters.Rejected++
			}
			return refusal(ErrOverloaded, reason)
		}
	}
	e.queued, e.arrivedAt = true, g.clock.now()
	if e.class == callback {
		return nil
	}
	p := e.pool
	p.counters.Queued++
	if p.queueTimeout() <= 0 {
		p.counters.TimedOut++
		return refusal(ErrQueueTimeout, whyWaiting(e))
	}
	if !p.expiry.isSet() {
		g.expireLater(p, p.queueTimeout())
	}
	return nil
}

// makeRoom applies the bounds of e's group, pool and node, and displaces another waiter where it may.
func (g *Gate) makeRoom(e *entry) (reason Reason, full bool) {
	if p := e.pool; e.class == inbound {
		if others := e.lane.waiters.Len() - 1; g.waitQueue.atHardLimit(e.lane) && others >= p.rules.maxWaiting {
			return Reason{Cause: CauseGroupQueue, Name: e.group, Used: int64(others), Limit: int64(p.rules.maxWaiting)}, true
		}
		others := p.waiting - 1
		if others > 0 {
			// Other nodes' waiters count only once this node has one too. A node with no waiter
			// gets no share of the pool, so refusing its first would shut it out.
			others += p.remote.Queued
		}
		if others >= p.limits.queued && !g.displace(e, p.evictionCandidate, p.limits.queued) {
			return Reason{Cause: CausePoolQueue, Name: p.name, Used: int64(others), Limit: int64(p.limits.queued), Stale: g.cluster.stale()}, true
		}
	}
	if others := g.waitQueue.waiting - 1; others >= g.limits.waiters && !g.displace(e, g.waitQueue.evictionCandidate, g.limits.waiters) {
		return Reason{Cause: CauseNodeQueue, Used: int64(others), Limit: int64(g.limits.waiters)}, true
	}
	return Reason{}, false
}

// displace makes room in a full queue by failing a waiter of a lower priority than e's.
// Where groups take turns, one of the same priority will do too, if its group has more
// waiting than e's. It reports whether it found one.
func (g *Gate) displace(e *entry, evictionCandidate func(band int) *entry, limit int) bool {
	for band := bands - 1; band > e.band(); band-- {
		if victim := evictionCandidate(band); victim != nil {
			g.fail(victim, ErrOverloaded, Reason{Cause: CauseDisplaced, Limit: int64(limit)})
			return true
		}
	}
	victim := evictionCandidate(e.band())
	if e.class == callback || victim.laneLength() <= e.laneLength() {
		return false
	}
	g.fail(victim, ErrOverloaded, Reason{Cause: CauseDisplaced, Name: victim.group, Used: int64(victim.laneLength()), Limit: int64(limit)})
	return true
}

// laneLength returns how many wait in e's lane, or 0 if groups do not take turns there.
func (e *entry) laneLength() int {
	if e.class == callback || !e.pool.rules.takeTurns {
		return 0
	}
	return e.lane.waiters.Len()
}

// evictionCandidate returns the newest waiter of one priority: of the longest lane, where groups take turns.
func (p *pool) evictionCandidate(band int) *entry {
	if longest := p.longest[band].Top().Owner(); longest != nil {
		return longest.waiters.Last()
	}
	return p.waiters[band].Last()
}

func (r *waitQueue) evictionCandidate(band int) *entry {
	most := r.callbacks[band].Last()
	for p := range r.pools.All() {
		e := p.evictionCandidate(band)
		if e != nil && (most == nil || cmp.Or(cmp.Compare(e.laneLength(), most.laneLength()), cmp.Compare(e.arrival, most.arrival)) > 0) {
			most = e
		}
	}
	return most
}

// expireLater sets the pool's timer. One is enough: its waiters all have the same timeout,
// so the oldest expires first.
func (g *Gate) expireLater(p *pool, delay time.Duration) {
	g.clock.set(&p.expiry, delay, func() { g.expireOverdue(p) })
}

func (g *Gate) expireOverdue(p *pool) {
	p.expiry.stop()
	var longest time.Duration
	for band := range p.waiters {
		for e := range p.waiters[band].All() {
			waited := g.clock.waited(e)
			if waited < p.queueTimeout() {
				longest = max(longest, waited)
				break
			}
			p.counters.TimedOut++
			g.eject(e, &Error{Kind: ErrQueueTimeout, Reason: whyWaiting(e), Waited: waited})
		}
	}
	if p.waiting > 0 {
		g.expireLater(p, p.queueTimeout()-longest)
	}
}

func (c *clock) waited(e *entry) time.Duration {
	if !e.queued {
		return 0
	}
	return c.now() - e.arrivedAt
}

// leave ends e's wait, and returns who is to hear of its outcome.
func (g *Gate) leave(e *entry) waiter {
	g.waitQueue.leave(e)
	e.pool.memory.dropFence(e)
	g.memory.dropFence(e)
	if e.class == inbound {
		e.pool.counters.TimeInQueue += g.clock.waited(e)
	}
	w := e.details.waiter
	e.details.waiter = nil
	return w
}

// eject settles a waiter with err.
func (g *Gate) eject(e *entry, err error) {
	g.wakeups.add(g.leave(e), err)
	g.discard(e)
}

// cancel ejects a waiter whose caller has given up.
func (g *Gate) cancel(e *entry, err error) {
	g.counters.cancelled++
	if e.class == inbound {
		e.pool.counters.Cancelled++
	}
	g.eject(e, err)
}

// fail ejects a waiter for a reason of the gate's, such as displacement or shutdown.
func (g *Gate) fail(e *entry, kind error, reason Reason) {
	switch reason.Cause {
	case CauseDisplaced:
		g.counters.displaced++
	case CauseDeadline:
		g.counters.tooLate++
	default:
		g.counters.aborted++
	}
	if e.class == inbound {
		e.pool.counters.Removed++
	}
	g.eject(e, &Error{Kind: kind, Reason: reason, Waited: g.clock.waited(e)})
}
