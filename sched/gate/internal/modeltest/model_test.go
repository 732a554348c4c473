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
	state     gate.State
	payer     *request
	callbacks []*request // that it pays for
	seen      observed

	order                   int64         // of its arrival
	arrived, since, accrued time.Duration // since is when it was last metered
	deadline                time.Duration
	queued                  bool  // it was not settled on arrival
	estimate, charged       int64 // charged leaves out its callbacks' bytes
	width, subtasks         int
	accounts                []*account

	slow, stopped      bool
	stalled, sheddable bool
	stalledAt          time.Duration

	slicing
	growing
}

// observed is what the caller of one request has been told.
type observed struct {
	Granted, Yielding bool
	Refusal, Yield    string
	Sheds             int
	Awaited           int64 // what AwaitCharge returned
}

func (r *request) waiting() bool { return r.state == gate.StateWaiting }
func (r *request) begun() bool   { return r.state != over && !r.waiting() }

func (r *request) running() bool  { return r.state == gate.StateRunning }
func (r *request) resuming() bool { return r.state == gate.StateResuming }
func (r *request) live() bool     { return r.state != over }

// busy counts the goroutines that tokens and budgets pay for.
func (r *request) busy() int {
	switch {
	case r.running():
		return 1 + r.subtasks
	case r.pausedByGate():
		return 0
	}
	return r.subtasks
}

// working counts those that shares are of. It leaves out one that only waits for its subtasks.
func (r *request) working() int {
	if r.Callback {
		return 0
	}
	return min(r.busy(), max(1, r.subtasks))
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
	turns    map[lane]int64 // when each was last served, or began to wait
	leads    map[lane]time.Duration
	ticks    int64
	buckets  map[lane]*bucket
	accounts map[string]*account

	victim                *request
	graceEnd, nextAccrual time.Duration

	poolTimers map[string]time.Duration

	watch   watch
	growth  growth
	tenants map[tenant]*virtualTime
	floors  map[gate.Priority]int64
	credits map[gate.Priority]int64
	// outOfTurn is set if the latest choice passed a lane that is still owed its turn.
	outOfTurn bool

	// followUps are the calls that woken goroutines are about to make.
	followUps []func()
	// undetermined says why the gate may rightly go either way from here.
	undetermined string
	changes      int // lets a caller see whether anything happened

	tallies  map[string]*gate.GroupStats
	arrivals map[string]uint64 // by pool
	totals   totals
	reached  map[string]int
}

func newModel(policy gate.Policy, reached map[string]int) *model {
	return &model{
		policy: policy, epoch: 1, reached: reached,
		pools: map[string]gate.Pool{}, poolTimers: map[string]time.Duration{}, fences: map[string]*request{},
		turns: map[lane]int64{}, leads: map[lane]time.Duration{}, buckets: map[lane]*bucket{}, accounts: map[string]*account{},
		growth:  growth{fences: map[string]*request{}, peaks: map[string]peak{}},
		tenants: map[tenant]*virtualTime{}, floors: map[gate.Priority]int64{}, credits: map[gate.Priority]int64{},
		tallies: map[string]*gate.GroupStats{"": {Weight: 1}}, arrivals: map[string]uint64{},
	}
}

func (m *model) tick() int64 {
	m.ticks++
	return m.ticks
}

type totals struct {
	Granted, Overloaded, Displaced, Rejected, Aborted, Cancelled uint64
	OverBudget, Outgrown, Shed, SlowCallbacks, TooLate           uint64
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

func (m *model) any(match func(*request) bool) bool { return slices.ContainsFunc(m.requests, match) }

func (m *model) bytes(r *request) int64 {
	total := r.charged
	for _, callback := range r.callbacks {
		total += callback.charged
	}
	return total
}

func (m *model) remembered(r *request) bool {
	return r.state != over || r.charged > 0 || slices.ContainsFunc(r.callbacks, m.remembered)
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

// share is how far a priority may fill a limit.
func (m *model) share(scope string, priority gate.Priority) int64 {
	switch limit := m.memoryLimit(scope); priority {
	case gate.High:
		return limit
	case gate.Normal:
		return limit * 7 / 8
	default:
		return limit * 3 / 4
	}
}

func (m *model) fits(scope string, priority gate.Priority, own, others int64) bool {
	if others == 0 {
		return own <= m.memoryLimit(scope)
	}
	return own+others <= m.share(scope, priority)
}

func (m *model) held(callback bool) int {
	return m.count(func(r *request) bool { return r.running() && r.permit == shared && r.Callback == callback })
}

func (m *model) holding(kind permit) int {
	return m.count(func(r *request) bool { return r.running() && r.permit == kind })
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

func (m *model) timeout(r *request) time.Duration {
	return valueOr(m.pools[r.Pool].QueueTimeout, time.Minute)
}

func (m *model) patience(r *request) time.Duration {
	timeout := m.timeout(r)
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
