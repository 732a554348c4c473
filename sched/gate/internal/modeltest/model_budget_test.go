package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

// An account is a workload. The one with no name stands for all that have no budget.
type account struct {
	budget, used, total gate.Budget
	windowEnd           time.Duration
}

func (m *model) setBudgets() {
	if m.limits.Workloads.Collect && m.accounts[""] == nil {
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

// attachAccounts has secondary work pay twice, so that the flag is no way out of a budget.
func (m *model) attachAccounts(r *request) {
	if !m.limits.Workloads.Collect {
		return
	}
	r.accounts = []*account{cmp.Or(m.accounts[cmp.Or(r.Workload, gate.DefaultWorkload)], m.accounts[""])}
	if r.Secondary {
		m.reached["two budgets"]++
		r.accounts = append(r.accounts, m.accounts[gate.SecondaryWorkload])
	}
}

func (m *model) spent(a *account) bool {
	return m.limits.Workloads.Enforce &&
		(a.budget.BusyTime > 0 && a.used.BusyTime >= a.budget.BusyTime || a.budget.Bytes > 0 && a.used.Bytes >= a.budget.Bytes)
}

func (m *model) spend(a *account, cost gate.Budget) {
	for _, b := range []*gate.Budget{&a.used, &a.total} {
		b.BusyTime += cost.BusyTime
		b.Bytes += cost.Bytes
	}
	if !m.spent(a) {
		return
	}
	for _, r := range m.where(func(r *request) bool { return slices.Contains(r.accounts, a) }) {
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
	if r.accounts == nil {
		return
	}
	spent := (m.now - r.accrued) * time.Duration(busy)
	r.accrued = m.now
	for _, a := range r.accounts {
		if spent > 0 {
			m.spend(a, gate.Budget{BusyTime: spent})
		}
	}
	if r.busy() > 0 && m.nextAccrual == 0 {
		m.nextAccrual = m.now + 100*time.Millisecond
	}
}

func (m *model) accrueAll() {
	for _, r := range m.requests {
		m.accrue(r, r.busy())
	}
}
