package conformance

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

// hardships is a set of the ways in which limits can fail a request.
type hardships uint8

const (
	scarceMemory hardships = 1 << iota
	shortQueue
	hastyQueue
	noSidePool
)

const sidePool = "side"

// A climate keeps changing a gate's limits. It remembers each season, so that
// a refusal is excused only if limits that cause it held during that request.
type climate struct {
	gate *gate.Gate

	mu      sync.Mutex
	seasons []hardships
	settled bool
}

func newClimate(g *gate.Gate) *climate { return &climate{gate: g, seasons: []hardships{0}} }

// ampleLimits fail no request of a soak.
func ampleLimits() gate.Limits {
	limits := gate.Limits{
		Permits: 16,
		Memory:  1 << 30,
		Workers: gate.Workers{Unlimited: true},
		Pools:   map[string]gate.Pool{sidePool: {}},
	}
	for _, tr := range transports {
		limits.Pools[stallPoolPrefix+tr.name] = stallPool
	}
	return limits
}

// change begins a random season, and returns when that is over.
func (c *climate) change(random *rand.Rand) error {
	limits := ampleLimits()
	limits.Permits = oneOf(random, 1, 2, 4, 8, 16)
	season := oneOf(random, 0, 0, 0, 0, 0, scarceMemory, scarceMemory, shortQueue, hastyQueue, noSidePool)
	switch season {
	case scarceMemory:
		if bytes := (5 + random.Int64N(12)) << 20; random.IntN(2) == 0 {
			limits.Memory = bytes
		} else {
			limits.Pools[sidePool] = gate.Pool{MaxMemory: &bytes, MaxRequestMemory: oneOf[int64](random, 1<<20, 4<<20)}
		}
	case shortQueue:
		limits.Permits, limits.MaxWaiters = 1, 1+random.IntN(3)
	case hastyQueue:
		limits.Permits = 1
		limits.Pools[sidePool] = gate.Pool{MaxRunning: new(1), QueueTimeout: new(upTo(random, 3*time.Millisecond))}
	case noSidePool:
		delete(limits.Pools, sidePool)
		if random.IntN(2) == 0 {
			limits.Pools[sidePool] = gate.Pool{MaxRunning: new(0)}
		}
	}
	defer time.Sleep(upTo(random, 400*time.Millisecond))

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.settled {
		return nil
	}
	c.seasons = append(c.seasons, season)
	return c.gate.SetLimits(limits)
}

// settle makes the limits ample for good.
func (c *climate) settle() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled = true
	return c.gate.SetLimits(ampleLimits())
}

func (c *climate) now() (season int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.seasons) - 1
}

func (c *climate) since(season int) (all hardships) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.seasons[season:] {
		all |= h
	}
	return all
}
