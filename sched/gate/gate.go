package gate

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// A Gate is a waiting room. It is safe for concurrent use.
type Gate struct {
	config Config
	cores  int

	mu      sync.Mutex
	clock   clock
	wakeups wakeups
	limits  limits
	closed  bool
	epoch   uint64

	entries  registry
	counters counters

	// Who is next.
	policy   policy
	room     room
	resumers resumers

	// Whether there is room.
	executor executor // the permits, or in a Queue its workers
	permits  permits
	pools    pools
	memory   ledger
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
	g.clock = clock{start: time.Now(), locked: g.locked}
	g.policy = newPolicy(&g.config, &g.clock)
	g.executor = newExecutor(g)
	g.room = room{clock: &g.clock, policy: g.policy, executor: g.executor, workers: &g.limits.workers}
	g.budgets = budgets{clock: &g.clock, entries: &g.entries, onSpent: g.endWorkload}
	g.shedder = shedder{clock: &g.clock, wakeups: &g.wakeups, stop: g.stop}
	if config.Topic != nil {
		g.cluster = newCluster(config.Node, &g.clock)
	}
	return g, g.SetLimits(config.Limits)
}

// resolve checks c and fills in its defaults, apart from those of its Limits.
func (c Config) resolve() (_ Config, err error) {
	if c.Policy, err = ParsePolicy(string(cmp.Or(c.Policy, FCFS))); err != nil {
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

// SetLimits replaces all the limits, or on an error none. Running requests keep
// what they hold. Waiters are judged again, and those that can no longer ever
// run fail with [ErrRejected].
func (g *Gate) SetLimits(next Limits) error {
	resolved, err := next.resolve(&g.config, g.policy, g.cores)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.unlock()
	g.applyLimits(resolved)
	return nil
}

func (g *Gate) applyLimits(next limits) {
	g.budgets.accrueAll() // under the old budgets

	g.limits = next
	g.permits.limit, g.permits.reserve = next.permits, next.reserve
	g.memory.limit = next.memory
	g.policy.configure(&g.limits, g.pools.lanes())
	g.pools.configure(next.pools, g.policy)
	for _, p := range g.pools.all {
		p.constraints = g.constraintsOf(p)
	}
	g.budgets.configure(next.workloads)

	for e := range g.entries.waiters() {
		g.rejudge(e)
	}
	for _, p := range g.pools.all {
		g.expireOverdue(p)
	}
	for l := range g.pools.lanes() {
		g.room.refile(l)
	}
	g.cluster.divide(g.pools.all)
}

// locked calls f under the lock.
func (g *Gate) locked(f func()) {
	g.mu.Lock()
	defer g.unlock()
	f()
}

// unlock ends every critical section. Since it dispatches first, no change of
// state can leave a waiter beside something that it could use.
func (g *Gate) unlock() {
	if g.contended() {
		g.dispatch()
	}
	g.clock.forget()
	if len(g.wakeups) == 0 {
		g.mu.Unlock()
		return
	}
	g.wakeups.unlockAndWake(&g.mu)
}

// contended reports whether any request waits for the gate.
func (g *Gate) contended() bool { return g.room.waiting+g.resumers.count > 0 }
