package gate

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A Gate makes requests wait until it is their turn and its limits have room for them. It
// is safe for concurrent use.
//
// It limits only work that asks it. Connections' readers and writers, timers, direct calls
// of a handler, and goroutines that a request starts without [Ticket.FanOut] run beside the
// permits.
type Gate struct {
	config Config
	cores  int
	// hasBudgets is set once budgets have been configured, and never cleared. It is read
	// without the lock.
	hasBudgets atomic.Bool

	mu      sync.Mutex
	clock   clock
	wakeups wakeups
	limits  limits
	closed  bool
	epoch   uint64

	entries  registry
	counters counters
	tallies  tallies

	// Who is next.
	policy     policy
	waitQueue  waitQueue
	resumers   resumers
	guarantees guarantees

	// Whether there is room.
	executor executor // the permits, or in a Queue its workers
	permits  permits
	pools    pools
	memory   ledger
	growth   growth
	budgets  budgets
	shedder  shedder
	cluster  *cluster // nil without a topic
}

// New returns a gate.
func New(config Config) (*Gate, error) {
	g, err := newGate(config, runtime.GOMAXPROCS(0), usePermits)
	if err != nil {
		return nil, err
	}
	g.joinCluster()
	return g, nil
}

func newGate(config Config, cores int, newExecutor func(*Gate) executor) (*Gate, error) {
	config, err := config.resolve()
	if err != nil {
		return nil, err
	}
	g := &Gate{config: config, cores: cores, epoch: 1}
	g.hasBudgets.Store(config.Policy == Workload)
	g.clock = clock{start: time.Now(), locked: g.locked}
	g.policy = newPolicy(&g.config, &g.clock)
	g.executor = newExecutor(g)
	g.waitQueue = waitQueue{clock: &g.clock, policy: g.policy, executor: g.executor, workers: &g.limits.workers}
	g.resumers = resumers{clock: &g.clock, waitQueue: &g.waitQueue}
	g.budgets = budgets{clock: &g.clock, entries: &g.entries, onSpent: g.endWorkload}
	g.shedder = shedder{clock: &g.clock, wakeups: &g.wakeups, stop: g.stop}
	if config.Topic != nil {
		g.cluster = newCluster(config.Node, &g.clock)
	}
	return g, g.SetLimits(config.Limits)
}

// resolve checks c and fills in its defaults, apart from those of its Limits.
func (c Config) resolve() (_ Config, err error) {
	c.Policy, err = ParsePolicy(string(cmp.Or(c.Policy, FCFS)))
	if err != nil {
		return c, fmt.Errorf("gate: %w", err)
	}
	c.TokenPeriod = cmp.Or(c.TokenPeriod, 100*time.Millisecond)
	c.SlowCallback = cmp.Or(c.SlowCallback, time.Second)
	c.Heartbeat = cmp.Or(c.Heartbeat, 100*time.Millisecond)
	switch period := c.TokenPeriod; {
	case period < 0 || period > time.Hour || period%time.Millisecond != 0:
		return c, fmt.Errorf("gate: TokenPeriod is %v, and must be whole milliseconds, up to an hour", period)
	case c.SlowCallback < 0 || c.Heartbeat < 0:
		return c, errors.New("gate: SlowCallback and Heartbeat cannot be negative")
	case c.Topic != nil && c.Node == "":
		return c, errors.New("gate: a Topic needs a Node name")
	}
	return c, nil
}

// locked calls f under the lock.
func (g *Gate) locked(f func()) {
	g.mu.Lock()
	defer g.unlock()
	f()
}

// unlock ends every critical section. It dispatches first, so a change that frees a
// permit, a slot or memory always reaches the waiters.
func (g *Gate) unlock() {
	if g.contended() {
		g.serveGrowth()
		g.dispatch()
	}
	if g.guarantees.enabled {
		g.guarantees.observe(g.clock.now(), g.queued())
	}
	g.clock.forget()
	if len(g.wakeups) == 0 {
		g.mu.Unlock()
		return
	}
	g.wakeups.unlockAndWake(&g.mu)
}

// contended reports whether any request waits for the gate.
func (g *Gate) contended() bool {
	return g.waitQueue.waiting+g.resumers.count+len(g.growth.demands)+len(g.growth.fenced) > 0
}
