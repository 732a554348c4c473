package gate

import "time"

// usage counts goroutines in two ways.
type usage struct {
	// busy includes the request's own goroutine while it waits for its subtasks. Token
	// buckets and budgets are charged for these.
	busy int
	// working does not include that goroutine. Fair shares and minimum shares count these.
	working int
}

func (e *entry) usage() usage {
	switch {
	case e.stage == running:
		second := max(0, e.helpers()-e.waits()) // while the request and its helper both compute
		return usage{1 + e.subtasks + second, max(1, e.subtasks) + second}
	case e.stage == resuming && e.details.pause.cause != ownYield:
		return usage{} // its subtasks stop at their next check
	default:
		return usage{e.subtasks, e.subtasks}
	}
}

// A meter measures how busy one request is.
type meter struct {
	usage
	begun, holding bool
	since          time.Duration
	held           time.Duration // for how long it has had a permit

	// These track what its workloads have been charged.
	accrued  time.Duration // the time up to which they are charged
	charged  time.Duration
	reported bool
}

// meter must be called after every change to a request's stage or subtasks. It does
// nothing for a request that is not metered, which saves reading the clock.
func (g *Gate) meter(e *entry) {
	if e.metered {
		g.readMeter(e)
	}
}

func (g *Gate) readMeter(e *entry) {
	m, now, next := &e.detail().meter, g.clock.now(), e.usage()
	before := m.held
	if m.holding {
		m.held += now - m.since
	}
	m.holding, m.since = e.stage == running, now

	working := next.working - m.working
	if l := e.lane; l != nil {
		l.paused.charge(before, m.held-before)
		l.busy += next.busy - m.busy
		l.working += working
		g.waitQueue.reindex(l)
	}
	g.guarantees.count(e, working, m.begun)
	m.begun = e.begun()
	e.details.tally.addBusy(now, working)
	wasBusy := m.busy
	m.usage = next // first, since spending a budget can stop e, which meters it again
	if e.workloads[0] != nil {
		g.budgets.accrue(e, wasBusy)
		if next.busy > 0 {
			g.budgets.accrueLater()
		}
	}
}

// BusyTime returns for how long the request has held a permit. It is zero
// unless the request had a Deadline, or the gate measures it for a purpose of its own.
func (t Ticket) BusyTime() (held time.Duration) {
	t.update(func(g *Gate, e *entry) {
		if e.metered && e.details != nil {
			m := &e.details.meter
			held = m.held
			if m.holding {
				held += g.clock.now() - m.since
			}
		}
	})
	return held
}
