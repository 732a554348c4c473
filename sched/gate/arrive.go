package gate

import "cmp"

// terms is how a request came, as opposed to what it asks for.
type terms struct {
	parent    Ticket
	blocking  bool // its caller waits for the outcome
	unbounded bool // it was admitted once already, so a full queue does not refuse it
	// waiter must be set in a Queue, where a grant hands it to a worker.
	waiter waiter
}

// arrive refuses a request, or returns its entry, which is running or waiting.
func (g *Gate) arrive(req *Request, terms terms) (*entry, error) {
	if err := g.checkDoor(req); err != nil {
		return nil, err
	}
	e := g.newEntry()
	if err := g.classify(e, req, terms.parent); err != nil {
		g.discard(e)
		return nil, err
	}
	if g.room.waiting+g.room.resuming == 0 && g.crews == nil && g.unhindered(e) {
		g.grant(e)
		return e, nil
	}

	g.join(e)
	e.details.waiter = terms.waiter
	g.dispatch()
	g.room.outranking = nil
	if e.stage != waiting {
		return e, nil
	}
	var err error
	if terms.blocking && e.payer != nil && terms.parent.entry.class == callback {
		// No finite reserve survives callbacks that wait for callbacks.
		err = refusal(ErrWouldDeadlock, g.permits.reason(callback))
	} else {
		err = g.enqueue(e, terms.unbounded)
	}
	if err != nil {
		g.leave(e)
		g.discard(e)
		return nil, err
	}
	return e, nil
}

func (g *Gate) checkDoor(req *Request) error {
	switch {
	case g.closed:
		g.counters.aborted++
		return closedError()
	case req.Epoch != 0 && req.Epoch != g.epoch:
		g.counters.aborted++
		return refusal(ErrStaleEpoch, g.epochReason(req.Epoch))
	case !req.Priority.valid():
		g.counters.rejected++
		return refusal(ErrRejected, Reason{Cause: CauseBadPriority, Wanted: int64(req.Priority)})
	}
	return nil
}

// classify fills e in, and fails if it could never run.
func (g *Gate) classify(e *entry, req *Request, parent Ticket) error {
	e.priority, e.label, e.groupName, e.parts = req.Priority, req.Label, req.Group, req.Parts
	if parent.begun() {
		e.class, e.priority, e.pool = callback, parent.entry.priority, parent.entry.pool
		e.payer = cmp.Or(parent.entry.payer, parent.entry)
		e.payer.dependants++
		return nil
	}
	if e.pool = g.poolFor(req); req.Callback && g.crews == nil {
		e.class, e.pool = callback, cmp.Or(e.pool, g.defaultPool)
		return nil
	}
	p := e.pool
	if p == nil {
		g.counters.rejected++
		return refusal(ErrRejected, Reason{Cause: CauseUnknownPool, Name: req.Pool})
	}
	p.counters.Arrived++
	if p.secondary {
		e.priority, e.groupName = Low, ""
	}
	e.asked, e.floor = req.MemoryEstimate, req.MinMemory
	if g.estimate(e); !g.couldRun(e) {
		p.counters.Rejected++
		return g.reject(e)
	}
	if g.limits.workloads.Collect {
		if err := g.attachWorkload(e, req); err != nil {
			return err
		}
	}
	if p.rules.limited {
		e.group = g.groupOf(e)
	}
	return nil
}

func (g *Gate) poolFor(req *Request) *pool {
	switch {
	case g.config.Off:
		return g.defaultPool
	case req.Secondary && g.config.Policy == BinaryWorkload:
		return g.poolsByName[SecondaryPool]
	case req.Pool == "":
		return g.defaultPool
	}
	if p := g.poolsByName[req.Pool]; p != nil && !p.removed {
		return p
	}
	return nil
}

// estimate sets what e will reserve. A missing estimate must not evade the limits.
func (g *Gate) estimate(e *entry) {
	l := &e.pool.limits
	floor := min(max(e.floor, minEstimate), l.memory, g.memory.limit)
	e.estimate = min(max(e.asked, floor, l.minRequest), l.maxRequest)
	if g.config.Off {
		e.estimate = 0
	}
}

func (g *Gate) couldRun(e *entry) bool {
	p := e.pool
	return !p.removed && !p.disabled() && e.estimate <= min(p.memory.limit, g.memory.limit)
}

// reject counts and explains a request that could not run.
func (g *Gate) reject(e *entry) error {
	p := e.pool
	g.counters.rejected++
	reason := Reason{Cause: CauseNodeMemory, Used: g.memory.inUse, Wanted: e.estimate, Limit: g.memory.limit}
	switch {
	case p.removed:
		reason = Reason{Cause: CauseUnknownPool, Name: p.name}
	case p.disabled():
		reason = Reason{Cause: CausePoolDisabled, Name: p.name}
	case e.estimate > p.memory.limit:
		reason = Reason{Cause: CausePoolMemory, Name: p.name, Used: p.memory.inUse, Wanted: e.estimate, Limit: p.memory.limit}
	}
	return refusal(ErrRejected, reason)
}

// rejudge applies changed limits to a waiter.
func (g *Gate) rejudge(e *entry) {
	if e.class == callback {
		return
	}
	if g.estimate(e); !g.couldRun(e) {
		e.pool.counters.Removed++
		g.eject(e, g.reject(e))
		return
	}
	e.pool.noteEstimate(e)
}

// unhindered reports whether e can run now, given that nothing else waits.
func (g *Gate) unhindered(e *entry) bool {
	if !g.permits.free(e.class) {
		return false
	}
	p := e.pool
	return e.class == callback ||
		!p.full() && !p.overShare() && !g.atHardLimit(e.group) && p.memory.admits(e, p.remote.InUseBytes) && g.memory.admits(e, 0)
}

// discard ends a request that never began.
func (g *Gate) discard(e *entry) {
	if gr := e.group; gr != nil {
		e.group = nil
		g.regroup(gr)
	}
	e.stage, e.estimate = finished, 0
	g.conclude(e)
}
