package gate

import (
	"iter"
	"maps"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// permits is the executor of a [Gate]. It counts who may run.
type permits struct {
	wakeups *wakeups

	limit, reserve int
	held           [classes]int
	spareHeld      bool
	lent           int
	watchdog       watchdog
}

func usePermits(g *Gate) executor {
	g.permits.wakeups, g.permits.watchdog.clock = &g.wakeups, &g.clock
	return &g.permits
}

func (p *permits) free(c class) bool {
	inBudget := p.held[inbound]+p.held[callback] < p.limit+p.reserve
	if c == callback {
		// After the limit is lowered, more permits may be held than it allows. The second case
		// keeps the reserve usable meanwhile.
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

func (p *permits) take(e *entry, kind permit) {
	e.permit = kind
	p.count(e, 1)
	if e.class == inbound {
		p.watchdog.add(e)
	}
}

func (p *permits) put(e *entry) {
	if e.inHolders.Listed() {
		p.watchdog.remove(e)
	}
	p.count(e, -1)
	e.permit = noPermit
}

func (p *permits) count(e *entry, change int) {
	switch e.permit {
	case sharedPermit:
		p.held[e.class] += change
	case sparePermit:
		p.spareHeld = change > 0
	case borrowedPermit:
		p.lent += change
	}
}

// usable counts the free permits, and one more if the pool's waiters might win one that is held.
func (p *permits) usable(of *pool) int {
	free, first := max(0, p.limit-p.held[inbound]), of.firstWaiter()
	for e := range p.watchdog.holders.All() {
		if e.pool != of || e.priority < first.priority {
			return free + 1
		}
	}
	return free
}

func (p *permits) report(s *Stats) {
	s.Permits.Limit, s.Permits.CallbackReserve = reportedLimit(p.limit, noCountLimit), p.reserve
	s.Permits.Inbound, s.Permits.Callback, s.Permits.Lent = p.held[inbound], p.held[callback], p.lent
	if p.spareHeld {
		s.Permits.Spare = 1
	}
}

func (p *permits) deliver(_ *entry, w waiter) {
	if w != nil {
		p.wakeups.add(w, nil)
	}
}

// A permit serves any group, so the rest of the executor's methods are trivial.

func (p *permits) anyFree() bool                                   { return p.free(inbound) }
func (*permits) firstLane(p *pool, band int) *intrusive.Node[lane] { return p.ready[band].Top() }
func (*permits) block(*entry) scope                                { return ownPool }
func (*permits) noteWaiters(string, int)                           {}
func (*permits) interrupt(bool)                                    {}
func (*permits) exempts(string) bool                               { return false }
func (*permits) dedicated() iter.Seq2[string, int]                 { return maps.All(map[string]int(nil)) }
