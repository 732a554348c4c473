package gate

// SetLimits replaces all the limits, or on an error none. Running requests keep
// what they hold. Waiters are judged again, and those that can no longer ever
// run fail with [ErrRejected].
func (g *Gate) SetLimits(next Limits) error {
	resolved, err := next.resolve(&g.config, g.policy, g.cores)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.unlock()
	g.budgets.accrueAll() // under the old budgets

	resolved.pullWorkers = g.limits.pullWorkers
	g.limits = resolved
	g.permits.limit, g.permits.reserve = resolved.permits, resolved.reserve
	g.memory.limit = resolved.memory
	g.pools.configure(resolved.pools, g.policy)
	g.sizeWorkers()
	for _, p := range g.pools.all {
		p.constraints = g.constraintsOf(p)
	}
	g.configureMeters()

	for e := range g.entries.waiters() {
		g.rejudge(e)
	}
	for _, p := range g.pools.all {
		g.expireOverdue(p)
	}
	g.waitQueue.dropIdleLanes()
	g.pools.sweep()
	g.cluster.divide(g.pools.all)
	return nil
}

// sizeWorkers applies the limits that follow from how many requests can run at once.
func (g *Gate) sizeWorkers() {
	l := &g.limits
	l.derive(g.cores)
	if p := g.pools.secondary; p != nil {
		p.limits.running = min(l.pools[SecondaryPool].running, secondarySlots(l.executors()))
	}
	g.policy.configure(l, g.pools.lanes())
	for l := range g.pools.lanes() {
		g.waitQueue.reindex(l)
	}
}

// configureMeters applies the limits that need busy time, also to requests that are under way.
func (g *Gate) configureMeters() {
	l := &g.limits
	if l.workloads.Collect {
		g.hasBudgets.Store(true)
	}
	g.budgets.configure(l.workloads)
	g.guarantees.configure(l.minShare, g.clock.now())
	_, isQueue := g.executor.(*receivers)
	g.tallies.configure(l.weights, isQueue)
	for e := range g.entries.All() {
		if e.class == callback || e.stage == finished {
			continue
		}
		g.tallies.attach(e, &g.clock)
		if g.metersAll() && !e.metered {
			e.metered = true
			g.meter(e)
		}
	}
}

func (g *Gate) metersAll() bool { return g.guarantees.enabled || g.tallies.enabled }
