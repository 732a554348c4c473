package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

var priorities = []gate.Priority{gate.High, gate.Normal, gate.Low}

// dispatch grants until no waiter is grantable.
func (m *model) dispatch() {
	for {
		m.tidy()
		r := m.next()
		if r == nil {
			return
		}
		if r.waiting() {
			m.admit(r)
		}
		if r.spare = !m.permitFree(r.Callback); r.spare {
			m.reached["spare permit"]++
		}
		r.slow, r.seen.Yielding = false, r.seen.Yielding && r.state != gate.StateResuming
		m.move(r, gate.StateRunning)
	}
}

// tidy forgets whatever belonged to requests that have moved on.
func (m *model) tidy() {
	m.requests = m.where(m.remembered)
	m.rota = slices.DeleteFunc(m.rota, func(l lane) bool { return m.members(l, (*request).waiting) == nil })
	for scope, holder := range m.fences {
		if !holder.waiting() {
			delete(m.fences, scope)
		}
	}
	if m.victim != nil && !m.remembered(m.victim) {
		m.victim = nil
	}
}

func (m *model) next() *request {
	for _, priority := range priorities {
		for _, r := range m.requests {
			if r.Priority == priority && r.state == gate.StateResuming && (m.permitFree(r.Callback) || r.overdue && m.spares() == 0) {
				return r
			}
		}
		if r := m.nextWaiter(priority); r != nil {
			return r
		}
	}
	return nil
}

func (m *model) nextWaiter(priority gate.Priority) *request {
	waiters := m.where(func(r *request) bool { return r.waiting() && r.Priority == priority })
	var callback *request
	if i := slices.IndexFunc(waiters, func(r *request) bool { return r.Callback }); i >= 0 && m.permitFree(true) {
		callback = waiters[i]
	}
	if !m.permitFree(false) {
		return callback
	}

	ofNode := m.where(func(r *request) bool { return r.Priority == priority && m.fences[node] == r })
	ofPools := m.where(func(r *request) bool { return r.Priority == priority && m.fences[r.Pool] == r && m.fences[node] != r })
	for _, holder := range append(ofNode, ofPools...) {
		if m.judge(holder) {
			m.reached["grant to a fence holder"]++
			return holder
		}
	}

	// A pool that is full or fenced is skipped whole, so only its first head is set against the callback.
	skipped := map[string]bool{}
	for _, head := range m.heads(waiters) {
		if !skipped[head.Pool] && callback != nil && callback.arrived < head.arrived {
			return callback
		}
		if m.judge(head) {
			return head
		}
		skipped[head.Pool] = skipped[head.Pool] || m.poolFull(head) || m.fenced(head) ||
			m.fences[node] == head || m.fences[head.Pool] == head
	}
	return callback
}

// heads returns the first waiter of each eligible lane, in the policy's order.
func (m *model) heads(waiters []*request) (heads []*request) {
	for _, r := range waiters {
		if !r.Callback && m.members(r.lane(), (*request).waiting)[0] == r && !m.atHardLimit(r) {
			heads = append(heads, r)
		}
	}
	crowding := func(r *request) int {
		if soft, _, _ := m.workerLimits(); m.limited(r) && m.reserved(r.lane()) >= soft {
			return m.reserved(r.lane())
		}
		return 0
	}
	slices.SortStableFunc(heads, func(a, b *request) int {
		rank := 0
		switch m.policy {
		case gate.TokenBucket:
			rank = cmp.Compare(m.buckets[b.lane()].tokens, m.buckets[a.lane()].tokens)
		case gate.RoundRobin:
			rank = slices.Index(m.rota, a.lane()) - slices.Index(m.rota, b.lane())
		}
		return cmp.Or(crowding(a)-crowding(b), rank)
	})
	return heads
}

func (m *model) poolFull(r *request) bool { return m.slotsTaken(r.Pool) >= m.maxRunning(r.Pool) }

func (m *model) fenced(r *request) bool { return m.fencedOn(r.Pool, r) || m.fencedOn(node, r) }

func (m *model) fencedOn(scope string, r *request) bool {
	holder := m.fences[scope]
	return holder != nil && holder != r && holder.Priority >= r.Priority
}

func (m *model) giveUpFence(scope string, r *request) {
	if m.fences[scope] == r {
		delete(m.fences, scope)
	}
}

// judge reports whether a head that has a permit may run.
func (m *model) judge(r *request) bool {
	switch {
	case m.atHardLimit(r):
	case m.poolFull(r):
		m.shedFor(r, func(v *request) bool { return v.Pool == r.Pool && v.begun() && !v.Callback })
	case m.fenced(r):
		m.reached["stopped by a fence"]++
	case !m.hasRoom(r.Pool, r):
	default:
		return m.hasRoom(node, r)
	}
	m.giveUpFence(node, r)
	return false
}

// hasRoom reports whether r fits under one memory limit. If not, r sheds and takes the fence.
func (m *model) hasRoom(scope string, r *request) bool {
	memory := m.memory(scope)
	if m.fits(scope, r.Priority, r.estimate, memory.InUseBytes) {
		return true
	}
	m.shedFor(r, func(v *request) bool { return scope == node || v.Pool == scope })
	if m.fits(scope, r.Priority, r.estimate, memory.InUseBytes-memory.StalledBytes) {
		m.reached["kept out by stalled bytes"]++
		m.giveUpFence(scope, r)
		return false
	}
	if holder := m.fences[scope]; holder != nil && holder != r {
		m.reached["fence taken over"]++
	}
	m.fences[scope] = r
	return false
}

func (m *model) shedFor(r *request, inTheWay func(*request) bool) {
	candidates := m.where(func(v *request) bool { return v.sheddable && v.Priority < r.Priority && inTheWay(v) })
	if candidates == nil || m.victim != nil {
		return
	}
	v := slices.MinFunc(candidates, func(a, b *request) int { return cmp.Compare(a.stalledAt, b.stalledAt) })
	m.victim, m.graceEnd, v.sheddable = v, m.now+200*time.Millisecond, false
	v.seen.Sheds++
	m.totals.Shed++
	m.reached["shed"]++
	m.stop(v)
}

func (m *model) admit(r *request) {
	r.seen.Granted = true
	m.totals.Granted++
	r.width = max(1, min(r.Parts, m.limits.Workers.Count))
	if _, hard, perRequest := m.workerLimits(); m.limited(r) {
		r.width = min(hard-m.reserved(r.lane()), max(1, min(perRequest, r.Parts)))
	}
	if !r.Callback {
		m.rota = append(slices.DeleteFunc(m.rota, func(l lane) bool { return l == r.lane() }), r.lane())
	}
}

// move changes the state of a request that has been granted.
func (m *model) move(r *request, to gate.State) {
	busy := r.busy()
	if r.state, r.since = to, m.now; to == over {
		r.estimate, r.subtasks = 0, 0
	}
	m.accrue(r, busy)
}

// stop tells running work to end.
func (m *model) stop(r *request) {
	if r.stopped = true; r.state == gate.StateResuming {
		r.state = gate.StateYielded
		r.endYield(gate.ErrResourceLimit)
	}
}

func (r *request) endYield(err error) { r.seen.Yielding, r.seen.Yield = false, kindOf(err) }

// fail settles a request that has not been granted.
func (m *model) fail(r *request, kind error, counter *uint64) {
	r.state, r.estimate, r.seen.Refusal = over, 0, kindOf(kind)
	m.reached[kindOf(kind)]++
	if counter != nil {
		*counter++
	}
}
