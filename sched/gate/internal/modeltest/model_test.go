package modeltest

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

const (
	page         = 16 << 10
	unlimited    = 1 << 50
	node         = "" // the scope of the node's memory limit; any other scope is a pool
	tokenPeriod  = 100 * time.Millisecond
	slowCallback = 777 * time.Millisecond
)

// over is the state of a request that was refused, failed or released.
const over gate.State = "over"

// A request is all that the model knows of one.
type request struct {
	gate.Request
	state gate.State
	payer *request
	seen  observed

	arrived, since, accrued time.Duration // since is when it last changed state
	estimate, charged       int64         // charged leaves out its callbacks' bytes
	width, subtasks         int
	account                 *account

	spare, overdue, slow, stopped bool
	stalled, sheddable            bool
	stalledAt                     time.Duration
}

// observed is what the caller of one request has been told.
type observed struct {
	Granted, Yielding bool
	Refusal, Yield    string
	Sheds             int
}

func (r *request) waiting() bool { return r.state == gate.StateWaiting }
func (r *request) begun() bool   { return r.state != over && !r.waiting() }

func (r *request) busy() int {
	if r.state == gate.StateRunning {
		return 1 + r.subtasks
	}
	return r.subtasks
}

type lane struct {
	priority    gate.Priority
	pool, group string
}

func (r *request) lane() lane { return lane{r.Priority, r.Pool, r.Group} }

type model struct {
	policy gate.Policy
	limits gate.Limits
	pools  map[string]gate.Pool // a removed pool's last limits still bind its running requests
	now    time.Duration
	epoch  uint64
	closed bool

	requests []*request // in order of arrival, until they hold nothing
	fences   map[string]*request
	rota     []lane
	buckets  map[lane]*bucket
	accounts map[string]*account

	victim                *request
	graceEnd, nextAccrual time.Duration

	totals  totals
	reached map[string]int
}

type totals struct {
	Granted, Overloaded, Displaced, Rejected, Aborted, Cancelled uint64
	OverBudget, Outgrown, Shed, SlowCallbacks                    uint64
}

func (m *model) where(match func(*request) bool) (found []*request) {
	for _, r := range m.requests {
		if match(r) {
			found = append(found, r)
		}
	}
	return found
}

func (m *model) count(match func(*request) bool) (n int) {
	for _, r := range m.requests {
		if match(r) {
			n++
		}
	}
	return n
}

func (m *model) bytes(r *request) int64 {
	total := r.charged
	for _, other := range m.requests {
		if other.payer == r {
			total += other.charged
		}
	}
	return total
}

func (m *model) remembered(r *request) bool {
	return r.state != over || r.charged > 0 ||
		slices.ContainsFunc(m.requests, func(c *request) bool { return c.payer == r && m.remembered(c) })
}

func (m *model) memory(scope string) (s gate.MemoryStats) {
	for _, r := range m.requests {
		if r.waiting() || r.payer != nil || scope != node && r.Pool != scope {
			continue
		}
		bytes := m.bytes(r)
		s.EstimatedBytes += r.estimate
		s.ActualBytes += bytes
		s.InUseBytes += max(r.estimate, bytes)
		if r.stalled {
			s.StalledBytes += max(r.estimate, bytes)
		}
	}
	return s
}

func (m *model) memoryLimit(scope string) int64 {
	if scope == node {
		return m.limits.Memory
	}
	return valueOr(m.pools[scope].MaxMemory, unlimited)
}

func (m *model) fits(scope string, priority gate.Priority, own, others int64) bool {
	limit := m.memoryLimit(scope)
	switch {
	case others == 0 || priority == gate.High:
		return own+others <= limit
	case priority == gate.Normal:
		return own+others <= limit*7/8
	default:
		return own+others <= limit*3/4
	}
}

func (m *model) held(callback bool) int {
	return m.count(func(r *request) bool { return r.state == gate.StateRunning && !r.spare && r.Callback == callback })
}

func (m *model) spares() int {
	return m.count(func(r *request) bool { return r.state == gate.StateRunning && r.spare })
}

func (m *model) permitFree(callback bool) bool {
	inbound, callbacks, reserve := m.held(false), m.held(true), *m.limits.CallbackReserve
	withinBudget := inbound+callbacks < m.limits.Permits+reserve
	if callback {
		return withinBudget || callbacks < reserve
	}
	return withinBudget && inbound < m.limits.Permits
}

func (m *model) secondary(pool string) bool {
	return m.policy == gate.BinaryWorkload && pool == gate.SecondaryPool
}

func (m *model) hasPool(pool string) bool {
	_, named := m.limits.Pools[pool]
	return named || m.secondary(pool)
}

func (m *model) maxRunning(pool string) int {
	if m.secondary(pool) {
		return max(1, min(5, m.limits.Permits-1))
	}
	return valueOr(m.pools[pool].MaxRunning, 1<<30)
}

func (m *model) slotsTaken(pool string) int {
	return m.count(func(r *request) bool { return r.begun() && !r.Callback && r.Pool == pool })
}

func (m *model) waitersOf(pool string) []*request {
	return m.where(func(r *request) bool { return r.waiting() && !r.Callback && r.Pool == pool })
}

func (m *model) members(l lane, match func(*request) bool) []*request {
	return m.where(func(r *request) bool { return !r.Callback && r.lane() == l && match(r) })
}

// limited reports whether the worker limits apply to r.
func (m *model) limited(r *request) bool {
	return !r.Callback && (m.policy == gate.BoundedFCFS || m.policy == gate.TokenBucket || m.secondary(r.Pool))
}

func (m *model) workerLimits() (soft, hard, perRequest int) {
	w := m.limits.Workers.Count
	soft = min(w, max(1, w*30/100))
	hard = min(w, max(soft, w*45/100))
	return soft, hard, min(hard, runtime.GOMAXPROCS(0), max(1, w*20/100))
}

func (m *model) reserved(l lane) (total int) {
	for _, r := range m.members(l, (*request).begun) {
		total += r.width
	}
	return total
}

func (m *model) atHardLimit(r *request) bool {
	_, hard, _ := m.workerLimits()
	return m.limited(r) && m.reserved(r.lane()) >= hard
}

func (m *model) patience(r *request) time.Duration {
	timeout := valueOr(m.pools[r.Pool].QueueTimeout, time.Minute)
	switch {
	case m.secondary(r.Pool):
		return min(timeout, 40*time.Second)
	case m.limited(r):
		return min(timeout, 30*time.Second)
	}
	return timeout
}

// estimate sets r's reservation, and reports whether it could ever run.
func (m *model) estimate(r *request) bool {
	pool, most := m.pools[r.Pool], min(m.memoryLimit(r.Pool), m.memoryLimit(node))
	r.estimate = max(r.MemoryEstimate, min(max(r.MinMemory, page), most), pool.MinRequestMemory)
	r.estimate = min(r.estimate, cmp.Or(pool.MaxRequestMemory, unlimited))
	return m.hasPool(r.Pool) && m.maxRunning(r.Pool) > 0 && most > 0 && r.estimate <= most
}

func valueOr[T any](value *T, standard T) T {
	if value == nil {
		return standard
	}
	return *value
}
