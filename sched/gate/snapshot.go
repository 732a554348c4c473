package gate

import (
	"cmp"
	"slices"
)

// Stats returns every figure, all as of one moment.
func (g *Gate) Stats() Stats {
	g.mu.Lock()
	defer g.unlock()
	g.waitQueue.dropIdleLanes()
	c, m := &g.counters, &g.memory
	s := Stats{
		Policy: g.config.Policy, Epoch: g.epoch, Closed: g.closed,
		Permits:    PermitStats{Resuming: g.resumers.count},
		ByGroup:    g.tallies.stats(&g.entries, g.executor, g.clock.now()),
		Memory:     MemoryStats{reportedLimit(m.limit, noByteLimit), m.estimated, m.actual, m.inUse, m.stalled, len(g.growth.demands)},
		Pools:      g.poolStats(),
		Workloads:  g.budgets.stats(),
		Cluster:    g.cluster.stats(),
		Overloaded: c.overloaded, Displaced: c.displaced, Rejected: c.rejected, Aborted: c.aborted, Cancelled: c.cancelled,
		OverBudget: c.overBudget, TooLate: c.tooLate, Outgrown: c.outgrown, Shed: g.shedder.count, SlowCallbacks: c.slowCallbacks,
	}
	g.executor.report(&s)
	for band := range bands {
		s.Priorities = append(s.Priorities, c.waits[band].stats(priorityOf(band), g.waitQueue.byBand[band]))
	}
	for _, p := range g.pools.all {
		s.Groups += len(p.lanes)
	}
	return s
}

func reportedLimit[T int | int64](limit, none T) T {
	if limit == none {
		return -1
	}
	return limit
}

func (g *Gate) poolStats() (stats []PoolStats) {
	for _, p := range g.pools.all {
		if local := p.usage(); !p.removed || local.plus(p.remote) != (Usage{}) {
			l := &p.limits
			stats = append(stats, PoolStats{
				p.name, !p.removed, reportedLimit(l.running, noCountLimit), l.queued, reportedLimit(l.memory, noByteLimit),
				local, local.plus(p.remote), p.counters,
			})
		}
	}
	if g.cluster != nil {
		for name, nodes := range g.cluster.pools {
			if g.pools.byName[name] == nil {
				stats = append(stats, PoolStats{Name: name, Cluster: totalUsage(nodes)})
			}
		}
	}
	slices.SortFunc(stats, func(a, b PoolStats) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}

// Requests lists, in order of arrival, what waits, runs or still holds memory.
// It holds the gate up for a time that grows with their number.
//
// Call it for a status page, and not for each request.
func (g *Gate) Requests() []RequestInfo {
	g.mu.Lock()
	defer g.unlock()
	infos := make([]RequestInfo, 0, g.entries.Len())
	for e := range g.entries.All() {
		if e.stage != finished || e.bytes > 0 {
			infos = append(infos, g.describe(e))
		}
	}
	return infos
}

func (g *Gate) describe(e *entry) RequestInfo {
	states := [...]State{waiting: StateWaiting, running: StateRunning, yielded: StateYielded, resuming: StateResuming, finished: StateSending}
	info := RequestInfo{
		Label: e.label, Pool: e.pool.name, Group: e.group, Priority: e.priority, Callback: e.class == callback,
		State: states[e.stage], Stalled: e.stalled(),
		EstimatedBytes: e.estimate, ActualBytes: e.bytes, Width: e.width,
	}
	if e.stage == waiting || e.stage == resuming {
		info.Reason = whyWaiting(e)
	}
	if e.details != nil && e.details.demands > 0 {
		info.State, info.Reason = StateGrowing, g.whyGrowing(e)
	}
	if e.arrivedAt != 0 {
		info.Age = g.clock.now() - e.arrivedAt
	}
	return info
}
