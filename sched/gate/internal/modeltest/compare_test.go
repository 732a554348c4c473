package modeltest

import (
	"slices"

	"github.com/tablewire/tablewire/sched/gate"
)

// A view is all that is compared between the gate and the model.
type view struct {
	Requests  []gate.RequestInfo
	Permits   gate.PermitStats
	Memory    gate.MemoryStats
	Waiting   [3]int
	Pools     map[string]gate.Usage
	Workloads map[string]gate.Budget
	Groups    int
	ByGroup   []gate.GroupStats
	Arrivals  map[string]uint64
	Totals    totals
	// Unbalanced names the pools whose counters do not add up.
	Unbalanced []string
}

func newView() view {
	return view{Pools: map[string]gate.Usage{}, Workloads: map[string]gate.Budget{}, Arrivals: map[string]uint64{}}
}

func (s *simulation) toldByGate() (told []observed) {
	for _, c := range s.callers {
		told = append(told, c.seen)
	}
	return told
}

func (s *simulation) toldByModel() (told []observed) {
	for _, c := range s.callers {
		told = append(told, c.model.seen)
	}
	return told
}

func (s *simulation) viewOfGate() view {
	v := newView()
	for _, info := range s.gate.Requests() {
		info.Reason, info.Age = gate.Reason{}, 0
		v.Requests = append(v.Requests, info)
	}
	stats := s.gate.Stats()
	v.Permits, v.Memory, v.Groups = stats.Permits, stats.Memory, stats.Groups
	v.ByGroup = stats.ByGroup
	v.Totals = totals{
		Overloaded: stats.Overloaded, Displaced: stats.Displaced, Rejected: stats.Rejected, Aborted: stats.Aborted,
		Cancelled: stats.Cancelled, OverBudget: stats.OverBudget, Outgrown: stats.Outgrown, Shed: stats.Shed,
		SlowCallbacks: stats.SlowCallbacks, TooLate: stats.TooLate,
	}
	for i, p := range stats.Priorities {
		v.Waiting[i] = p.Waiting
		v.Totals.Granted += p.Granted
	}
	for _, p := range stats.Pools {
		if p.Local != (gate.Usage{}) {
			v.Pools[p.Name] = p.Local
		}
		if p.Configured && p.Arrived > 0 {
			v.Arrivals[p.Name] = p.Arrived
		}
		if !balanced(p) {
			v.Unbalanced = append(v.Unbalanced, p.Name)
		}
	}
	for _, w := range stats.Workloads {
		v.Workloads[w.Name] = w.Total
	}
	return v
}

func balanced(p gate.PoolStats) bool {
	waiting := uint64(p.Local.Queued)
	return p.Queued == p.Dequeued+p.TimedOut+p.Cancelled+p.Removed+waiting &&
		p.Admitted == p.Completed+uint64(p.Local.Running) &&
		p.Arrived == p.Admitted+p.Rejected+p.TimedOut+p.Cancelled+p.Removed+waiting
}

func (s *simulation) viewOfModel() view {
	m, v := s.model, newView()
	groups, pools := map[lane]bool{}, map[string]bool{}
	for _, r := range m.requests {
		pools[r.Pool] = true
		if r.waiting() {
			v.Waiting[slices.Index(priorities, r.Priority)]++
		}
		if !r.Callback && (r.waiting() || r.begun() && (m.limited(r) || m.takesTurns())) {
			groups[r.lane()] = true
		}
		info := gate.RequestInfo{
			Label: r.Label, Pool: r.Pool, Group: r.Group, Priority: r.Priority, Callback: r.Callback, State: r.state,
			Stalled: r.stalled, EstimatedBytes: r.estimate, ActualBytes: m.bytes(r), Width: r.width,
		}
		if r.state == over {
			info.State = gate.StateSending
		} else if r.demand != nil {
			info.State = gate.StateGrowing
		}
		if r.state != over || info.ActualBytes > 0 {
			v.Requests = append(v.Requests, info)
		}
	}
	v.Groups = max(len(groups), len(m.buckets))
	v.Permits = gate.PermitStats{
		Limit: m.limits.Permits, CallbackReserve: *m.limits.CallbackReserve,
		Inbound: m.held(false), Callback: m.held(true), Spare: m.holding(spare), Lent: m.holding(borrowed),
		Resuming: m.count(func(r *request) bool { return r.state == gate.StateResuming }),
	}
	v.Memory, v.Totals = m.memory(node), m.totals
	v.Memory.LimitBytes = m.limits.Memory
	v.Memory.Growing, v.ByGroup = len(m.demands()), m.groupStats()
	for pool, arrived := range m.arrivals {
		if m.hasPool(pool) {
			v.Arrivals[pool] = arrived
		}
	}
	for pool := range pools {
		memory := m.memory(pool)
		usage := gate.Usage{
			Running: m.slotsTaken(pool), Queued: len(m.waitersOf(pool)),
			EstimatedBytes: memory.EstimatedBytes, ActualBytes: memory.ActualBytes, InUseBytes: memory.InUseBytes,
		}
		if usage != (gate.Usage{}) {
			v.Pools[pool] = usage
		}
	}
	for name, a := range m.accounts {
		v.Workloads[name] = a.total
	}
	return v
}
