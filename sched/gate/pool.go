package gate

import (
	"maps"
	"slices"
	"time"
)

// A pool is the state under one [Pool]'s limits.
type pool struct {
	name      string
	limits    poolLimits
	rules     groupRules
	secondary bool
	// removed is set once the limits no longer name it. Its requests may still be running.
	removed bool

	running, waiting int
	memory           ledger
	counters         PoolCounters

	waiters [bands]list[entry] // in order of arrival
	lanes   [bands]heap[group]
	// estimates bound those of the waiters, perhaps loosely.
	estimates [bands]struct{ least, most int64 }
	groups    map[groupKey]*group
	stalls    [bands]stalls
	expiry    *time.Timer // nil, or due no later than any waiter

	remote    Usage // of the other nodes together
	ration    ration
	published Entry
}

func (g *Gate) configurePools() {
	for _, name := range slices.Sorted(maps.Keys(g.limits.pools)) {
		if g.poolsByName[name] == nil {
			p := &pool{name: name, groups: map[groupKey]*group{}}
			if !g.config.Off {
				p.rules, p.secondary = g.config.Policy.rulesFor(name), g.config.Policy.isSecondary(name)
			}
			g.pools, g.poolsByName[name] = append(g.pools, p), p
		}
	}
	for _, p := range g.pools {
		limits, named := g.limits.pools[p.name]
		if p.removed = !named; named {
			p.limits, p.memory.limit = limits, limits.memory
		}
	}
	g.defaultPool = g.poolsByName[DefaultPool]
}

func (p *pool) disabled() bool { return p.limits.running == 0 || p.limits.memory == 0 }

func (p *pool) full() bool { return p.running+p.remote.Running >= p.limits.running }

// patience is how long a request may wait.
func (p *pool) patience() time.Duration {
	if p.rules.expiry > 0 {
		return min(p.rules.expiry, p.limits.timeout)
	}
	return p.limits.timeout
}

// noteEstimate follows a waiter's joining, or a change to its estimate.
func (p *pool) noteEstimate(e *entry) {
	bounds := &p.estimates[e.band()]
	if p.waiters[e.band()].len == 1 {
		bounds.least, bounds.most = e.estimate, e.estimate
	}
	bounds.least, bounds.most = min(bounds.least, e.estimate), max(bounds.most, e.estimate)
}

// hasWaitersFrom reports whether any waiter is in band or above.
func (p *pool) hasWaitersFrom(band int) bool {
	return slices.ContainsFunc(p.waiters[:band+1], func(l list[entry]) bool { return l.len > 0 })
}

func (p *pool) usage() Usage {
	return Usage{p.running, p.waiting, p.memory.estimated, p.memory.actual, p.memory.inUse}
}
