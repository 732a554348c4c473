package gate

import (
	"cmp"
	"fmt"
)

// A ledger counts the memory under one limit: a pool's or the node's.
type ledger struct {
	limit             int64
	estimated, actual int64
	// inUse sums each request's footprint, so that finished responses cannot hide behind others' estimates.
	inUse   int64
	stalled int64 // the part of inUse that waits for stalled readers
	// fence is the waiter that memory is draining towards. No other of its priority or below may pass it.
	fence *entry
}

func (e *entry) footprint() int64 { return max(e.estimate, e.bytes) }

// share is how far a priority may fill the limit. The rest is kept for those above it.
func (l *ledger) share(p Priority) int64 {
	return l.limit * int64(7+p) / 8
}

// fits reports whether a request may hold own bytes beside those of others. One that is alone may have the whole limit.
func (l *ledger) fits(p Priority, own, others int64) bool {
	return own <= l.share(p)-others || others == 0 && own <= l.limit
}

func (l *ledger) admits(e *entry, remote int64) bool {
	return l.fits(e.priority, e.estimate, l.inUse+remote)
}

func (l *ledger) reserve(bytes int64) {
	l.estimated += bytes
	l.inUse += bytes
}

// claim gives the fence to a head that does not fit. Stalled bytes may never
// drain, so a head that only they keep out must not hold the others up.
// allGetHere says that no earlier limit would stop the other heads of its pool.
func (l *ledger) claim(e *entry, remote int64, allGetHere bool) verdict {
	if !l.admits(e, remote-l.stalled) {
		l.fence = e
		return skipPool
	}
	l.dropFence(e)
	// If the smallest would not fit and the largest would take no fence, visiting the other lanes changes nothing.
	others, used := e.pool.estimates[e.band()], l.inUse+remote
	if allGetHere && !l.fits(e.priority, others.least, used) && l.fits(e.priority, others.most, used-l.stalled) {
		return skipPool
	}
	return skipLane
}

func (l *ledger) dropFence(e *entry) {
	if l.fence == e {
		l.fence = nil
	}
}

func (l *ledger) fencedAgainst(e *entry) bool {
	return l.fence != nil && l.fence != e && l.fence.priority >= e.priority
}

func (g *Gate) fenceAgainst(e *entry) *entry {
	for _, l := range [...]*ledger{&e.pool.memory, &g.memory} {
		if l.fencedAgainst(e) {
			return l.fence
		}
	}
	return nil
}

// resize sets the estimate and the bytes of a request that has been granted.
func (g *Gate) resize(e *entry, estimate, bytes int64) {
	growth := max(estimate, bytes) - e.footprint()
	for _, l := range [...]*ledger{&e.pool.memory, &g.memory} {
		l.estimated += estimate - e.estimate
		l.actual += bytes - e.bytes
		l.inUse += growth
		if e.details != nil && e.details.stalled {
			l.stalled += growth
		}
	}
	e.estimate, e.bytes = estimate, bytes
}

// Charge counts bytes that the request now holds. It never waits: within the
// request's reservation it succeeds, and beyond that it fails with
// [ErrResourceLimit] where a limit would be passed. It also fails once the
// request has been stopped or released. A callback charges its parent.
func (t Ticket) Charge(bytes int64) error {
	if bytes < 0 {
		return fmt.Errorf("gate: a charge of %d bytes", bytes)
	}
	err := errReleased
	t.update(func(g *Gate, e *entry) {
		if e.begun() {
			err = g.charge(e, bytes)
		}
	})
	return err
}

func (g *Gate) charge(e *entry, bytes int64) error {
	payer := cmp.Or(e.payer, e)
	if err := payer.stopped(); err != nil {
		return err
	}
	if bytes > payer.footprint()-payer.bytes {
		if reason, refused := g.refuseGrowth(payer, bytes); refused {
			g.counters.outgrown++
			return refusal(ErrResourceLimit, reason)
		}
	}
	g.resize(payer, payer.estimate, payer.bytes+bytes)
	if payer != e {
		e.bytes += bytes
	}
	g.spendBytes(payer, bytes)
	return nil
}

// refuseGrowth counts this node's bytes only: other nodes' counts are too old to fail a request on.
func (g *Gate) refuseGrowth(e *entry, bytes int64) (reason Reason, refused bool) {
	p, held := e.pool, e.footprint()
	total := e.bytes + min(bytes, noByteLimit+1)
	switch {
	case total > p.limits.maxRequest:
		return Reason{Cause: CauseRequestMemory, Name: p.name, Used: e.bytes, Wanted: bytes, Limit: p.limits.maxRequest}, true
	case !p.memory.fits(e.priority, total, p.memory.inUse-held):
		return p.memory.growthReason(CausePoolMemory, p.name, e, total), true
	case !g.memory.fits(e.priority, total, g.memory.inUse-held):
		return g.memory.growthReason(CauseNodeMemory, "", e, total), true
	}
	return Reason{}, false
}

func (l *ledger) growthReason(cause Cause, name string, e *entry, total int64) Reason {
	limit := l.share(e.priority)
	if l.inUse == e.footprint() {
		limit = l.limit
	}
	return Reason{Cause: cause, Name: name, Used: l.inUse, Wanted: total - e.footprint(), Limit: limit}
}

// Refund returns bytes that were charged to this same ticket, before or after it is released.
func (t Ticket) Refund(bytes int64) {
	t.update(func(g *Gate, e *entry) {
		payer := cmp.Or(e.payer, e)
		bytes = max(0, min(bytes, e.bytes, payer.bytes))
		g.resize(payer, payer.estimate, payer.bytes-bytes)
		if payer != e {
			e.bytes -= bytes
		}
		g.retire(e)
	})
}
