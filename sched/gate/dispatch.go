package gate

import (
	"cmp"
	"slices"
)

// dispatch grants until nothing more can be. It only chooses: the waking is done after unlocking.
func (g *Gate) dispatch() {
	for band := 0; band < bands; {
		if e := g.resumers.next(band, &g.permits); e != nil {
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
	if g.room.byBand[band] == 0 {
		return nil
	}
	var firstCallback *entry
	if g.permits.free(callback) {
		firstCallback = g.room.callbacks[band].First()
	}
	if !g.executor.anyFree() {
		return firstCallback
	}
	for _, e := range g.fenceHolders(band) {
		if _, blocked := g.consider(e); !blocked {
			return e
		}
	}

	g.policy.refresh(&g.room)
	heads := g.room.search(band)
	defer heads.end()
	for {
		head := heads.head()
		if head == nil || firstCallback != nil && firstCallback.arrival < head.arrival {
			return firstCallback
		}
		who, blocked := g.consider(head)
		if !blocked {
			return head
		}
		heads.skip(head, who)
	}
}

// fenceHolders puts the node's holder first, since it may have to give its fence up to the others.
func (g *Gate) fenceHolders(band int) (holders []*entry) {
	ofNode := g.memory.fence
	for p := range g.room.pools.All() {
		if e := p.memory.fence; e != nil && e != ofNode && e.band() == band {
			holders = append(holders, e)
		}
	}
	slices.SortFunc(holders, func(a, b *entry) int { return cmp.Compare(a.arrival, b.arrival) })
	if ofNode != nil && ofNode.band() == band {
		holders = slices.Insert(holders, 0, ofNode)
	}
	return holders
}

// consider judges the head of a lane. One that lacks room takes fences and sheds on its way.
func (g *Gate) consider(head *entry) (who scope, blocked bool) {
	verdict, by := judge(head)
	if verdict == fits {
		return who, false
	}
	// One pool's limits must never stop another pool, so head keeps the node's fence only by taking it again.
	g.memory.dropFence(head)
	return by.block(head), true
}

// dequeue grants a waiter.
func (g *Gate) dequeue(e *entry) {
	w := g.leave(e)
	if p := e.pool; e.class == inbound {
		e.lane.turn = g.clock.sequence()
		if e.queued {
			p.counters.Dequeued++
		}
		if !e.outranks {
			p.share.allowance--
		}
		if !p.rules.limited {
			g.room.detach(e)
		}
	}
	g.grant(e, w)
}
