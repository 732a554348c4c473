package gate

import (
	"cmp"
	"time"
)

// This file bounds how many requests wait and for how long, and ends the waits that get no grant.

// enqueue decides whether an arrival that dispatch has passed over may stay. It
// has joined its lane, so the counts of others are one less.
func (g *Gate) enqueue(e *entry, terms terms) error {
	if terms.blocking && e.payer != nil && terms.parent.entry.class == callback {
		// No finite reserve survives callbacks that wait for callbacks.
		return refusal(ErrWouldDeadlock, whyWaiting(e))
	}
	if reason, late := g.lateOnArrival(e); late {
		g.counters.tooLate++
		e.pool.counters.Rejected++
		return refusal(ErrOverloaded, reason)
	}
	if !terms.unbounded {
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
	if p.patience() <= 0 {
		p.counters.TimedOut++
		return refusal(ErrQueueTimeout, whyWaiting(e))
	}
	if !p.expiry.isSet() {
		g.expireLater(p, p.patience())
	}
	return nil
}

// makeRoom applies the bounds of e's group, pool and node, and displaces another waiter where it may.
func (g *Gate) makeRoom(e *entry) (reason Reason, full bool) {
	if p := e.pool; e.class == inbound {
		if others := e.lane.waiters.Len() - 1; g.room.atHardLimit(e.lane) && others >= p.rules.maxWaiting {
			return Reason{Cause: CauseGroupQueue, Name: e.group, Used: int64(others), Limit: int64(p.rules.maxWaiting)}, true
		}
		others := p.waiting - 1
		if others > 0 {
			// Only a node that has a waiter gets a share of the pool, so other nodes' waiters never keep out its first.
			others += p.remote.Queued
		}
		if others >= p.limits.queued && !g.displace(e, p.mostExpendable, p.limits.queued) {
			return Reason{Cause: CausePoolQueue, Name: p.name, Used: int64(others), Limit: int64(p.limits.queued), Stale: g.cluster.stale()}, true
		}
	}
	if others := g.room.waiting - 1; others >= g.limits.waiters && !g.displace(e, g.room.mostExpendable, g.limits.waiters) {
		return Reason{Cause: CauseNodeQueue, Used: int64(others), Limit: int64(g.limits.waiters)}, true
	}
	return Reason{}, false
}

// displace fails a waiter of the lowest priority, if that is below e's. Where
// groups take turns, an equal will do too, if its group has more waiting than e's.
func (g *Gate) displace(e *entry, mostExpendable func(band int) *entry, limit int) bool {
	for band := bands - 1; band > e.band(); band-- {
		if victim := mostExpendable(band); victim != nil {
			g.fail(victim, ErrOverloaded, Reason{Cause: CauseDisplaced, Limit: int64(limit)})
			return true
		}
	}
	victim := mostExpendable(e.band())
	if e.class == callback || victim.crowd() <= e.crowd() {
		return false
	}
	g.fail(victim, ErrOverloaded, Reason{Cause: CauseDisplaced, Name: victim.group, Used: int64(victim.crowd()), Limit: int64(limit)})
	return true
}

// crowd returns how many wait in e's lane, if that counts against it.
func (e *entry) crowd() int {
	if e.class == callback || !e.pool.rules.takeTurns {
		return 0
	}
	return e.lane.waiters.Len()
}

// mostExpendable returns the newest waiter of one priority: of the longest lane, where groups take turns.
func (p *pool) mostExpendable(band int) *entry {
	if longest := p.longest[band].Top().Owner(); longest != nil {
		return longest.waiters.Last()
	}
	return p.waiters[band].Last()
}

func (r *room) mostExpendable(band int) *entry {
	most := r.callbacks[band].Last()
	for p := range r.pools.All() {
		e := p.mostExpendable(band)
		if e != nil && (most == nil || cmp.Or(cmp.Compare(e.crowd(), most.crowd()), cmp.Compare(e.arrival, most.arrival)) > 0) {
			most = e
		}
	}
	return most
}

// expireLater sets the pool's one timer. Its waiters all have the same patience, so the oldest go first.
func (g *Gate) expireLater(p *pool, delay time.Duration) {
	g.clock.set(&p.expiry, delay, func() { g.expireOverdue(p) })
}

func (g *Gate) expireOverdue(p *pool) {
	p.expiry.stop()
	var longest time.Duration
	for band := range p.waiters {
		for e := range p.waiters[band].All() {
			waited := g.clock.waited(e)
			if waited < p.patience() {
				longest = max(longest, waited)
				break
			}
			p.counters.TimedOut++
			g.eject(e, &Error{Kind: ErrQueueTimeout, Reason: whyWaiting(e), Waited: waited})
		}
	}
	if p.waiting > 0 {
		g.expireLater(p, p.patience()-longest)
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
	g.room.leave(e)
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

// fail ejects a waiter through no doing of its own.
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
