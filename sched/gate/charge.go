package gate

import (
	"cmp"
	"fmt"
)

// resize sets the estimate and the bytes of a request that has been granted.
func (g *Gate) resize(e *entry, estimate, bytes int64) {
	growth := max(estimate, bytes) - e.footprint()
	for _, l := range [...]*ledger{&e.pool.memory, &g.memory} {
		l.estimated += estimate - e.estimate
		l.actual += bytes - e.bytes
		l.inUse += growth
		if e.stalled() {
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
	g.budgets.spend(payer, Budget{Bytes: bytes})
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
