package gate

import "cmp"

// arrivalOptions say how a request was submitted. The [Request] says what it needs.
type arrivalOptions struct {
	parent    Ticket
	blocking  bool // its caller waits for the outcome
	unbounded bool // it was admitted once already, so a full queue does not refuse it
	// waiter must be set in a Queue, where a grant hands it to a worker.
	waiter waiter
	done   <-chan struct{} // of the publisher's context
}

// arrive refuses a request, or returns its entry, which is running or waiting.
func (g *Gate) arrive(req *Request, how arrivalOptions) (*entry, error) {
	if err := g.checkArrival(req); err != nil {
		return nil, err
	}
	e := g.entries.add(g)
	err := g.classify(e, req, how.parent)
	if err == nil {
		err = g.admit(e, how)
	}
	if err != nil {
		g.discard(e)
		return nil, err
	}
	return e, nil
}

func (g *Gate) checkArrival(req *Request) error {
	switch {
	case g.closed:
		g.counters.aborted++
		return closedError()
	case req.Epoch != 0 && req.Epoch != g.epoch:
		g.counters.aborted++
		return refusal(ErrStaleEpoch, g.epochReason(req.Epoch))
	case !req.Priority.valid():
		return g.counters.refuse(Reason{Cause: CauseBadPriority, Wanted: int64(req.Priority)})
	}
	return nil
}

// classify fills e in from req.
func (g *Gate) classify(e *entry, req *Request, parent Ticket) error {
	e.arrival = g.clock.sequence()
	e.priority, e.label, e.group, e.parts = req.Priority, req.Label, req.Group, req.Parts
	if parent.begun() {
		e.class, e.priority, e.pool = callback, parent.entry.priority, parent.entry.pool
		e.payer = cmp.Or(parent.entry.payer, parent.entry)
		e.payer.dependants++
		e.pool.entries++
		return nil
	}
	p := g.pools.find(req)
	switch {
	case g.config.Off:
		p = g.pools.defaultPool
	case p == nil && req.Callback:
		p = g.pools.defaultPool
	case p == nil:
		g.tallies.of(e.group).countRefusal()
		return g.counters.refuse(Reason{Cause: CauseUnknownPool, Name: req.Pool})
	}
	e.pool = p
	p.entries++
	if req.Callback {
		e.class = callback
		return nil
	}

	p.counters.Arrived++
	if p.rules.secondary {
		e.priority, e.group = Low, ""
	}
	e.asked, e.floor = req.MemoryEstimate, req.MinMemory
	g.estimate(e)
	g.attachMeters(e, req)
	return nil
}

func (g *Gate) attachMeters(e *entry, req *Request) {
	hasDeadline := !req.Deadline.At.IsZero()
	e.metered = hasDeadline || e.pool.rules.keepLanes() || g.metersAll() || g.limits.workloads.Collect
	if !e.metered {
		return
	}
	if hasDeadline {
		e.detail().forecast = g.clock.forecast(req.Deadline)
	}
	g.budgets.attach(e, req)
	g.tallies.attach(e, &g.clock)
}

// estimate sets the bytes that e will reserve. There is a minimum, so that a request with
// no estimate still counts against the limits.
func (g *Gate) estimate(e *entry) {
	if l := &e.pool.limits; !g.config.Off {
		floor := min(max(e.floor, minEstimate), l.memory, g.memory.limit)
		e.estimate = min(max(e.asked, floor, l.minRequest), l.maxRequest)
	}
}

// admit grants e, leaves it waiting, or returns the error that refuses it.
func (g *Gate) admit(e *entry, how arrivalOptions) error {
	e.firstInPool = true
	verdict, by := judge(e)
	if verdict == never {
		e.pool.counters.Rejected++
		return g.counters.refuse(by.reason(e))
	}
	if e.class == inbound && e.pool.rules.keepLanes() {
		e.lane = g.waitQueue.laneOf(e)
	}
	if verdict == fits && !g.contended() {
		g.grant(e, how.waiter)
		return nil
	}

	g.waitQueue.join(e)
	e.details.waiter = how.waiter
	g.dispatch()
	e.firstInPool = false
	if e.stage != waiting {
		return nil
	}
	e.details.done = how.done
	err := g.enqueue(e, how)
	if err != nil {
		g.leave(e)
	}
	return err
}

// rejudge applies changed limits to a waiter.
func (g *Gate) rejudge(e *entry) {
	if e.class == callback {
		return
	}
	g.estimate(e)
	if verdict, by := judge(e); verdict == never {
		e.pool.counters.Removed++
		g.eject(e, g.counters.refuse(by.reason(e)))
		return
	}
	e.pool.noteEstimate(e)
}
