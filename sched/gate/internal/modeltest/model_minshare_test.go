package modeltest

import (
	"maps"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

// A priority's credit is its part of all busy time, less its own. It is in
// eighths of a nanosecond, since the tests' shares are whole eighths.
const (
	eighths     = 8
	smallCredit = eighths * int64(10*time.Millisecond)
	largeCredit = eighths * int64(time.Second)
)

func (m *model) owed(p gate.Priority) bool { return m.credits[p] > 0 }

func (m *model) wantsPermit(p gate.Priority) bool {
	return m.any(func(r *request) bool { return r.Priority == p && (r.waiting() || r.resuming()) })
}

func (m *model) outranked(p gate.Priority) bool {
	return slices.ContainsFunc(priorities, func(above gate.Priority) bool { return above > p && m.wantsPermit(above) })
}

func (m *model) hasWork(p gate.Priority) bool {
	return m.wantsPermit(p) || m.any(func(r *request) bool { return r.Priority == p && r.begun() && !r.Callback })
}

func (m *model) setShares() {
	maps.DeleteFunc(m.credits, func(p gate.Priority, _ int64) bool { return m.limits.MinShare[p] == 0 })
}

// forfeit follows a turn that p could not use.
func (m *model) forfeit(p gate.Priority) { m.credits[p] = min(m.credits[p], smallCredit) }

func (m *model) forgetIdleCredit() {
	maps.DeleteFunc(m.credits, func(p gate.Priority, credit int64) bool { return credit > 0 && !m.hasWork(p) })
}

// advanceCredits lets much credit build up only while p waits, and much debt only while it keeps a higher priority waiting.
func (m *model) advanceCredits(span time.Duration) {
	for p, part := range m.limits.MinShare {
		var rate, most int64
		for _, r := range m.requests {
			rate += int64(part*eighths) * int64(r.working())
			if r.Priority == p {
				rate -= eighths * int64(r.working())
			}
		}
		if m.wantsPermit(p) {
			most = largeCredit
		} else if m.hasWork(p) {
			most = smallCredit
		}
		least, credit := -smallCredit, m.credits[p]
		if m.outranked(p) {
			least = -largeCredit
		}
		m.credits[p] = min(max(credit+rate*int64(span), min(credit, least)), max(credit, most))
	}
}
