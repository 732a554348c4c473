package gate

import "time"

// This file bounds how many requests wait and for how long, and ends the waits that get no grant.

// enqueue decides whether an arrival that dispatch has passed over may stay. It
// has joined its lane, so the counts of others are one less.
func (g *Gate) enqueue(e *entry, terms terms) error {
	if terms.blocking && e.payer != nil && terms.parent.entry.class == callback {
		// No finite reserve survives callbacks that wait for callbacks.
		return refusal(ErrWouldDeadlock, whyWaiting(e))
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

// makeRoom applies the bounds of e's group, pool and node, and displaces a lower priority where it must.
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
		if others >= p.limits.queued && !g.displace(e, p.newestWaiter, p.limits.queued) {
			return Reason{Cause: CausePoolQueue, Name: p.name, Used: int64(others), Limit: int64(p.limits.queued), Stale: g.cluster.stale()}, true
		}
	}
	if others := g.room.waiting - 1; others >= g.limits.waiters && !g.displace(e, g.room.newestWaiter, g.limits.waiters) {
		return Reason{Cause: CauseNodeQueue, Used: int64(others), Limit: int64(g.limits.waiters)}, true
	}
	return Reason{}, false
}

// displace fails the newest waiter of the lowest priority, if that is below e's.
func (g *Gate) displace(e *entry, newest func(band int) *entry, limit int) bool {
	for band := bands - 1; band > e.band(); band-- {
		if victim := newest(band); victim != nil {
			g.fail(victim, ErrOverloaded, Reason{Cause: CauseDisplaced, Limit: int64(limit)})
			return true
		}
	}
	return false
}

func (p *pool) newestWaiter(band int) *entry { return p.waiters[band].Last() }

func (r *room) newestWaiter(band int) *entry {
	newest := r.callbacks[band].Last()
	for p := range r.pools.All() {
		if e := p.newestWaiter(band); e != nil && (newest == nil || e.arrival > newest.arrival) {
			newest = e
		}
	}
	return newest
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
			g.eject(e, &Error{ErrQueueTimeout, whyWaiting(e), waited})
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

// fail ejects a waiter through no doing of its own.
func (g *Gate) fail(e *entry, kind error, reason Reason) {
	if reason.Cause == CauseDisplaced {
		g.counters.displaced++
	} else {
		g.counters.aborted++
	}
	if e.class == inbound {
		e.pool.counters.Removed++
	}
	g.eject(e, &Error{kind, reason, g.clock.waited(e)})
}
