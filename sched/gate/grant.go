package gate

// This file follows a request from its grant until the gate forgets it.

// grant gives e all that it needs, in one step.
func (g *Gate) grant(e *entry, w waiter) {
	waited := g.clock.waited(e)
	g.counters.waits[e.band()].observe(waited)
	e.tally().countGrant(waited)
	e.width = g.limits.workers.widthFor(e)
	if e.class == inbound {
		p := e.pool
		p.running++
		p.counters.Admitted++
		p.memory.reserve(e.estimate)
		g.memory.reserve(e.estimate)
	}
	if l := e.lane; l != nil {
		l.running++
		l.reserved += e.width
	}
	g.run(e, sharedPermit)
	g.executor.deliver(e, w)
}

// run gives e a permit. The caller has seen that there is one for it.
func (g *Gate) run(e *entry, kind permit) {
	g.executor.take(e, kind)
	e.stage, e.turnBegan = running, 0
	if e.class == callback {
		g.clock.set(&e.detail().alarm, g.config.SlowCallback, func() { g.reportSlowCallback(e) })
	}
	g.meter(e)
}

// halt takes e's permit away, and moves e to the stage next.
func (g *Gate) halt(e *entry, next stage) {
	g.executor.put(e)
	e.stage = next
	if e.details != nil {
		e.details.alarm.stop()
	}
	g.meter(e)
}

func (g *Gate) reportSlowCallback(e *entry) {
	g.counters.slowCallbacks++
	if hook := g.config.OnSlowCallback; hook != nil {
		info := g.describe(e)
		g.wakeups.add(stopFunc(func(error) { hook(info) }), nil)
	}
}

// stop tells work that has begun to end. It keeps what it holds until it does.
func (g *Gate) stop(e *entry, cause error) {
	d := e.detail()
	if d.stopped != nil {
		return
	}
	d.stopped = cause
	g.cancelContexts(e, cause)
	g.endDemandsOf(e, cause)
	if e.stage == resuming {
		g.endResuming(e, cause)
	}
}

func (g *Gate) cancelContexts(e *entry, cause error) {
	for _, cancel := range e.details.cancels {
		g.wakeups.add(cancel, cause)
	}
	e.details.cancels = nil
}

// finish takes back all that e holds but its bytes. The caller must conclude it.
func (g *Gate) finish(e *entry) {
	if e.stage == resuming {
		g.endResuming(e, errReleased)
	}
	e.subtasks = 0
	g.halt(e, finished)
	if e.details != nil {
		e.reindexStall()
		g.endDemandsOf(e, errReleased)
		e.pool.memory.endGrowth(e, &g.clock)
		g.memory.endGrowth(e, &g.clock)
	}
	if l := e.lane; l != nil {
		l.running--
		l.reserved -= e.width
		g.waitQueue.detach(e)
	}
	g.resize(e, 0, e.bytes)
	if p := e.pool; e.class == inbound {
		p.running--
		p.counters.Completed++
		p.renewAllowance()
	}
}

// discard ends a request that never began.
func (g *Gate) discard(e *entry) {
	e.tally().countRefusal()
	g.waitQueue.detach(e)
	e.stage, e.estimate = finished, 0
	g.conclude(e)
}

// conclude ends a request, once it is finished and its task has ended.
func (g *Gate) conclude(e *entry) {
	if !e.concluded() {
		return
	}
	if e.details != nil {
		g.cancelContexts(e, nil) // unsent pages keep e alive, and e must not keep the contexts alive too
	}
	g.entries.live--
	if g.entries.live == 0 {
		g.signalIdle()
	}
	g.retire(e)
}

// retire forgets a concluded request, once nothing is charged to it.
func (g *Gate) retire(e *entry) {
	if !e.concluded() || e.bytes > 0 || e.dependants > 0 {
		return
	}
	if e.details != nil {
		g.unstall(e)
		g.shedder.forget(e)
	}
	if e.pool != nil {
		g.pools.leave(e.pool)
	}
	payer := e.payer
	g.entries.recycle(e)
	if payer != nil {
		payer.dependants--
		g.retire(payer)
	}
}
