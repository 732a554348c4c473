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
	start  time.Time

	mu     sync.Mutex
	clock  time.Duration // read at most once while the lock is held
	wakes  []wakeup
	limits limits
	closed bool
	epoch  uint64
	order  uint64

	entries      list[entry]
	spareEntries []*entry
	live         int           // entries that are not concluded
	idle         chan struct{} // closed when live reaches zero

	permits     permits
	memory      ledger
	room        room
	defaultPool *pool
	pools       []*pool
	poolsByName map[string]*pool
	buckets     buckets
	workloads   workloads
	shedding    shedding
	counters    counters
	cluster     *cluster // nil without a topic
	crews       *crews   // nil unless the gate is a Queue's
}

// New returns a gate.
func New(config Config) (*Gate, error) {
	g, err := newGate(config, runtime.GOMAXPROCS(0), nil)
	if err != nil {
		return nil, err
	}
	g.joinCluster()
	return g, nil
}

func newGate(config Config, cores int, crews *crews) (g *Gate, err error) {
	if config.Policy, err = ParsePolicy(string(cmp.Or(config.Policy, FCFS))); err != nil {
		return nil, fmt.Errorf("gate: %w", err)
	}
	config.TokenPeriod = cmp.Or(config.TokenPeriod, 100*time.Millisecond)
	config.SlowCallback = cmp.Or(config.SlowCallback, time.Second)
	config.Heartbeat = cmp.Or(config.Heartbeat, 100*time.Millisecond)
	switch period := config.TokenPeriod; {
	case period < 0 || period > time.Hour || period%time.Millisecond != 0:
		return nil, fmt.Errorf("gate: TokenPeriod is %v, and must be whole milliseconds, up to an hour", period)
	case config.SlowCallback < 0 || config.Heartbeat < 0:
		return nil, errors.New("gate: SlowCallback and Heartbeat cannot be negative")
	case config.Topic != nil && config.Node == "":
		return nil, errors.New("gate: a Topic needs a Node name")
	}
	g = &Gate{config: config, cores: cores, start: time.Now(), epoch: 1, crews: crews, poolsByName: map[string]*pool{}}
	if config.Topic != nil {
		g.cluster = newCluster(g.start)
	}
	return g, g.SetLimits(config.Limits)
}

// now returns the gate's age, which is never zero.
func (g *Gate) now() time.Duration {
	if g.clock == 0 {
		g.clock = time.Since(g.start) + 1
	}
	return g.clock
}

func (g *Gate) nextInOrder() uint64 {
	g.order++
	return g.order
}

type wakeup struct {
	waiter  waiter
	outcome error
}

func (g *Gate) wakeLater(w waiter, outcome error) { g.wakes = append(g.wakes, wakeup{w, outcome}) }

// unlock ends every critical section. Since it dispatches first, no change of
// state can leave a waiter beside something that it could use.
func (g *Gate) unlock() {
	if g.room.waiting+g.room.resuming > 0 {
		g.dispatch()
	}
	g.clock = 0
	if len(g.wakes) == 0 {
		g.mu.Unlock()
		return
	}
	g.unlockAndWake()
}

func (g *Gate) unlockAndWake() {
	var few [4]wakeup
	wakes := g.wakes
	if len(wakes) <= len(few) {
		wakes = few[:copy(few[:], g.wakes)]
		clear(g.wakes)
		g.wakes = g.wakes[:0]
	} else {
		g.wakes = nil
	}
	g.mu.Unlock()
	for _, w := range wakes {
		w.waiter.wake(w.outcome)
	}
}
