package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

var priorities = []gate.Priority{gate.High, gate.Normal, gate.Low}

// settle is what follows every call to the gate, and every timer.
func (m *model) settle() {
	m.tidy()
	if m.contended() {
		m.serveGrowth()
		m.dispatch()
	}
	m.forgetIdleCredit()
	if len(m.followUps) > 1 {
		m.undetermined = "goroutines woken together"
	}
	if len(m.followUps) > 0 {
		call := m.followUps[0]
		m.followUps = nil
		call()
		m.settle()
	}
}

func (m *model) contended() bool {
	return len(m.growth.fences) > 0 || m.any(func(r *request) bool { return r.waiting() || r.resuming() || r.demand != nil })
}

// dispatch grants until nothing more can run.
func (m *model) dispatch() {
	for {
		m.tidy()
		switch r := m.next(); {
		case r == nil:
			rescued := m.rescue()
			if !rescued {
				return
			}
		case r.running():
			m.reached["own permit reclaimed"]++
			m.takePermit(r, shared)
		case r.resuming():
			if m.inTurn(r) {
				m.reached["resumed in turn"]++
				m.serve(r)
			}
			m.run(r, shared)
		case m.lateAtGrant(r):
			m.reached["too late at its turn"]++
			m.fail(r, gate.ErrOverloaded, &m.totals.TooLate)
		default:
			m.serve(r)
			m.admit(r)
		}
	}
}

// tidy forgets whatever belonged to requests that have moved on.
func (m *model) tidy() {
	forgotten := m.where(func(r *request) bool { return !m.remembered(r) })
	if forgotten != nil {
		m.requests = m.where(m.remembered)
	}
	for _, r := range forgotten {
		m.freeIfUnused(r.Pool)
	}
	for l := range m.leads {
		if m.buckets[l] == nil && m.members(l, (*request).live) == nil {
			delete(m.leads, l)
		}
	}
	for scope, holder := range m.fences {
		if !holder.waiting() {
			delete(m.fences, scope)
		}
	}
	if m.victim != nil && !m.remembered(m.victim) {
		m.victim = nil
	}
	m.forgiveDebts()
}

// freeIfUnused forgets a removed pool, so that one of the same name starts afresh.
func (m *model) freeIfUnused(pool string) {
	if m.hasPool(pool) || m.any(func(r *request) bool { return r.Pool == pool }) {
		return
	}
	for l := range m.buckets {
		if l.pool == pool {
			return
		}
	}
	if m.arrivals[pool] > 0 {
		m.reached["pool freed"]++
	}
	delete(m.arrivals, pool)
	delete(m.growth.peaks, pool)
}

func (m *model) next() *request {
	for _, priority := range priorities {
		if !m.owed(priority) {
			continue
		}
		if r := m.nextOf(priority); r != nil {
			if m.outranked(priority) {
				m.reached["minimum share served first"]++
			}
			return r
		}
		if m.permitFree(false) {
			m.forfeit(priority)
		}
	}
	for _, priority := range priorities {
		if r := m.nextOf(priority); r != nil {
			return r
		}
	}
	return nil
}

