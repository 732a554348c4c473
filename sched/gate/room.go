package gate

import "time"

// room is what waits on the node. Inbound waiters are in their pools' lanes.
type room struct {
	waiting  int // callbacks included
	resuming int
	// Callbacks obey no pool or group, so one lane for each priority is enough.
	callbacks [bands]list[entry]
	// resumers are by priority, by class, and by whether they may use the spare permit.
	resumers [bands][classes][2]heap[entry]
	// outranking is the arrival being dispatched, if it is above every local waiter of its pool.
	outranking *entry

	// Scratch space for dispatch.
	holders  []*entry
	open     []*pool
	setAside []*group
}

// join puts e at the back of its lane.
func (g *Gate) join(e *entry) {
	d, band := e.detail(), e.band()
	e.stage = waiting
	g.room.waiting++
	g.counters.bands[band].waiting++
	if e.class == callback {
		g.room.callbacks[band].push(&d.inLane, e)
		return
	}

	p := e.pool
	if !p.hasWaitersFrom(band) {
		g.room.outranking = e
	}
	p.waiters[band].push(&d.inPool, e)
	p.noteEstimate(e)
	if p.waiting++; p.waiting == 1 {
		p.renewAllowance()
	}
	if e.group == nil {
		e.group = g.groupOf(e)
	}
	if e.group.waiters.push(&d.inLane, e); e.group.waiters.len == 1 {
		e.group.turn = e.arrival
		g.regroup(e.group)
	}
	if g.crews != nil {
		d.crew = g.crews.addWaiter(e.groupName)
	}
}

// leave takes e out of its lane, and returns who is to hear of its outcome. The caller must regroup.
func (g *Gate) leave(e *entry) waiter {
	d, band := e.details, e.band()
	g.room.waiting--
	g.counters.bands[band].waiting--
	if e.class == callback {
		g.room.callbacks[band].remove(&d.inLane)
	} else {
		p := e.pool
		p.waiters[band].remove(&d.inPool)
		p.waiting--
		p.counters.TimeInQueue += g.waited(e)
		p.memory.dropFence(e)
		g.memory.dropFence(e)
		e.group.waiters.remove(&d.inLane)
	}
	if d.crew != nil {
		g.crews.removeWaiter(d.crew)
	}
	w := d.waiter
	d.waiter, d.crew = nil, nil
	return w
}

func (g *Gate) waited(e *entry) time.Duration {
	if !e.queued {
		return 0
	}
	return g.now() - e.arrivedAt
}

// eject settles a waiter with err.
func (g *Gate) eject(e *entry, err error) {
	g.wakeLater(g.leave(e), err)
	g.discard(e)
}

// fail ejects a waiter through no doing of its own.
func (g *Gate) fail(e *entry, kind error, reason Reason) {
	if reason.Cause == CauseDisplaced {
		g.counters.displaced++
	} else {
		g.counters.aborted++
	}
	if e.class == inbound {
		e.pool.counters.Removed++
	}
	g.eject(e, &Error{kind, reason, g.waited(e)})
}
