package modeltest

import (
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
		if r.Deadline.Typical > shortWork {
			slowdown *= 1 + float64(len(m.members(r.lane(), m.inTurn)))/permits
		}
	}
	return m.tooLate(r, time.Duration(float64(r.Deadline.Worst)*slowdown))
}
