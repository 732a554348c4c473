package gate

import (
	"cmp"
	"slices"
)

// dispatch grants until nothing more can be. It only chooses: the waking is done after unlocking.
func (g *Gate) dispatch() {
	for band := 0; band < bands; {
		if e := g.nextResumer(band); e != nil {
			g.resume(e)
			band = 0
		} else if e := g.nextWaiter(band); e != nil {
			g.dequeue(e)
			band = 0
		} else {
			band++
		}
	}
}

// nextWaiter returns the waiter of one priority that is to run now, if any.
func (g *Gate) nextWaiter(band int) *entry {
	if g.counters.bands[band].waiting == 0 {
		return nil
	}
	var firstCallback *entry
	if g.permits.free(callback) {
		firstCallback = g.room.callbacks[band].first()
	}
	if !g.anyInboundPermit() {
		return firstCallback
	}
	for _, e := range g.fenceHolders(band) {
		if g.consider(e) == admit {
			return e
		}
	}
	g.refreshTokens()
	return g.nextHead(band, firstCallback)
}

func (g *Gate) anyInboundPermit() bool {
	if g.crews != nil {
		return g.crews.general.len > 0 || g.crews.matched.len > 0
	}
	return g.permits.free(inbound)
}

// fenceHolders puts the node's holder first, since it may have to give its fence up to the others.
func (g *Gate) fenceHolders(band int) []*entry {
	holders, ofNode := g.room.holders[:0], g.memory.fence
	for _, p := range g.pools {
		if e := p.memory.fence; e != nil && e != ofNode && e.band() == band {
			holders = append(holders, e)
		}
	}
	slices.SortFunc(holders, func(a, b *entry) int { return cmp.Compare(a.arrival, b.arrival) })
	if ofNode != nil && ofNode.band() == band {
		holders = slices.Insert(holders, 0, ofNode)
	}
	g.room.holders = holders
	return holders
}

// nextHead visits the heads of lanes in the policy's order, with rival, a callback, among them by arrival.
func (g *Gate) nextHead(band int, rival *entry) *entry {
	g.room.open = append(g.room.open[:0], g.pools...)
	open := g.room.open
	defer g.restoreLanes()
	for {
		var best *place[group]
		for _, p := range open {
			best = earlier(best, g.firstLane(p, band))
		}
		if best == nil {
			return rival
		}
		gr := best.owner
		head := gr.waiters.first()
		if rival != nil && rival.arrival < head.arrival {
			return rival
		}
		switch g.consider(head) {
		case admit:
			return head
		case skipLane:
			gr.pool.lanes[band].remove(&gr.lane)
			g.room.setAside = append(g.room.setAside, gr)
		case skipPool:
			open = slices.DeleteFunc(open, func(p *pool) bool { return p == gr.pool })
		}
	}
}

func (g *Gate) firstLane(p *pool, band int) *place[group] {
	if g.crews != nil && g.crews.general.len == 0 {
		return g.crews.firstPinnedLane(p, band)
	}
	return p.lanes[band].top()
}

func (g *Gate) restoreLanes() {
	for _, gr := range g.room.setAside {
		g.regroup(gr)
	}
	clear(g.room.setAside)
	g.room.setAside = g.room.setAside[:0]
}

type verdict uint8

const (
	admit verdict = iota
	skipLane
	skipPool // every other head of its pool and priority would be stopped too
)

// consider judges the head of a lane. One that lacks room takes fences and sheds on its way.
func (g *Gate) consider(e *entry) verdict {
	p := e.pool
	if !g.hasPermit(e) {
		// Only in a Queue. No worker may ever come, so other groups must not wait for this one.
		p.memory.dropFence(e)
		g.memory.dropFence(e)
		return skipLane
	}
	v := admit
	switch {
	case g.atHardLimit(e.group):
		v = skipLane
	case p.full() || p.overShare():
		g.shedSlot(e)
		v = skipPool
	case g.rationed(e) || p.memory.fencedAgainst(e):
		v = skipPool
	case g.memory.fencedAgainst(e):
		return skipPool
	case !p.memory.admits(e, p.remote.InUseBytes):
		g.shedMemory(e, p)
		v = p.memory.claim(e, p.remote.InUseBytes, true)
	case !g.memory.admits(e, 0):
		g.shedMemory(e, g.pools...)
		return g.memory.claim(e, 0, p.memory.fits(e.priority, p.estimates[e.band()].most, p.memory.inUse+p.remote.InUseBytes))
	}
	if v != admit {
		g.memory.dropFence(e) // one pool's limits must never stop another pool
	}
	return v
}

// dequeue grants a waiter.
func (g *Gate) dequeue(e *entry) {
	w := g.leave(e)
	if gr := e.group; gr != nil {
		gr.turn = g.nextInOrder()
		if e.queued {
			e.pool.counters.Dequeued++
		}
		if e != g.room.outranking {
			e.pool.ration.allowance--
		}
		if !e.pool.rules.limited {
			e.group = nil
			g.regroup(gr)
		}
	}
	g.grant(e)
	if g.crews != nil {
		g.assign(e, w)
	} else if w != nil {
		g.wakeLater(w, nil)
	}
}

// grant gives e all that it needs, in one step.
func (g *Gate) grant(e *entry) {
	g.counters.bands[e.band()].waits.observe(g.waited(e))
	e.width = g.widthFor(e)
	if e.class == inbound {
		p := e.pool
		p.running++
		p.counters.Admitted++
		p.memory.reserve(e.estimate)
		g.memory.reserve(e.estimate)
	}
	if gr := e.group; gr != nil {
		gr.running++
		gr.reserved += e.width
	}
	g.takePermit(e) // which regroups
}

// finish takes back all that e holds but its bytes. The caller must conclude it.
func (g *Gate) finish(e *entry) {
	if e.stage == resuming {
		g.endResuming(e, errReleased)
	}
	e.subtasks = 0
	g.unlistStall(e)
	g.dropPermit(e, finished)
	g.listStall(e)
	if gr := e.group; gr != nil {
		gr.running--
		gr.reserved -= e.width
		e.group = nil
		g.regroup(gr)
	}
	g.resize(e, 0, e.bytes)
	if e.class == inbound {
		e.pool.running--
		e.pool.counters.Completed++
		e.pool.renewAllowance()
	}
}