// nextOf puts first those that resume outside the policy's order, and of them the ones that were interrupted.
func (m *model) nextOf(priority gate.Priority) *request {
	borrowers := m.where(func(r *request) bool { return r.Priority == priority && r.running() && r.permit == borrowed })
	if borrowers != nil && m.wary() && m.permitFree(false) {
		return slices.MinFunc(borrowers, func(a, b *request) int { return cmp.Compare(a.took, b.took) })
	}
	ahead := m.where(func(r *request) bool {
		return r.Priority == priority && r.resuming() && !m.inTurn(r) && m.permitFree(r.Callback)
	})
	if ahead == nil {
		return m.nextWaiter(priority)
	}
	return ahead[max(0, slices.IndexFunc(ahead, func(r *request) bool { return r.cause == preempted }))]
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

	m.outOfTurn = false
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
		if !skipped[head.Pool] {
			if paused := m.pausedBefore(priority, head); paused != nil {
				return cmp.Or(callback, paused)
			}
		}
		if !skipped[head.Pool] && callback != nil && callback.arrived < head.arrived {
			return callback
		}
		if m.judge(head) {
			return head
		}
		switch {
		case m.tooManyPaused(head):
			skipped[head.Pool] = skipped[head.Pool] || m.members(head.lane(), m.inTurn) == nil
		case m.endangersDeadlines(head):
			m.outOfTurn = m.outOfTurn || !skipped[head.Pool]
		case m.poolFull(head) || m.fenced(head) || m.fences[node] == head || m.fences[head.Pool] == head:
			skipped[head.Pool] = true
		}
	}
	return cmp.Or(callback, m.pausedBefore(priority, nil))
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
		return cmp.Or(crowding(a)-crowding(b), m.compareLanes(a.lane(), b.lane()))
	})
	return heads
}

func (m *model) poolFull(r *request) bool { return m.slotsTaken(r.Pool) >= m.maxRunning(r.Pool) }

func (m *model) fenced(r *request) bool { return m.fencedOn(r.Pool, r) || m.fencedOn(node, r) }

func (m *model) fencedOn(scope string, r *request) bool {
	if grower := m.growth.fences[scope]; grower != nil && grower.Priority >= r.Priority {
		m.reached["stopped by a growing request"]++
		return true
	}
	holder := m.fences[scope]
	if holder == nil || holder == r || holder.Priority < r.Priority {
		return false
	}
	if m.takesTurns() && holder.Priority == r.Priority && m.compareLanes(r.lane(), holder.lane()) < 0 {
		m.reached["passed a fence in its turn"]++
		return false
	}
	return true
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
	case m.tooManyPaused(r):
		m.reached["too many paused"]++
	case m.endangersDeadlines(r):
		m.reached["kept back for deadlines"]++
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
	v.sheddable = false
	m.awaitVictim(v)
	v.seen.Sheds++
	m.totals.Shed++
	m.reached["shed"]++
	m.stop(v)
}

// awaitVictim spares the others while v lets go.
func (m *model) awaitVictim(v *request) { m.victim, m.graceEnd = v, m.now+200*time.Millisecond }

func (m *model) admit(r *request) {
	r.seen.Granted = true
	m.totals.Granted++
	r.width = max(1, min(r.Parts, m.limits.Workers.Count))
	if _, hard, perRequest := m.workerLimits(); m.limited(r) {
		r.width = min(hard-m.reserved(r.lane()), max(1, min(perRequest, r.Parts)))
	}
	if t := m.tally(r); t != nil {
		t.Granted++
		t.WaitTime += m.now - r.arrived
	}
	m.run(r, shared)
}

// move changes the state of a request that has been granted.
func (m *model) move(r *request, to gate.State) {
	busy := r.busy()
	m.changes++
	m.chargeLead(r)
	if r.running() {
		m.noteProgress(r)
	}
	r.state = to
	if to == over {
		r.estimate, r.subtasks = 0, 0
	}
	m.accrue(r, busy)
}

// stop tells running work to end.
func (m *model) stop(r *request) {
	if !r.stopped {
		m.changes++
	}
	r.stopped = true
	m.interrupt(r, gate.ErrResourceLimit)
}

// interrupt ends r's wait for memory or for a permit, if it has one.
func (m *model) interrupt(r *request, err error) {
	switch {
	case r.demand != nil:
		r.demand = nil
		m.endCall(r, err)
	case r.resuming():
		m.move(r, gate.StateYielded)
		m.endCall(r, err)
	}
}

// fail settles a request that has not been granted.
func (m *model) fail(r *request, kind error, counter *uint64) {
	r.state, r.estimate, r.seen.Refusal = over, 0, kindOf(kind)
	m.reached[kindOf(kind)]++
	m.changes++
	if t := m.tally(r); t != nil && r.order != 0 {
		t.Refused++
	}
	if counter != nil {
		*counter++
	}
}
