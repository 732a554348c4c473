package modeltest

import (
	"slices"
	"time"
)

func (m *model) tooLate(r *request, needs time.Duration) bool {
	return !r.Callback && r.Deadline.Worst > 0 && m.now+needs >= r.deadline
}

// lateOnArrival counts only the work that surely goes before r, spread over what can run at once.
func (m *model) lateOnArrival(r *request) bool {
	var ahead time.Duration
	for _, w := range m.waitersOf(r.Pool) {
		switch {
		case w == r || w.Priority != r.Priority:
		case w.Group != r.Group && (m.takesTurns() || m.limited(r)):
		case m.takesTurns():
			ahead += min(w.Deadline.Typical, shortWork)
		default:
			ahead += w.Deadline.Typical
		}
	}
	return ahead > 0 && m.tooLate(r, r.Deadline.Worst+ahead/time.Duration(max(1, min(m.limits.Permits, m.maxRunning(r.Pool)))))
}

// lateAtGrant refuses only a request that has waited, and whose turn another wants.
func (m *model) lateAtGrant(r *request) bool {
	paused := m.pausedOf(r.Priority)
	if !r.queued || len(m.waitersOf(r.Pool)) == 1 && paused == nil {
		return false
	}
	slowdown, permits := 1.0, float64(m.limits.Permits)
	if m.timeSlices() && r.Deadline.Typical > turnLength {
		rivals := 0
		for _, p := range paused {
			if p.lane() != r.lane() && m.members(p.lane(), m.inTurn)[0] == p {
				rivals += m.weight(p.Group)
			}
		}
		slowdown += float64(rivals) / float64(m.weight(r.Group)) / permits
	}
	return m.tooLate(r, time.Duration(float64(r.Deadline.Worst)*slowdown))
}

// remaining is the most time with a permit that r should still need, or 0 if that is unknown.
func (r *request) remaining() time.Duration { return max(0, r.Deadline.Worst-r.held) }

// endangersDeadlines reports whether r, by sharing the permits, could make itself or a paused
// request late. It leaves out those that have over twice as much left to do.
func (m *model) endangersDeadlines(r *request) bool {
	if !m.takesTurns() || !m.timeSlices() || r.Deadline.Typical <= turnLength {
		return false
	}
	alike := func(other *request) bool { return other.remaining() > 0 && other.remaining() <= 2*r.remaining() }
	paused := m.where(func(other *request) bool { return other.Priority == r.Priority && m.inTurn(other) && alike(other) })
	running := m.where(func(other *request) bool { return other.running() && !other.Callback && alike(other) })
	if paused == nil {
		return false
	}
	work := r.remaining()
	for _, other := range slices.Concat(paused, running) {
		work += other.remaining()
	}
	return slices.ContainsFunc(append(paused, r), func(other *request) bool {
		return m.tooLate(other, work/time.Duration(m.limits.Permits)+other.remaining())
	})
}
