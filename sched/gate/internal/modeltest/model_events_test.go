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
	contended := m.contended()
	m.openTenant(r)
	r.state, r.arrived = gate.StateWaiting, m.now
	if !r.Callback {
		m.touchBucket(r.lane())
	}
	atOnce := !contended && m.permitFree(r.Callback) && (r.Callback || m.judge(r))
	if atOnce {
		m.requests = append(m.requests, r)
		m.admit(r) // with nobody to pass, this is no turn
		return
	}
	m.joinLane(r)
	m.requests = append(m.requests, r)
	m.dispatch()
	switch {
	case !r.waiting():
	case how.blocking && r.payer != nil && how.parent.Callback:
		m.fail(r, gate.ErrWouldDeadlock, nil)
	case m.lateOnArrival(r):
		m.reached["too late on arrival"]++
		m.fail(r, gate.ErrOverloaded, &m.totals.TooLate)
	case !m.mayQueue(r):
		m.fail(r, gate.ErrOverloaded, &m.totals.Overloaded)
	case !r.Callback && m.patience(r) <= 0:
		m.fail(r, gate.ErrQueueTimeout, nil)
	case !r.Callback:
		r.queued = true
		m.poolTimers[r.Pool] = cmp.Or(m.poolTimers[r.Pool], m.now+m.patience(r))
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
	r.order = m.tick()
	if p := how.parent; p != nil && p.begun() {
		r.Callback, r.Priority, r.Pool, r.payer = true, p.Priority, p.Pool, cmp.Or(p.payer, p)
		r.payer.callbacks = append(r.payer.callbacks, r)
		return nil, nil
	}
	r.Pool = cmp.Or(r.Pool, gate.DefaultPool)
	if r.Secondary && m.policy == gate.BinaryWorkload {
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
	if m.hasPool(r.Pool) {
		m.arrivals[r.Pool]++
	}
	if !m.estimate(r) {
		return gate.ErrRejected, &m.totals.Rejected
	}
	m.attachAccounts(r)
	if slices.ContainsFunc(r.accounts, m.spent) {
		return gate.ErrResourceLimit, &m.totals.OverBudget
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
	crowd := func(w *request) int {
		if w.Callback || !m.takesTurns() {
			return 0
		}
		return len(m.members(w.lane(), (*request).waiting))
	}
	victim := slices.MaxFunc(waiters, func(a, b *request) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), crowd(a)-crowd(b), cmp.Compare(a.order, b.order))
	})
	if victim.Priority == r.Priority {
		if r.Callback || crowd(victim) <= crowd(r) {
			return false
		}
		m.reached["displaced from the longest lane"]++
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
	m.interrupt(r, errOther)
	if r.begun() {
		m.rememberPeak(r)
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
	grows := m.bytes(payer)+bytes > m.footprint(payer)
	if grows && !m.withinLimits(payer, bytes) {
		m.totals.Outgrown++
		m.reached["outgrown"]++
		return gate.ErrResourceLimit
	}
	r.charged += bytes
	if grows && payer.begun() {
		m.noteGrowth(payer)
	}
	for _, a := range payer.accounts {
		m.spend(a, gate.Budget{Bytes: bytes})
	}
	return nil
}

func (m *model) refund(r *request, bytes int64) {
	payer := cmp.Or(r.payer, r)
	bytes = min(bytes, r.charged)
	r.charged -= bytes
	payer.outbound = max(0, payer.outbound-bytes)
}

func (m *model) setSubtasks(r *request, wanted int) {
	if busy := r.busy(); r.begun() {
		m.chargeLead(r)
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
	m.setGroups()
	m.setShares()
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
	m.tidy()
	for pool := range m.poolTimers {
		m.expire(pool)
	}
	for pool := range m.pools {
		m.freeIfUnused(pool)
	}
}
