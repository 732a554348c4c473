package gate

import "time"

// An overloaded server that serves in order begins each request just before its
// deadline, and so finishes none. This file refuses those that cannot finish.

// A forecast is a request's [Deadline], by the gate's clock. The zero value is none.
type forecast struct{ at, typical, worst time.Duration }

func (c *clock) forecast(d Deadline) forecast {
	const longest = 24 * time.Hour // so that sums cannot overflow
	typical := min(max(0, d.Typical), longest)
	return forecast{d.At.Sub(c.start), typical, min(max(typical, d.Worst), longest)}
}

// backlog is how long e is expected to keep those behind it waiting.
func (e *entry) backlog() time.Duration {
	if e.pool.rules.takeTurns {
		return min(e.details.forecast.typical, shortWork) // after that long, other requests may overtake it
	}
	return e.details.forecast.typical
}

// lateOnArrival reports whether a request that must wait would miss its deadline. It
// counts only the waiters that are certain to go before it.
func (g *Gate) lateOnArrival(e *entry) (Reason, bool) {
	p := e.pool
	if e.class == callback || e.details.forecast.worst == 0 {
		return Reason{}, false
	}
	ahead := p.backlog[e.band()]
	if p.rules.keepLanes() {
		ahead = e.lane.backlog
	}
	ahead -= e.backlog()
	if ahead == 0 {
		return Reason{}, false
	}
	return g.late(e, e.details.forecast.worst+ahead/time.Duration(min(g.limits.executors(), p.limits.running)))
}

// lateAtGrant reports whether a request whose turn has come would miss its deadline. If no
// other request wants the turn, it is allowed to try.
func (g *Gate) lateAtGrant(e *entry) (Reason, bool) {
	if e.class == callback || e.details.forecast.worst == 0 {
		return Reason{}, false
	}
	if contested := e.pool.waiting > 1 || g.waitQueue.paused[e.band()] > 0; !e.queued || !contested {
		return Reason{}, false
	}
	return g.late(e, time.Duration(float64(e.details.forecast.worst)*g.slowdown(e)))
}

// slowdown estimates how many times longer e will take for sharing the permits with other groups.
func (g *Gate) slowdown(e *entry) float64 {
	l, permits, typical := e.lane, float64(g.limits.permits), e.details.forecast.typical
	if !g.limits.timeSlices || typical <= turnLength {
		return 1
	}
	others := 0
	for _, node := range g.waitQueue.resuming[e.band()] {
		if other := node.Owner(); other != l {
			others += other.weight
		}
	}
	return 1 + float64(others)/float64(l.weight)/permits
}

func (g *Gate) late(e *entry, needs time.Duration) (Reason, bool) {
	left := e.details.forecast.at - g.clock.now()
	return Reason{Cause: CauseDeadline, Wanted: needs.Milliseconds(), Limit: max(0, left.Milliseconds())}, needs > left
}

// remaining returns how much longer e may need a permit, or 0 if that is not known.
func (e *entry) remaining() time.Duration {
	if e.details == nil {
		return 0
	}
	return max(0, e.details.forecast.worst-e.details.meter.held)
}

// deadlineGuard is the constraint that keeps a request from beginning if sharing the
// permits with it would make paused requests miss their deadlines. Without it, time slices
// could spread the permits so thinly that no request finished in time.
type deadlineGuard struct {
	clock    *clock
	resumers *resumers
	permits  *permits
}

func (d deadlineGuard) check(e *entry) verdict {
	if e.details == nil || e.details.forecast.typical <= turnLength {
		return fits
	}
	// In the worst case a request ends after all the remaining work, spread over the
	// permits, and then its own. Compare that with the tightest deadline.
	work, slack, anyPaused := e.remaining(), d.slack(e), false
	for other := range d.resumers.eligible.All() {
		if other.priority == e.priority && finishesAsSoon(other, e) {
			work, slack, anyPaused = work+other.remaining(), min(slack, d.slack(other)), true
		}
	}
	for other := range d.permits.watchdog.holders.All() {
		if finishesAsSoon(other, e) {
			work += other.remaining()
		}
	}
	return waitIf(anyPaused && work/time.Duration(d.permits.limit) > slack)
}

// finishesAsSoon reports whether begun has at most twice as much work left as waiter. Only
// such requests hold a waiter back, so that a short one never waits for a long one.
func finishesAsSoon(begun, waiter *entry) bool {
	return begun.remaining() > 0 && begun.remaining() <= 2*waiter.remaining()
}

func (d deadlineGuard) slack(e *entry) time.Duration {
	return e.details.forecast.at - d.clock.now() - e.remaining()
}

func (deadlineGuard) reason(*entry) Reason { return Reason{Cause: CausePaused} }

func (deadlineGuard) block(*entry) scope { return ownLaneBriefly }
