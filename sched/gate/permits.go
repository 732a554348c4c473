package gate

import "github.com/tablewire/tablewire/sched/gate/internal/intrusive"

// permits is the executor of a [Gate]. It counts who may run.
type permits struct {
	wakeups *wakeups

	limit, reserve int
	held           [classes]int
	// spareHeld is the one permit beyond the budget, for work that has waited long to resume.
	spareHeld bool
}

func usePermits(g *Gate) executor {
	g.permits.wakeups = &g.wakeups
	return &g.permits
}

func (p *permits) free(c class) bool {
	inBudget := p.held[inbound]+p.held[callback] < p.limit+p.reserve
	if c == callback {
		// The second case keeps the reserve when a shrink has left too many permits held.
		return inBudget || p.held[callback] < p.reserve
	}
	return inBudget && p.held[inbound] < p.limit
}

func (p *permits) check(e *entry) verdict { return waitIf(!p.free(e.class)) }

func (p *permits) reason(e *entry) Reason {
	if e.class == inbound && p.held[inbound] >= p.limit {
		return Reason{Cause: CausePermits, Used: int64(p.held[inbound]), Limit: int64(p.limit)}
	}
	return Reason{Cause: CausePermits, Used: int64(p.held[inbound] + p.held[callback]), Limit: int64(p.limit + p.reserve)}
}

func (p *permits) take(e *entry) {
	if p.free(e.class) {
		e.permit = sharedPermit
		p.held[e.class]++
	} else {
		e.permit, p.spareHeld = sparePermit, true
	}
}

func (p *permits) put(e *entry) {
	switch e.permit {
	case sharedPermit:
		p.held[e.class]--
	case sparePermit:
		p.spareHeld = false
	}
	e.permit = noPermit
}

func (p *permits) deliver(_ *entry, w waiter) {
	if w != nil {
		p.wakeups.add(w, nil)
	}
}

// A permit serves any group, so there is little to these.

func (p *permits) anyFree() bool                                   { return p.free(inbound) }
func (*permits) firstLane(p *pool, band int) *intrusive.Node[lane] { return p.ready[band].Top() }
func (*permits) block(*entry) scope                                { return ownPool }
func (*permits) noteWaiters(string, int)                           {}
func (*permits) interrupt(bool)                                    {}
