package modeltest

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
)

// A theme leans a sequence towards rules that a mix of everything seldom reaches.
type theme int

const (
	everything theme = iota
	computing        // few permits, and little else in the way
	building         // many permits, and little memory to grow into
)

type dice struct {
	*rand.Rand
	theme   theme
	budgets bool // whether its limits have any
	crowd   bool // whether its clients keep changing their names
}

func newDice(seed, stream uint64) dice {
	themes := []theme{everything, computing, everything, building}
	return dice{rand.New(rand.NewPCG(seed, stream)), themes[seed%4], seed%3 == 0, seed%8 == 5}
}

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
		TimeSlices:      maybe(d, true, true, true, false),
		MaxPaused:       pick(d, 0, 1, 1, 3),
		MinShare:        pick(d, nil, nil, map[gate.Priority]float64{gate.Low: 0.25}, map[gate.Priority]float64{gate.Low: 0.125, gate.Normal: 0.5}),
		Groups:          pick(d, nil, map[string]gate.GroupLimits{"x": {Weight: 7}}, map[string]gate.GroupLimits{"x": {}, "y": {Weight: 3}}),
	}
	switch d.IntN(8) {
	case 0:
	case 1:
		l.Pools["b"] = pick(d, gate.Pool{MaxRunning: new(0)}, gate.Pool{MaxMemory: new(int64(0))})
	default:
		l.Pools["b"] = d.pool()
	}
	switch d.theme {
	case computing:
		l.Permits, l.Memory, l.MaxWaiters = pick(d, 1, 1, 2), 1000*page, 30
		l.Pools[gate.DefaultPool] = gate.Pool{}
	case building:
		l.Permits, l.Memory, l.Workers.Count = 8, pick[int64](d, 16, 32)*page, 16
		l.Pools[gate.DefaultPool] = gate.Pool{QueueTimeout: maybe(d, 333*time.Millisecond, 2222*time.Millisecond)}
	}
	if d.budgets || policy == gate.Workload {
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
	req := gate.Request{
		Priority:       pick(d, priorities...),
		Callback:       d.oneIn(12),
		Secondary:      d.oneIn(6),
		Pool:           pick(d, "", "", gate.DefaultPool, "a", "a", "b"),
		Group:          pick(d, "", "x", "y"),
		Workload:       pick(d, "", "w", "unbudgeted"),
		MemoryEstimate: pick[int64](d, 0, 0, 1, 1, 2, 3, 4, 6, 7, 8, 14)*page + pick[int64](d, 0, 0, 0, 1),
		MinMemory:      pick[int64](d, 0, 0, 0, 2*page),
		Parts:          d.IntN(5),
		Deadline:       d.forecast(),
	}
	if d.theme == building && !d.oneIn(4) {
		req.Pool, req.MemoryEstimate, req.Callback = "", 0, false
	}
	if d.crowd && !d.oneIn(4) {
		req.Priority, req.Group = gate.Normal, "g"+strconv.Itoa(d.IntN(20))
	}
	return req
}

// forecast leaves it to the caller to say when the deadline is.
func (d dice) forecast() gate.Deadline {
	typical := time.Duration(pick(d, 0, 0, 0, 0, 1, 5, 30)) * time.Millisecond
	if d.theme == computing && typical > 0 {
		typical = pick(d, 15*time.Millisecond, 30*time.Millisecond) // so that several are paused with deadlines near
	}
	return gate.Deadline{Typical: typical, Worst: typical * time.Duration(1+d.IntN(2))}
}
