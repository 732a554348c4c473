package gate

type permit uint8

const (
	noPermit permit = iota
	sharedPermit
	sparePermit
	workerPermit // in a Queue, the worker that took the request
)

// permits counts who may run.
type permits struct {
	limit, reserve int
	held           [classes]int
	// spareHeld is the one permit beyond the budget, for work that has waited long to resume.
	spareHeld bool
}

func (p *permits) free(c class) bool {
	inBudget := p.held[inbound]+p.held[callback] < p.limit+p.reserve
	if c == callback {
		// The second case keeps the reserve when a shrink has left too many permits held.
		return inBudget || p.held[callback] < p.reserve
	}
	return inBudget && p.held[inbound] < p.limit
}

func (p *permits) reason(c class) Reason {
	if c == inbound && p.held[inbound] >= p.limit {
		return Reason{Cause: CausePermits, Used: int64(p.held[inbound]), Limit: int64(p.limit)}
	}
	return Reason{Cause: CausePermits, Used: int64(p.held[inbound] + p.held[callback]), Limit: int64(p.limit + p.reserve)}
}

func (g *Gate) hasPermit(e *entry) bool {
	if g.crews != nil {
		return g.crews.workerFor(e.groupName) != nil
	}
	return g.permits.free(e.class)
}

// takePermit makes e run. The caller has seen that there is a permit for it.
func (g *Gate) takePermit(e *entry) {
	switch {
	case g.crews != nil:
		e.permit = workerPermit
	case g.permits.free(e.class):
		e.permit = sharedPermit
		g.permits.held[e.class]++
	default:
		e.permit, g.permits.spareHeld = sparePermit, true
	}
	e.stage = running
	if e.class == callback {
		g.after(e, g.config.SlowCallback, (*Gate).reportSlowCallback)
	}
	g.meterIfNeeded(e)
}

// dropPermit takes e, which has begun, to a stage that has no permit.
func (g *Gate) dropPermit(e *entry, next stage) {
	switch e.permit {
	case sharedPermit:
		g.permits.held[e.class]--
	case sparePermit:
		g.permits.spareHeld = false
	}
	e.stage, e.permit = next, noPermit
	e.details.stopTimer()
	g.meterIfNeeded(e)
}

func (g *Gate) reportSlowCallback(e *entry) {
	g.counters.slowCallbacks++
	if hook := g.config.OnSlowCallback; hook != nil {
		info := g.describe(e)
		g.wakeLater(stopFunc(func(error) { hook(info) }), nil)
	}
}
