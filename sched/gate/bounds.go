package gate

import "time"

// enqueue decides whether an arrival that dispatch has passed over may stay. It
// has joined its lane, so the counts of others are one less.
func (g *Gate) enqueue(e *entry, unbounded bool) error {
	if !unbounded {
		if reason, full := g.makeRoom(e); full {
			g.counters.overloaded++
			if e.class == inbound {
				e.pool.counters.Rejected++
			}
			return refusal(ErrOverloaded, reason)
		}
	}
	e.queued, e.arrivedAt = true, g.now()
	if e.class == callback {
		return nil
	}
	p := e.pool
	p.counters.Queued++
	if p.patience() <= 0 {
		p.counters.TimedOut++
		return refusal(ErrQueueTimeout, g.whyWaiting(e))
	}
	if p.expiry == nil {
		g.expireLater(p, p.patience())
	}
	return nil
}

// makeRoom applies the bounds of e's group, pool and node, and displaces a lower priority where it must.
func (g *Gate) makeRoom(e *entry) (reason Reason, full bool) {
	if p := e.pool; e.class == inbound {
		if others := e.group.waiters.len - 1; g.atHardLimit(e.group) && others >= p.rules.maxWaiting {
			return Reason{Cause: CauseGroupQueue, Name: e.groupName, Used: int64(others), Limit: int64(p.rules.maxWaiting)}, true
		}
		others := p.waiting - 1
		if others > 0 {
			// Only a node that has a waiter gets a share of the pool, so other nodes' waiters never keep out its first.
			others += p.remote.Queued
		}
		if others >= p.limits.queued && !g.displace(e, p.newestWaiter, p.limits.queued) {
			return Reason{Cause: CausePoolQueue, Name: p.name, Used: int64(others), Limit: int64(p.limits.queued), Stale: g.stale()}, true
		}
	}
	if others := g.room.waiting - 1; others >= g.limits.waiters && !g.displace(e, g.newestWaiter, g.limits.waiters) {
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

func (p *pool) newestWaiter(band int) *entry { return p.waiters[band].last() }

func (g *Gate) newestWaiter(band int) *entry {
	newest := g.room.callbacks[band].last()
	for _, p := range g.pools {
		if e := p.newestWaiter(band); e != nil && (newest == nil || e.arrival > newest.arrival) {
			newest = e
		}
	}
	return newest
}

// expireLater sets the pool's one timer. Its waiters all have the same patience, so the oldest go first.
func (g *Gate) expireLater(p *pool, delay time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		g.mu.Lock()
		defer g.unlock()
		if p.expiry == timer {
			g.expireOverdue(p)
		}
	})
	p.expiry = timer
}

func (g *Gate) expireOverdue(p *pool) {
	if p.expiry != nil {
		p.expiry.Stop()
		p.expiry = nil
	}
	var longest time.Duration
	for band := range p.waiters {
		for e := range p.waiters[band].all() {
			if waited := g.waited(e); waited < p.patience() {
				longest = max(longest, waited)
				break
			}
			g.expire(e)
		}
	}
	if p.waiting > 0 {
		g.expireLater(p, p.patience()-longest)
	}
}

func (g *Gate) expire(e *entry) {
	e.pool.counters.TimedOut++
	g.eject(e, &Error{ErrQueueTimeout, g.whyWaiting(e), g.waited(e)})
}
