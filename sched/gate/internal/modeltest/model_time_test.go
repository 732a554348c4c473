package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

type alarm struct {
	at time.Duration
	// A quiet alarm seldom changes who runs, so it seldom matters if it ties with another.
	quiet bool
	ring  func()
}

// alarms are in order of time, with the quiet ones first.
func (m *model) alarms() (alarms []alarm) {
	add := func(at time.Duration, quiet bool, ring func()) {
		if at != 0 {
			alarms = append(alarms, alarm{at, quiet, ring})
		}
	}
	add(m.nextAccrual, true, func() { m.nextAccrual = 0; m.accrueAll() })
	add(m.growth.nextLook, true, func() { m.growth.nextLook = 0 })
	for _, r := range m.where(func(r *request) bool { return r.Callback && r.running() && !r.slow }) {
		add(r.ranAt+slowCallback, true, func() { r.slow = true; m.totals.SlowCallbacks++ })
	}
	for _, r := range m.requests {
		if r.resuming() {
			add(r.overdueAt, false, func() { r.overdue, r.overdueAt = true, 0 })
		} else if r.demand != nil {
			add(r.demand.until, false, func() { m.reached["wait for memory timed out"]++; m.endDemand(r) })
		}
	}
	for pool, at := range m.poolTimers {
		add(at, false, func() { m.expire(pool) })
	}
	if m.victim != nil {
		add(m.graceEnd, false, func() { m.victim = nil })
	}
	add(m.watch.nextLook, false, m.look)
	slices.SortStableFunc(alarms, func(a, b alarm) int { return cmp.Compare(a.at, b.at) })
	return alarms
}

// expire fails a pool's overdue waiters. Its timer outlives a waiter that leaves
// early, which shows, because the gate looks at everything whenever one rings.
func (m *model) expire(pool string) {
	delete(m.poolTimers, pool)
	for _, r := range m.waitersOf(pool) {
		if due := r.arrived + m.patience(r); due > m.now {
			m.poolTimers[pool] = due
			return
		}
		m.reached["expired while waiting"]++
		m.fail(r, gate.ErrQueueTimeout, nil)
	}
}

// sleep stops early if the outcome hangs on the order of timers that fall due together.
func (m *model) sleep(d time.Duration) {
	for end := m.now + d; m.undetermined == ""; {
		alarms := m.alarms()
		if alarms == nil || alarms[0].at > end {
			m.advance(end)
			return
		}
		first, changes := alarms[0], m.changes
		m.advance(first.at)
		first.ring()
		m.settle()
		if len(alarms) > 1 && alarms[1].at == first.at && (!first.quiet || m.changes != changes) {
			m.undetermined = "tied timers"
		}
	}
}

// advance moves the clock over a span in which no request changes state.
func (m *model) advance(to time.Duration) {
	if to == m.now {
		return
	}
	m.advanceTenants(to - m.now)
	m.advanceCredits(to - m.now)
	for l, b := range m.buckets {
		busy, members := 0, m.members(l, (*request).live)
		for _, r := range members {
			busy += r.busy()
		}
		b.run(m.now, to, int64(busy), int64(m.limits.TokenRate))
		if members != nil {
			b.lastUsed = to
		} else if to-b.lastUsed >= 10*tokenPeriod {
			delete(m.buckets, l)
			delete(m.leads, l)
		}
	}
	for _, a := range m.accounts {
		for window := m.limits.Workloads.Window; a.windowEnd <= to; a.windowEnd += window {
			a.used = gate.Budget{}
		}
	}
	for _, r := range m.requests {
		if t := m.tally(r); t != nil {
			t.BusyTime += (to - m.now) * time.Duration(r.working())
		}
	}
	m.now = to
}

type bucket struct {
	tokens                   int64
	owed, boundary, lastUsed time.Duration
}

func (m *model) touchBucket(l lane) {
	if m.policy != gate.TokenBucket {
		return
	}
	if m.buckets[l] == nil {
		m.buckets[l] = &bucket{tokens: int64(m.limits.TokenRate) * tokenPeriod.Milliseconds(), boundary: m.now + tokenPeriod}
	}
	m.buckets[l].lastUsed = m.now
}

func (b *bucket) run(from, to time.Duration, busy, rate int64) {
	for period := tokenPeriod.Milliseconds(); from < to; {
		next := min(to, b.boundary)
		b.owed += (next - from) * time.Duration(busy)
		b.tokens -= b.owed.Milliseconds()
		b.owed %= time.Millisecond
		from = next
		if next == b.boundary {
			b.tokens = (4*rate*period + b.tokens - period*busy) / 5
			b.boundary += tokenPeriod
		}
	}
}
