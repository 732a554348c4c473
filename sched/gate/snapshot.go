package gate

import (
	"cmp"
	"slices"
	"time"
)

type counters struct {
	bands [bands]struct {
		waiting int
		waits   histogram
	}
	overloaded, displaced, rejected, aborted, cancelled, overBudget, outgrown, shed, slowCallbacks uint64
}

// A histogram has a bucket for each power of ten from shortestWait up, and a last one for the rest.
type histogram struct {
	counts [8]uint64
	sum    time.Duration
}

const shortestWait = 100 * time.Microsecond

func (h *histogram) observe(wait time.Duration) {
	bucket := 0
	for upTo := shortestWait; wait > upTo && bucket < len(h.counts)-1; upTo *= 10 {
		bucket++
	}
	h.counts[bucket]++
	h.sum += wait
}

// Stats returns every figure, all as of one moment.
func (g *Gate) Stats() Stats {
	g.mu.Lock()
	defer g.unlock()
	g.dropIdleGroups()
	c, p, m := &g.counters, &g.permits, &g.memory
	s := Stats{
		Policy: g.config.Policy, Epoch: g.epoch, Closed: g.closed,
		Permits:    PermitStats{shown(p.limit, noCountLimit), p.reserve, p.held[inbound], p.held[callback], 0, g.room.resuming},
		Memory:     MemoryStats{shown(m.limit, noByteLimit), m.estimated, m.actual, m.inUse, m.stalled},
		Pools:      g.poolStats(),
		Workloads:  g.workloadStats(),
		Cluster:    g.clusterStats(),
		Overloaded: c.overloaded, Displaced: c.displaced, Rejected: c.rejected, Aborted: c.aborted, Cancelled: c.cancelled,
		OverBudget: c.overBudget, Outgrown: c.outgrown, Shed: c.shed, SlowCallbacks: c.slowCallbacks,
	}
	if p.spareHeld {
		s.Permits.Spare = 1
	}
	for band := range bands {
		s.Priorities = append(s.Priorities, g.priorityStats(band))
	}
	for _, p := range g.pools {
		s.Groups += len(p.groups)
	}
	return s
}

func shown[T int | int64](limit, none T) T {
	if limit == none {
		return -1
	}
	return limit
}

func (g *Gate) priorityStats(band int) PriorityStats {
	b := &g.counters.bands[band]
	s := PriorityStats{Priority: priorityOf(band), Waiting: b.waiting, WaitTime: b.waits.sum}
	upTo := shortestWait
	for i, count := range b.waits.counts {
		if s.Granted += count; i < len(b.waits.counts)-1 {
			s.Waits = append(s.Waits, WaitBucket{upTo, s.Granted})
		}
		upTo *= 10
	}
	return s
}

func (g *Gate) poolStats() (stats []PoolStats) {
	for _, p := range g.pools {
		if local := p.usage(); !p.removed || local.plus(p.remote) != (Usage{}) {
			l := &p.limits
			stats = append(stats, PoolStats{
				p.name, !p.removed, shown(l.running, noCountLimit), l.queued, shown(l.memory, noByteLimit),
				local, local.plus(p.remote), p.counters,
			})
		}
	}
	if g.cluster != nil {
		for name := range g.cluster.pools {
			if g.poolsByName[name] == nil {
				stats = append(stats, PoolStats{Name: name, Cluster: g.cluster.usageOf(name)})
			}
		}
	}
	slices.SortFunc(stats, func(a, b PoolStats) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}

func (g *Gate) workloadStats() (stats []WorkloadStats) {
	if !g.limits.workloads.Collect {
		return nil
	}
	add := func(w *workload) {
		g.rollWindow(w)
		stats = append(stats, WorkloadStats{w.name, w.budget, w.used, w.total})
	}
	add(&g.workloads.others)
	for _, w := range g.workloads.budgeted {
		add(w)
	}
	slices.SortFunc(stats, func(a, b WorkloadStats) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}

func (g *Gate) clusterStats() *ClusterStats {
	c := g.cluster
	if c == nil {
		return nil
	}
	s := &ClusterStats{Node: g.config.Node, TopicAge: g.now() - c.lastInTouch, Stale: g.stale(), Malformed: c.malformed}
	for _, nodes := range c.pools {
		for _, e := range nodes {
			s.Entries, s.Peers = append(s.Entries, e), append(s.Peers, e.Node)
		}
	}
	s.Peers = slices.DeleteFunc(append(s.Peers, c.nodes...), func(node string) bool { return node == g.config.Node })
	slices.Sort(s.Peers)
	s.Peers = slices.Compact(s.Peers)
	slices.SortFunc(s.Entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Node, b.Node)) })
	return s
}

// Requests lists, in order of arrival, what waits, runs or still holds memory.
// It holds the gate up for a time that grows with their number.
func (g *Gate) Requests() []RequestInfo {
	g.mu.Lock()
	defer g.unlock()
	infos := make([]RequestInfo, 0, g.entries.len)
	for e := range g.entries.all() {
		if e.stage != finished || e.bytes > 0 {
			infos = append(infos, g.describe(e))
		}
	}
	return infos
}

func (g *Gate) describe(e *entry) RequestInfo {
	states := [...]State{waiting: StateWaiting, running: StateRunning, yielded: StateYielded, resuming: StateResuming, finished: StateSending}
	info := RequestInfo{
		Label: e.label, Pool: e.pool.name, Group: e.groupName, Priority: e.priority, Callback: e.class == callback,
		State: states[e.stage], Stalled: e.details != nil && e.details.stalled,
		EstimatedBytes: e.estimate, ActualBytes: e.bytes, Width: e.width,
	}
	if e.stage == waiting || e.stage == resuming {
		info.Reason = g.whyWaiting(e)
	}
	if e.arrivedAt != 0 {
		info.Age = g.now() - e.arrivedAt
	}
	return info
}
