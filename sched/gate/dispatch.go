package gate

import (
	"cmp"
	"slices"
)

// dispatch grants until nothing more can be. It only chooses: the waking is done after unlocking.
func (g *Gate) dispatch() {
	for granted := true; granted; {
		granted = g.serveNext() || g.rescue()
	}
}

// serveNext grants, resumes or fails one request, and reports whether it found one.
// Priorities that are below their minimum share are tried first.
func (g *Gate) serveNext() bool {
	for band := range bands {
		if !g.guarantees.owed(band, &g.clock) {
			continue
		}
		if g.serve(band) {
			return true
		}
		if g.executor.anyFree() {
			g.guarantees.byBand[band].Forfeit()
		}
	}
	for band := range bands {
		if g.serve(band) {
			return true
		}
	}
	return false
}

// serve grants, resumes or fails the first request of one priority that could run, and
// reports whether it found one.
func (g *Gate) serve(band int) bool {
	if g.permits.reclaim(band) {
		return true
	}
	if g.waitQueue.byBand[band]+g.resumers.byBand[band] == 0 {
		return false
	}
	if e := g.resumers.nextAhead(band, &g.permits); e != nil {
		g.resume(e, sharedPermit)
		return true
	}
	switch e := g.nextInTurn(band); {
	case e == nil:
		return false
	case e.stage == resuming:
		g.waitQueue.serve(e.lane)
		g.resume(e, sharedPermit)
	case !g.dropIfUseless(e):
		g.dequeue(e)
	}
	return true
}

// nextInTurn returns the waiter or paused request of one priority that is to run now, if any.
func (g *Gate) nextInTurn(band int) *entry {
	var firstCallback *entry
	if g.permits.free(callback) {
		firstCallback = g.waitQueue.callbacks[band].First()
	}
	if !g.executor.anyFree() {
		return firstCallback
	}
	g.waitQueue.outOfTurn = false
	for _, e := range g.fenceHolders(band) {
		if _, blocked := g.consider(e); !blocked {
			return e
		}
	}

	heads := g.waitQueue.search(band)
	defer heads.end()
	for {
		head := heads.head()
		if paused := heads.pausedBefore(head); paused != nil {
			return cmp.Or(firstCallback, paused)
		}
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

// fenceHolders returns the waiters of one priority that memory is being kept for. The
// holder of the node's fence comes first, because considering it may lift that fence and
// so unblock the others.
func (g *Gate) fenceHolders(band int) (holders []*entry) {
	ofNode := g.memory.fence
	for p := range g.waitQueue.pools.All() {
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

// consider reports whether the first waiter of a lane must wait, and who must wait with
// it. If it lacks memory or a slot, this may also set a fence for it, or shed a stalled
// request of a lower priority.
func (g *Gate) consider(head *entry) (who scope, blocked bool) {
	verdict, by := judge(head)
	if verdict == fits {
		return who, false
	}
	// Lift head's fence on the node's memory. block sets it again if that is still what head
	// lacks. Otherwise a request that its own pool holds up would stop other pools too.
	g.memory.dropFence(head)
	return by.block(head), true
}

// dropIfUseless fails a waiter whose turn has come too late, and reports whether it did.
func (g *Gate) dropIfUseless(e *entry) bool {
	if e.abandoned() {
		g.cancel(e, errAbandoned)
		return true
	}
	if reason, late := g.lateAtGrant(e); late {
		g.fail(e, ErrOverloaded, reason)
		return true
	}
	return false
}

// dequeue grants a waiter.
func (g *Gate) dequeue(e *entry) {
	w := g.leave(e)
	if p := e.pool; e.class == inbound {
		g.waitQueue.serve(e.lane)
		if e.queued {
			p.counters.Dequeued++
		}
		if !e.firstInPool {
			p.share.allowance--
		}
		if !p.rules.keepLanes() {
			g.waitQueue.detach(e)
		}
	}
	g.grant(e, w)
}
