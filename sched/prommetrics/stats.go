package prommetrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tablewire/tablewire/sched/gate"
)

func (o output) stats(s gate.Stats) {
	o.with("policy", string(s.Policy)).gauge("gate_info", "The gate's policy.", 1)
	o.gauge("gate_epoch", "The current epoch.", float64(s.Epoch))
	o.gauge("gate_closed", "1 once the gate takes no more requests.", flag(s.Closed))
	o.gauge("gate_groups", "Groups that the gate remembers.", float64(s.Groups))
	o.counter("gate_slow_callbacks_total", "Callbacks that were slow.", float64(s.SlowCallbacks))
	for reason, n := range map[string]uint64{
		"overloaded": s.Overloaded, "displaced": s.Displaced, "rejected": s.Rejected, "aborted": s.Aborted,
		"cancelled": s.Cancelled, "over_budget": s.OverBudget, "outgrown": s.Outgrown, "shed": s.Shed, "too_late": s.TooLate,
	} {
		o.with("reason", reason).counter("gate_failures_total", "Requests and charges that the gate refused or gave up.", float64(n))
	}
	o.permits(s.Permits)
	o.memory(s.Memory)
	for _, p := range s.Priorities {
		o.with("priority", p.Priority.String()).priority(p)
	}
	o.pools(s.Pools)
	for _, g := range s.ByGroup {
		o.with("group", g.Name).group(g, s.Workers != nil)
	}
	if s.Workers != nil {
		o.workers(s.Workers)
	}
	for _, w := range s.Workloads {
		o.with("workload", w.Name).workload(w)
	}
	if s.Cluster != nil {
		o.cluster(s.Cluster)
	}
}

func (o output) permits(p gate.PermitStats) {
	o.gauge("permits_limit", "Requests that may run at once.", limit(p.Limit))
	o.gauge("permits_callback_reserve", "Further permits, for callbacks.", float64(p.CallbackReserve))
	o.gauge("gate_resuming_requests", "Requests that have yielded and wait for a permit again.", float64(p.Resuming))
	for class, n := range map[string]int{"inbound": p.Inbound, "callback": p.Callback, "spare": p.Spare, "lent": p.Lent} {
		o.with("class", class).gauge("permits_held", "Permits held now.", float64(n))
	}
}

func (o output) memory(m gate.MemoryStats) {
	o.gauge("memory_limit_bytes", "What the node's requests may hold together.", limit(m.LimitBytes))
	o.gauge("memory_estimated_bytes", "What running requests have reserved.", float64(m.EstimatedBytes))
	o.gauge("memory_actual_bytes", "What is charged, to finished requests too.", float64(m.ActualBytes))
	o.gauge("memory_in_use_bytes", "The greater of estimated and actual, summed over requests. Limits apply to it.", float64(m.InUseBytes))
	o.gauge("memory_stalled_bytes", "The memory in use that is held for stalled readers.", float64(m.StalledBytes))
	o.gauge("gate_growing_requests", "Requests that have begun and wait for more memory.", float64(m.Growing))
}

func (o output) priority(p gate.PriorityStats) {
	o.gauge("gate_waiting_requests", "Requests that wait for their first grant.", float64(p.Waiting))
	buckets := make(map[float64]uint64, len(p.Waits))
	for _, b := range p.Waits {
		buckets[b.UpTo.Seconds()] = b.Count
	}
	desc := o.desc("gate_wait_seconds", "Time until the grant, for all granted work, callbacks included.")
	o.emit(prometheus.MustNewConstHistogram(desc, p.Granted, p.WaitTime.Seconds(), buckets, o.values...))
}

// usage is a [gate.Usage] in a form that can be summed without wrapping round.
type usage struct{ running, queued, estimated, actual, inUse float64 }

func (u usage) plus(more gate.Usage) usage {
	return usage{
		u.running + float64(more.Running), u.queued + float64(more.Queued),
		u.estimated + float64(more.EstimatedBytes), u.actual + float64(more.ActualBytes), u.inUse + float64(more.InUseBytes),
	}
}

// pools emits each configured pool. The others are summed under the empty name, so that
// other nodes cannot add series.
func (o output) pools(pools []gate.PoolStats) {
	var unconfigured int
	var local, cluster usage
	for _, p := range pools {
		if p.Configured {
			o.with("pool", p.Name).pool(p)
			continue
		}
		unconfigured++
		local, cluster = local.plus(p.Local), cluster.plus(p.Cluster)
	}
	o.gauge("unconfigured_pools", "Pools in use, here or on other nodes, that this node's limits do not name.", float64(unconfigured))
	if unconfigured > 0 {
		o.with("pool", "").usage(local, cluster)
	}
}

