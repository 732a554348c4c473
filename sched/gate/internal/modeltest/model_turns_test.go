package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

// This file has the order of lanes, and of the paused requests in one.

// shortWork is the time with a permit after which a request counts as long.
const shortWork = 10 * time.Millisecond

func (m *model) takesTurns() bool {
	return m.policy == gate.TokenBucket || m.policy == gate.RoundRobin || m.policy == gate.Fair
}

// inTurn reports whether r is paused, and resumes in its lane's turn.
func (m *model) inTurn(r *request) bool { return r.pausedByGate() && !r.Callback && m.takesTurns() }

func (m *model) inLane(r *request) bool { return r.waiting() && !r.Callback || m.inTurn(r) }

func (m *model) pausedOf(priority gate.Priority) []*request {
	return m.where(func(r *request) bool { return r.Priority == priority && m.inTurn(r) })
}

// joinLane comes just before r begins to wait there.
func (m *model) joinLane(r *request) {
	if r.Callback {
		return
	}
	if m.members(r.lane(), m.inLane) == nil {
		m.turns[r.lane()] = m.tick()
	}
	if !m.any(func(other *request) bool { return other.tenant() == r.tenant() && m.inLane(other) }) {
		m.limitSavings(r.tenant())
	}
}

func (m *model) serve(r *request) {
	if r.Callback {
		return
	}
	m.turns[r.lane()] = m.tick()
	if !m.outOfTurn {
		m.serveTenant(r.tenant())
	}
}

// compareLanes gives the policy's order.
func (m *model) compareLanes(a, b lane) int {
	rank := func(l lane) (score, order int64) {
		switch m.policy {
		case gate.Fair:
			score = m.tenants[tenant{l.priority, l.group}].micros
		case gate.TokenBucket:
			score = -m.buckets[l].tokens
		}
		if m.policy == gate.Fair || m.policy == gate.RoundRobin || m.members(l, m.inTurn) != nil {
			return score, m.turns[l]
		}
		return score, m.members(l, (*request).waiting)[0].order
	}
	scoreA, orderA := rank(a)
	scoreB, orderB := rank(b)
	return cmp.Or(cmp.Compare(scoreA, scoreB), cmp.Compare(orderA, orderB))
}

// pausedBefore returns the paused request that goes before the waiter head, which may be nil.
func (m *model) pausedBefore(priority gate.Priority, head *request) *request {
	paused := m.pausedOf(priority)
	if paused == nil {
		return nil
	}
	l := slices.MinFunc(paused, func(a, b *request) int { return m.compareLanes(a.lane(), b.lane()) }).lane()
	if head != nil && m.compareLanes(head.lane(), l) < 0 {
		return nil
	}
	if head != nil && head.lane() != l && m.members(head.lane(), m.pausedLong) != nil && m.leads[head.lane()] < shortWork {
		m.reached["began on its group's long work's time"]++
		m.outOfTurn = true
		return nil
	}
	short := m.members(l, func(r *request) bool { return m.inTurn(r) && r.held < shortWork })
	long := m.members(l, m.pausedLong)
	switch {
	case long != nil && m.leads[l] >= shortWork:
		m.reached["long work has its half"]++
	case long != nil && head != nil && head.lane() == l:
		return nil
	case short != nil:
		return short[0]
	}
	return slices.MinFunc(long, byPause)
}

func (m *model) pausedLong(r *request) bool { return m.inTurn(r) && r.held >= shortWork }

// chargeLead counts r's time with a permit. A lane's lead is what its short work has had more than its long work.
func (m *model) chargeLead(r *request) {
	more, l := m.now-r.since, r.lane()
	r.since = m.now
	if !r.running() || r.Callback {
		return
	}
	if r.held >= shortWork {
		m.leads[l] = max(0, m.leads[l]-more)
	} else if m.members(l, m.pausedLong) != nil {
		m.leads[l] = min(shortWork+turnLength/2, m.leads[l]+more)
	}
	r.held += more
}

// tooManyPaused counts r's own lane twice, so that one group cannot use the whole bound.
func (m *model) tooManyPaused(r *request) bool {
	return len(m.pausedOf(r.Priority))+len(m.members(r.lane(), m.inTurn)) > cmp.Or(m.limits.MaxPaused, 64)
}
