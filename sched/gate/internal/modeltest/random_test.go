package modeltest

import (
	"math/rand/v2"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

// maybe leaves a limit at its default half of the time.
func maybe[T any](d dice, values ...T) *T {
	if d.oneIn(2) {
		return nil
	}
	return new(pick(d, values...))
}

// limits are small, so that a few requests meet every one of them.
func (d dice) limits(policy gate.Policy) gate.Limits {
	l := gate.Limits{
		Permits:         pick(d, 1, 2, 3, 4, 8),
		CallbackReserve: new(d.IntN(3)),
		MaxWaiters:      pick(d, 3, 8, 30, 30),
		Memory:          pick[int64](d, 8, 16, 32, 1000) * page,
		Workers:         gate.Workers{Count: pick(d, 1, 5, 10, 16)},
		TokenRate:       pick(d, 1, 4, 20),
		Pools:           map[string]gate.Pool{gate.DefaultPool: d.pool(), "a": d.pool()},
	}
	switch d.IntN(8) {
	case 0:
	case 1:
		l.Pools["b"] = pick(d, gate.Pool{MaxRunning: new(0)}, gate.Pool{MaxMemory: new(int64(0))})
	default:
		l.Pools["b"] = d.pool()
	}
	if policy == gate.Workload {
		l.Workloads = gate.Workloads{Collect: true, Enforce: !d.oneIn(4), Window: 2 * time.Second, Budgets: map[string]gate.Budget{}}
		for _, name := range []string{gate.DefaultWorkload, gate.SecondaryWorkload, "w"} {
			l.Workloads.Budgets[name] = gate.Budget{
				BusyTime: pick(d, 0, 0, 300*time.Millisecond, 3*time.Second),
				Bytes:    pick[int64](d, 0, 0, 4, 16) * page,
			}
		}
	}
	return l
}

func (d dice) pool() gate.Pool {
	return gate.Pool{
		MaxRunning:       maybe(d, 1, 2, 4),
		MaxMemory:        maybe[int64](d, 8*page, 8*page, 16*page, page/2),
		MaxQueued:        maybe(d, 0, 2, 4, 12),
		QueueTimeout:     maybe(d, 0, 333*time.Millisecond, 2222*time.Millisecond, 7777*time.Millisecond),
		MinRequestMemory: pick[int64](d, 0, 0, 0, 2*page),
		MaxRequestMemory: pick[int64](d, 0, 0, 0, 6*page),
	}
}

func (d dice) request() gate.Request {
	return gate.Request{
		Priority:       pick(d, priorities...),
		Callback:       d.oneIn(12),
		Secondary:      d.oneIn(6),
		Pool:           pick(d, "", "", gate.DefaultPool, "a", "a", "b"),
		Group:          pick(d, "", "x", "y"),
		Workload:       pick(d, "", "w", "unbudgeted"),
		MemoryEstimate: pick[int64](d, 0, 0, 1, 1, 2, 3, 4, 6, 7, 8, 14)*page + pick[int64](d, 0, 0, 0, 1),
		MinMemory:      pick[int64](d, 0, 0, 0, 2*page),
		Parts:          d.IntN(5),
	}
}
