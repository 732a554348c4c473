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
		return min(e.details.forecast.typical, shortWork) // after which they may pass it
	}
	return e.details.forecast.typical
}

// lateOnArrival judges a request that must wait. It counts only the waiters that surely go before it.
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

// lateAtGrant judges a request whose turn has come. If no other wants the turn, it may as well try.
func (g *Gate) lateAtGrant(e *entry) (Reason, bool) {
	if e.class == callback || e.details.forecast.worst == 0 {
		return Reason{}, false
	}
	if contested := e.pool.waiting > 1 || g.room.paused[e.band()] > 0; !e.queued || !contested {
		return Reason{}, false
	}
	return g.late(e, time.Duration(float64(e.details.forecast.worst)*g.slowdown(e)))
}

// slowdown estimates how many times longer e will take for sharing the permits with paused requests.
func (g *Gate) slowdown(e *entry) float64 {
	l, permits, typical := e.lane, float64(g.limits.permits), e.details.forecast.typical
	if !g.limits.timeSlices || typical <= turnLength {
		return 1
	}
	others := 0
	for _, node := range g.room.resuming[e.band()] {
		if other := node.Owner(); other != l {
			others += other.weight
		}
	}
	slowdown := 1 + float64(others)/float64(l.weight)/permits
	if typical > shortWork {
		slowdown *= 1 + float64(l.paused.count())/permits
	}
	return slowdown
}

func (g *Gate) late(e *entry, needs time.Duration) (Reason, bool) {
	left := e.details.forecast.at - g.clock.now()
	return Reason{Cause: CauseDeadline, Wanted: needs.Milliseconds(), Limit: max(0, left.Milliseconds())}, needs > left
}