func (o output) pool(p gate.PoolStats) {
	o.gauge("pool_running_limit", "Requests of the pool that may run.", limit(p.MaxRunning))
	o.gauge("pool_queued_limit", "Requests of the pool that may wait.", limit(p.MaxQueued))
	o.gauge("pool_memory_limit_bytes", "What the pool's requests may hold together.", limit(p.MaxMemory))
	o.usage(usage{}.plus(p.Local), usage{}.plus(p.Cluster))

	o.counter("pool_arrived_total", "Requests that came to the pool.", float64(p.Arrived))
	o.counter("pool_admitted_total", "Requests granted, at once or after waiting.", float64(p.Admitted))
	o.counter("pool_completed_total", "Granted requests that have been released.", float64(p.Completed))
	o.counter("pool_rejected_total", "Requests that could never run, found a queue full, or had no budget.", float64(p.Rejected))
	o.counter("pool_enqueued_total", "Requests that had to wait.", float64(p.Queued))
	o.counter("pool_queue_seconds_total", "Time that requests spent in the pool's queue.", p.TimeInQueue.Seconds())
	for reason, n := range map[string]uint64{"granted": p.Dequeued, "timed_out": p.TimedOut, "cancelled": p.Cancelled, "removed": p.Removed} {
		o.with("reason", reason).counter("pool_dequeued_total", "Requests that left the pool's queue.", float64(n))
	}
}

// usage emits this node's figures and the cluster's under different metric names, so that
// a sum over nodes counts nothing twice.
func (o output) usage(local, cluster usage) {
	view := func(name, where string, u usage) {
		o.gauge(name+"running_requests", "The pool's requests that have begun and not ended, "+where, u.running)
		o.gauge(name+"queued_requests", "The pool's requests that wait, "+where, u.queued)
		o.gauge(name+"memory_estimated_bytes", "What the pool's running requests have reserved, "+where, u.estimated)
		o.gauge(name+"memory_actual_bytes", "What is charged to the pool's requests, "+where, u.actual)
		o.gauge(name+"memory_in_use_bytes", "What counts against the pool's memory limit, "+where, u.inUse)
	}
	view("pool_", "on this node.", local)
	view("cluster_pool_", "on all nodes as last heard.", cluster)
}

// group emits one group. The one with the empty name stands for all that are not
// configured.
func (o output) group(g gate.GroupStats, inQueue bool) {
	o.gauge("group_weight", "The group's weight under the fair policy.", float64(g.Weight))
	o.gauge("group_waiting_requests", "The group's requests that have not begun.", float64(g.Waiting))
	o.gauge("group_running_requests", "The group's requests that have begun and not ended.", float64(g.Running))
	o.counter("group_granted_total", "The group's requests that were granted.", float64(g.Granted))
	o.counter("group_refused_total", "The group's requests that ended without a grant.", float64(g.Refused))
	o.counter("group_busy_seconds_total", "Time that the group's requests ran, summed over goroutines.", g.BusyTime.Seconds())
	o.counter("group_wait_seconds_total", "Time that the group's granted requests waited.", g.WaitTime.Seconds())
	if inQueue {
		o.gauge("group_idle_workers", "Workers that are pinned to the group and wait for work.", float64(g.IdleWorkers))
	}
}

func (o output) workers(w *gate.WorkerStats) {
	for state, n := range map[string]int{"idle_general": w.General, "idle_pinned": w.Pinned, "busy": w.Busy} {
		o.with("state", state).gauge("queue_workers", "The queue's workers.", float64(n))
	}
}

func (o output) workload(w gate.WorkloadStats) {
	o.gauge("workload_budget_busy_seconds", "The workload's allowance of busy time per window.", budget(w.Budget.BusyTime.Seconds()))
	o.gauge("workload_budget_bytes", "The workload's allowance of bytes per window.", budget(float64(w.Budget.Bytes)))
	o.gauge("workload_window_busy_seconds", "Busy time used in the current window.", w.Window.BusyTime.Seconds())
	o.gauge("workload_window_bytes", "Bytes taken in the current window.", float64(w.Window.Bytes))
	o.counter("workload_busy_seconds_total", "Busy time used in all windows.", w.Total.BusyTime.Seconds())
	o.counter("workload_bytes_total", "Bytes taken in all windows.", float64(w.Total.Bytes))
}

func (o output) cluster(c *gate.ClusterStats) {
	peers := make(map[string]struct{})
	for _, name := range c.Peers {
		peers[name] = struct{}{}
	}
	for _, e := range c.Entries {
		peers[e.Node] = struct{}{}
	}
	o.with("node", c.Node).gauge("cluster_info", "This node's name in the cluster.", 1)
	o.gauge("cluster_peers", "Other nodes that are known, idle ones included.", float64(len(peers)))
	o.gauge("cluster_entries", "Counts known from other nodes, one for each node and pool.", float64(len(c.Entries)))
	o.gauge("cluster_topic_age_seconds", "Time since this node was last in touch with the topic.", c.TopicAge.Seconds())
	o.gauge("cluster_stale", "1 while the other nodes' counts are out of date.", flag(c.Stale))
	o.counter("cluster_malformed_entries_total", "Entries from other nodes that were skipped.", float64(c.Malformed))
}
