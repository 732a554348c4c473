package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

type alarm struct {
	at   time.Duration
	ring func()
}

func (m *model) alarms() (alarms []alarm) {
	for _, r := range m.requests {
		switch {
		case r.waiting() && !r.Callback:
			alarms = append(alarms, alarm{r.arrived + m.patience(r), func() {
				m.reached["expired while waiting"]++
				m.fail(r, gate.ErrQueueTimeout, nil)
			}})
		case r.state == gate.StateResuming && !r.overdue:
			alarms = append(alarms, alarm{r.since + time.Second, func() { r.overdue = true }})
		}
	}
	if m.victim != nil {
		alarms = append(alarms, alarm{m.graceEnd, func() { m.victim = nil }})
	}
	if m.nextAccrual != 0 {
		alarms = append(alarms, alarm{m.nextAccrual, func() { m.nextAccrual = 0; m.accrueAll() }})
	}
	slices.SortFunc(alarms, func(a, b alarm) int { return cmp.Compare(a.at, b.at) })
	return alarms
}

// sleep reports false if two timers fall due together, since they may then fire in either order.
func (m *model) sleep(d time.Duration) (determined bool) {
	for end := m.now + d; ; {
		alarms := m.alarms()
		if alarms == nil || alarms[0].at > end {
			m.advance(end)
			return true
		}
		if len(alarms) > 1 && alarms[0].at == alarms[1].at {
			return false
		}
		m.advance(alarms[0].at)
		alarms[0].ring()
		m.dispatch()
	}
}

// advance moves the clock over a span in which no request changes state.
func (m *model) advance(to time.Duration) {
	for l, b := range m.buckets {
		busy, members := 0, m.members(l, func(r *request) bool { return r.state != over })
		for _, r := range members {
			busy += r.busy()
		}
		b.run(m.now, to, int64(busy), int64(m.limits.TokenRate))
		if members != nil {
			b.lastUsed = to
		} else if to-b.lastUsed >= 10*tokenPeriod {
			delete(m.buckets, l)
		}
	}
	for _, a := range m.accounts {
		for window := m.limits.Workloads.Window; a.windowEnd <= to; a.windowEnd += window {
			a.used = gate.Budget{}
		}
	}
	for _, r := range m.requests {
		if r.Callback && r.state == gate.StateRunning && !r.slow && r.since+slowCallback <= to {
			r.slow = true
			m.totals.SlowCallbacks++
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
		if from = next; next == b.boundary {
			b.tokens = (4*rate*period + b.tokens - period*busy) / 5
			b.boundary += tokenPeriod
		}
	}
}

// An account is a workload. The one with no name stands for all that have no budget.
type account struct {
	budget, used, total gate.Budget
	windowEnd           time.Duration
}

func (m *model) setBudgets() {
	if m.policy == gate.Workload && m.accounts[""] == nil {
		m.accounts[""] = &account{}
	}
	for name, budget := range m.limits.Workloads.Budgets {
		a := cmp.Or(m.accounts[name], &account{})
		if a.budget != budget || m.accounts[name] == nil {
			a.budget, a.used, a.windowEnd = budget, gate.Budget{}, m.now+m.limits.Workloads.Window
		}
		m.accounts[name] = a
		m.spend(a, gate.Budget{})
	}
}

func (m *model) spent(a *account) bool {
	return m.limits.Workloads.Enforce &&
		(a.budget.BusyTime > 0 && a.used.BusyTime >= a.budget.BusyTime || a.budget.Bytes > 0 && a.used.Bytes >= a.budget.Bytes)
}

func (m *model) spend(a *account, cost gate.Budget) {
	if a == nil {
		return
	}
	for _, b := range []*gate.Budget{&a.used, &a.total} {
		b.BusyTime += cost.BusyTime
		b.Bytes += cost.Bytes
	}
	if !m.spent(a) {
		return
	}
	for _, r := range m.where(func(r *request) bool { return r.account == a }) {
		if r.waiting() {
			m.reached["waiter over budget"]++
			m.fail(r, gate.ErrResourceLimit, &m.totals.Aborted)
		} else if r.begun() {
			m.stop(r)
		}
	}
}

// accrue charges r for the goroutines that it has kept busy since it was last charged.
func (m *model) accrue(r *request, busy int) {
	if r.account == nil {
		return
	}
	if busy > 0 {
		m.spend(r.account, gate.Budget{BusyTime: (m.now - r.accrued) * time.Duration(busy)})
	}
	if r.accrued = m.now; r.busy() > 0 && m.nextAccrual == 0 {
		m.nextAccrual = m.now + 100*time.Millisecond
	}
}

func (m *model) accrueAll() {
	for _, r := range m.requests {
		m.accrue(r, r.busy())
	}
}
