package gate

import (
	"cmp"
	"fmt"
)

// account returns the request that e's bytes are charged to.
func (e *entry) account() *entry { return cmp.Or(e.payer, e) }

// covers reports whether more bytes fit in what e has reserved.
func (e *entry) covers(more int64) bool { return more <= e.footprint()-e.bytes }

// total returns e's bytes plus more. It caps more, so that the sum cannot overflow.
func (e *entry) total(more int64) int64 { return e.bytes + min(more, noByteLimit+1) }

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
	payer := e.account()
	if err := payer.stopped(); err != nil {
		return err
	}
	grows := !payer.covers(bytes)
	if grows {
		if reason, refused := g.refuseGrowth(payer, bytes); refused {
			g.counters.outgrown++
			return refusal(ErrResourceLimit, reason)
		}
	}
	g.resize(payer, payer.estimate, payer.bytes+bytes)
	if payer != e {
		e.bytes += bytes
	}
	if grows && payer.begun() {
		payer.pool.memory.noteGrowth(payer, &g.clock)
		g.memory.noteGrowth(payer, &g.clock)
	}
	g.budgets.spend(payer, Budget{Bytes: bytes})
	return nil
}

// shortOf returns the limit that e would pass by holding total bytes, or nil. It
// counts this node's bytes only: other nodes' counts are too old to fail a request on.
func (g *Gate) shortOf(e *entry, total int64) *ledger {
	for _, l := range [...]*ledger{&e.pool.memory, &g.memory} {
		if !l.fits(e.priority, total, l.inUse-e.footprint()) {
			return l
		}
	}
	return nil
}

func (g *Gate) refuseGrowth(e *entry, bytes int64) (reason Reason, refused bool) {
	p, total := e.pool, e.total(bytes)
	if total > p.limits.maxRequest {
		return Reason{Cause: CauseRequestMemory, Name: p.name, Used: e.bytes, Wanted: bytes, Limit: p.limits.maxRequest}, true
	}
	switch g.shortOf(e, total) {
	case &p.memory:
		return p.memory.growthReason(CausePoolMemory, p.name, e, total), true
	case &g.memory:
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
		payer := e.account()
		bytes = max(0, min(bytes, e.bytes, payer.bytes))
		g.resize(payer, payer.estimate, payer.bytes-bytes)
		if payer != e {
			e.bytes -= bytes
		}
		if d := payer.details; d != nil {
			d.outbound = max(0, d.outbound-bytes)
		}
		g.retire(e)
	})
}
