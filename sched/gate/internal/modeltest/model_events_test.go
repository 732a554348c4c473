package modeltest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tablewire/tablewire/sched/gate"
)

// errOther stands for any error that is no refusal, such as the use of a released ticket.
var errOther = errors.New("other")

func kindOf(err error) string {
	if err == nil {
		return ""
	}
	for _, kind := range []error{
		gate.ErrClosed, gate.ErrOverloaded, gate.ErrQueueTimeout, gate.ErrResourceLimit,
		gate.ErrRejected, gate.ErrStaleEpoch, gate.ErrWouldDeadlock, context.Canceled,
	} {
		if errors.Is(err, kind) {
			return kind.Error()
		}
	}
	return errOther.Error()
}

// arrival is how a request is made.
type arrival struct {
	parent         *request
	blocking, dead bool
}

func (m *model) arrive(r *request, how arrival) {
	if kind, counter := m.door(r, how); kind != nil {
		m.fail(r, kind, counter)
		return
	}
	r.state, r.arrived = gate.StateWaiting, m.now
	m.requests = append(m.requests, r)
	if !r.Callback {
		m.touchBucket(r.lane())
		if !slices.Contains(m.rota, r.lane()) {
			m.rota = append(m.rota, r.lane())
		}
	}
	m.dispatch()
	switch {
	case !r.waiting():
	case how.blocking && r.payer != nil && how.parent.Callback:
		m.fail(r, gate.ErrWouldDeadlock, nil)
	case !m.mayQueue(r):
		m.fail(r, gate.ErrOverloaded, &m.totals.Overloaded)
	case !r.Callback && m.patience(r) <= 0:
		m.fail(r, gate.ErrQueueTimeout, nil)
	}
}

// door classifies r, or says why it is refused at once.
func (m *model) door(r *request, how arrival) (kind error, counter *uint64) { //nolint:revive,staticcheck // the arguments of fail
	switch {
	case how.dead:
		return context.Canceled, &m.totals.Cancelled
	case m.closed:
		return gate.ErrClosed, &m.totals.Aborted
	case r.Epoch != 0 && r.Epoch != m.epoch:
		return gate.ErrStaleEpoch, &m.totals.Aborted
	}
	if p := how.parent; p != nil && p.begun() {
		r.Callback, r.Priority, r.Pool, r.payer = true, p.Priority, p.Pool, cmp.Or(p.payer, p)
		return nil, nil
	}
	if r.Pool = cmp.Or(r.Pool, gate.DefaultPool); r.Secondary && m.policy == gate.BinaryWorkload {
		r.Pool = gate.SecondaryPool
	}
	if r.Callback {
		if !m.hasPool(r.Pool) {
			r.Pool = gate.DefaultPool
		}
		return nil, nil
	}
	if m.secondary(r.Pool) {
		r.Priority, r.Group = gate.Low, ""
	}
	if !m.estimate(r) {
		return gate.ErrRejected, &m.totals.Rejected
	}
	if r.Secondary {
		r.Workload = gate.SecondaryWorkload
	}
	if m.policy == gate.Workload {
		r.account = cmp.Or(m.accounts[cmp.Or(r.Workload, gate.DefaultWorkload)], m.accounts[""])
		if m.spent(r.account) {
			return gate.ErrResourceLimit, &m.totals.OverBudget
		}
	}
	return nil, nil
}

// mayQueue applies the bounds of r's group, pool and node. The waiters include r.
func (m *model) mayQueue(r *request) bool {
	if !r.Callback {
		groupBound := 10
		if m.secondary(r.Pool) {
			groupBound = 20
		}
		if m.atHardLimit(r) && len(m.members(r.lane(), (*request).waiting)) > groupBound {
			m.reached["group bound"]++
			return false
		}
		if !m.findPlace(r, m.waitersOf(r.Pool), valueOr(m.pools[r.Pool].MaxQueued, 200)) {
			return false
		}
	}
	return m.findPlace(r, m.where((*request).waiting), m.limits.MaxWaiters)
}

func (m *model) findPlace(r *request, waiters []*request, bound int) bool {
	if len(waiters) <= bound {
		return true
	}
	victim := r
	for _, w := range waiters {
		if w.Priority <= victim.Priority {
			victim = w
		}
	}
	if victim.Priority == r.Priority {
		return false
	}
	m.reached["displaced"]++
	m.fail(victim, gate.ErrOverloaded, &m.totals.Displaced)
	return true
}

func (m *model) cancel(r *request) {
	if r.waiting() {
		m.fail(r, context.Canceled, &m.totals.Cancelled)
	}
}

func (m *model) release(r *request) {
	if r.state == gate.StateResuming {
		r.endYield(errOther)
	}
	if r.begun() {
		m.move(r, over)
	}
}

func (m *model) charge(r *request, bytes int64) error {
	payer := cmp.Or(r.payer, r)
	switch {
	case !r.begun():
		return errOther
	case payer.stopped:
		return gate.ErrResourceLimit
	}
	held, wanted := max(payer.estimate, m.bytes(payer)), m.bytes(payer)+bytes
	fits := func(scope string) bool { return m.fits(scope, payer.Priority, wanted, m.memory(scope).InUseBytes-held) }
	if wanted > held && (wanted > cmp.Or(m.pools[payer.Pool].MaxRequestMemory, unlimited) || !fits(payer.Pool) || !fits(node)) {
		m.totals.Outgrown++
		m.reached["outgrown"]++
		return gate.ErrResourceLimit
	}
	r.charged += bytes
	m.spend(payer.account, gate.Budget{Bytes: bytes})
	return nil
}

func (m *model) pause(r *request) {
	r.seen.Yielding, r.seen.Yield = true, ""
	if r.state == gate.StateRunning {
		m.move(r, gate.StateYielded)
	}
}

func (m *model) askToResume(r *request) {
	switch {
	case r.stopped && m.remembered(r):
		r.endYield(gate.ErrResourceLimit)
	case r.state == over:
		r.endYield(nil)
	default:
		r.state, r.since = gate.StateResuming, m.now
	}
}

func (m *model) abandonYield(r *request) {
	if r.endYield(context.Canceled); r.state == gate.StateResuming {
		r.state = gate.StateYielded
	}
}

func (m *model) setSubtasks(r *request, wanted int) {
	if busy := r.busy(); r.begun() {
		r.subtasks = min(wanted, r.width)
		m.accrue(r, busy)
	}
}

func (m *model) stall(r *request) {
	if !r.stalled && r.payer == nil && m.remembered(r) {
		r.stalled, r.sheddable, r.stalledAt = true, true, m.now
	}
}

func (m *model) failWaiters(kind error) {
	for _, r := range m.where((*request).waiting) {
		m.fail(r, kind, &m.totals.Aborted)
	}
}

func (m *model) setLimits(limits gate.Limits) {
	m.accrueAll()
	m.limits = limits
	maps.Copy(m.pools, limits.Pools)
	m.setBudgets()
	for _, r := range m.where(func(r *request) bool { return r.waiting() && !r.Callback }) {
		switch {
		case !m.estimate(r):
			m.reached["rejected by new limits"]++
			m.fail(r, gate.ErrRejected, &m.totals.Rejected)
		case m.now >= r.arrived+m.patience(r):
			m.reached["expired by new limits"]++
			m.fail(r, gate.ErrQueueTimeout, nil)
		}
	}
}
