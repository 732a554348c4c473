package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

// This file has the waits of running requests for more memory.

// From this many on, even a wait for headroom keeps new requests out.
const manyDemands = 8

type growth struct {
	fences   map[string]*request // by scope
	peaks    map[string]peak
	nextLook time.Duration
}

// growing is a request's growth past its reservation.
type growing struct {
	demand   *demand
	grown    int64    // charged by an AwaitCharge that has yet to return
	outbound int64    // bytes that a reader is going to free
	large    []string // the scopes in which it counts as large
	peak     peak
	costly   bool // a request was failed to make room for it
}

type demand struct {
	bytes        int64
	since, until time.Duration
	hadPermit    bool
}

func (m *model) footprint(r *request) int64 { return max(r.estimate, m.bytes(r)) }

func (m *model) demands() []*request {
	return slices.SortedFunc(slices.Values(m.where(func(r *request) bool { return r.demand != nil })), bySeniority)
}

// shortOf returns the first limit that more bytes for r would pass.
func (m *model) shortOf(r *request, more int64) (scope string, short bool) {
	for _, scope := range []string{r.Pool, node} {
		if !m.fits(scope, r.Priority, m.bytes(r)+more, m.memory(scope).InUseBytes-m.footprint(r)) {
			return scope, true
		}
	}
	return "", false
}

func (m *model) mostFor(r *request) int64 {
	return min(cmp.Or(m.pools[r.Pool].MaxRequestMemory, unlimited), m.memoryLimit(r.Pool), m.memoryLimit(node))
}

func (m *model) withinLimits(r *request, more int64) bool {
	_, short := m.shortOf(r, more)
	return !short && m.bytes(r)+more <= m.mostFor(r)
}

func (m *model) mayGrow(r *request, more int64) bool {
	return m.bytes(r)+more <= m.footprint(r) ||
		m.withinLimits(r, more) && !m.mustLeaveRoom(r.Pool, r, more) && !m.mustLeaveRoom(node, r, more)
}

func (m *model) awaitCharge(r *request, least, most int64) {
	bytes := least
	if m.mayGrow(cmp.Or(r.payer, r), most) {
		bytes = most
	} else if !r.Callback && !r.stopped && m.timeout(r) > 0 && m.bytes(r)+least <= m.mostFor(r) && !m.mayGrow(r, least) {
		m.reached["waited for memory"]++
		r.demand = &demand{least, m.now, m.now + m.timeout(r), r.running()}
		m.stepAside(r, endOfTurn)
		return
	}
	err := m.charge(r, bytes)
	m.endCall(r, err)
	if err == nil {
		r.seen.Awaited = bytes
	}
}

// endDemand charges r's bytes if the limits allow. It then goes back for its permit.
func (m *model) endDemand(r *request) {
	d := r.demand
	r.demand = nil
	if err := m.charge(r, d.bytes); err != nil {
		m.endCall(r, err)
		return
	}
	m.reached["grew after waiting"]++
	m.changes++
	r.grown = d.bytes
	if d.hadPermit {
		m.followUps = append(m.followUps, func() { m.askToResume(r) })
	} else {
		m.endCall(r, nil)
	}
}

func (m *model) serveGrowth() {
	clear(m.growth.fences)
	for changed := true; changed; {
		changed = m.meetDemand() || m.shedForGrowth() || m.breakDeadlock()
	}
	demands := m.demands()
	m.growth.nextLook = cmp.Or(m.growth.nextLook, m.now+100*time.Millisecond)
	if demands == nil {
		m.growth.nextLook = 0
	}
	for i, r := range demands {
		scope, fence := m.shortOf(r, r.demand.bytes)
		if fence {
			fence = !m.fits(scope, r.Priority, m.bytes(r)+r.demand.bytes, m.unstalledBesides(scope, r))
		} else if i+1 >= manyDemands {
			fence = true
			if m.mustLeaveRoom(r.Pool, r, r.demand.bytes) {
				scope = r.Pool
			}
		}
		if fence {
			m.growth.fences[scope] = cmp.Or(m.growth.fences[scope], r)
		}
	}
}

// unstalledBesides returns what others hold and are going to free by themselves.
func (m *model) unstalledBesides(scope string, r *request) int64 {
	memory := m.memory(scope)
	if r.stalled {
		return memory.InUseBytes - memory.StalledBytes
	}
	return memory.InUseBytes - memory.StalledBytes - m.footprint(r)
}

func (m *model) meetDemand() bool {
	for _, r := range m.demands() {
		if m.mayGrow(r, r.demand.bytes) {
			m.endDemand(r)
			return true
		}
	}
	return false
}

func (m *model) shedForGrowth() bool {
	for _, r := range m.demands() {
		if scope, short := m.shortOf(r, r.demand.bytes); short && m.victim == nil {
			m.shedFor(r, func(v *request) bool { return scope == node || v.Pool == scope })
			if m.victim != nil {
				m.reached["shed for growth"]++
				return true
			}
		}
	}
	return false
}

// breakDeadlock fails the most junior demand under a limit, once the most senior has no hope of room there.
func (m *model) breakDeadlock() bool {
	demands, judged := m.demands(), map[string]bool{}
	for _, senior := range demands {
		scope, short := m.shortOf(senior, senior.demand.bytes)
		if !short || judged[scope] || m.victim != nil {
			continue
		}
		judged[scope] = true
		inUse := m.memory(scope).InUseBytes
		junior, movable, waited := senior, inUse, m.now-senior.demand.since
		for _, r := range demands {
			if scope != node && r.Pool != scope {
				continue
			}
			junior = r
			if r.outbound == 0 {
				movable -= m.footprint(r)
			}
		}
		if movable == 0 || movable < inUse/8 && waited >= time.Second || junior != senior && waited >= m.timeout(senior)/2 {
			m.reached["memory deadlock"]++
			m.totals.Outgrown++
			senior.costly = true
			m.interrupt(junior, gate.ErrResourceLimit)
			m.awaitVictim(junior)
			return true
		}
	}
	return false
}
