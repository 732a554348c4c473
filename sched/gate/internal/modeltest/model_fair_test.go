package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

// A tenant is a group at one priority, whichever pools it uses.
type tenant struct {
	priority gate.Priority
	group    string
}

func (r *request) tenant() tenant { return tenant{r.Priority, r.Group} }

// virtualTime is busy time divided by weight. A priority's floor is how far its service has come.
type virtualTime struct {
	micros    int64
	remainder time.Duration
}

func (m *model) weight(group string) int {
	if m.policy != gate.Fair {
		return 1
	}
	return cmp.Or(m.limits.Groups[group].Weight, 1)
}

// openTenant starts a tenant that was idle at the floor, or above it if it is in debt.
func (m *model) openTenant(r *request) {
	t := r.tenant()
	if m.policy != gate.Fair || r.Callback || m.isOpen(t) {
		return
	}
	m.tenants[t] = &virtualTime{micros: max(valueOr(m.tenants[t], virtualTime{}).micros, m.floors[t.priority])}
}

// limitSavings leaves a tenant that did not ask to run at most 40 ms of credit.
func (m *model) limitSavings(t tenant) {
	if v := m.tenants[t]; v != nil {
		v.micros = max(v.micros, m.floors[t.priority]-40_000/int64(m.weight(t.group)))
	}
}

func (m *model) serveTenant(t tenant) {
	m.limitSavings(t)
	m.raiseFloor(t)
}

func (m *model) raiseFloor(t tenant) {
	if v := m.tenants[t]; v != nil {
		m.floors[t.priority] = max(m.floors[t.priority], v.micros)
	}
}

func (m *model) isOpen(t tenant) bool {
	return m.any(func(r *request) bool { return r.live() && !r.Callback && r.tenant() == t })
}

// forgiveDebts keeps the greatest debts of idle tenants: as many as there are tenants with work,
// and at least 4. Once a priority has no work, all start level.
func (m *model) forgiveDebts() {
	for _, priority := range priorities {
		var idle []tenant
		remembered := 0
		for t := range m.tenants {
			switch {
			case t.priority != priority:
			case m.isOpen(t):
				remembered++
			default:
				idle = append(idle, t)
			}
		}
		if remembered > 0 {
			remembered = max(4, remembered)
		}
		slices.SortFunc(idle, func(a, b tenant) int { return cmp.Compare(m.tenants[b].micros, m.tenants[a].micros) })
		for _, t := range idle[min(remembered, len(idle)):] {
			if remembered > 0 && m.tenants[t].micros > m.floors[priority] {
				m.reached["too many debtors"]++
			}
			m.raiseFloor(t)
			delete(m.tenants, t)
		}
	}
}

func (m *model) advanceTenants(span time.Duration) {
	for _, r := range m.where(func(r *request) bool { return m.policy == gate.Fair && r.working() > 0 }) {
		v, price := m.tenants[r.tenant()], time.Duration(m.weight(r.Group))*time.Microsecond
		v.remainder += span * time.Duration(r.working())
		v.micros += int64(v.remainder / price)
		v.remainder %= price
		if !m.any(func(other *request) bool { return other.Priority == r.Priority && m.inLane(other) }) {
			m.raiseFloor(r.tenant()) // time that nobody else wanted is no debt
		}
	}
}
