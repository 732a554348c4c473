package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tablewire/tablewire/sched/gate"
)

var (
	nanoseconds  = unit{symbol: "ns", lowerIsBetter: true}
	milliseconds = unit{symbol: "ms", lowerIsBetter: true}
)

func gateComparisons() []comparison {
	return []comparison{
		{name: "gate/idle", unit: nanoseconds, target: 0.2, setUp: setUpIdle},
		{name: "gate/deep", unit: nanoseconds, target: 0.25, setUp: setUpDeep},
		{name: "gate/overtake", unit: milliseconds, target: 20, setUp: setUpOvertake},
		{name: "gate/fair", unit: milliseconds, target: 10, setUp: setUpFair},
	}
}

// idleBatch is how many times a job takes a permit, so that reading the clock costs nothing beside it.
const idleBatch = 10_000

func setUpIdle(f *fixture) (ours, rival side, err error) {
	g, err := gate.New(gate.Config{})
	if err != nil {
		return ours, rival, err
	}
	ours = idleSide(f, func() error {
		for range idleBatch {
			ticket, err := g.Acquire(f.ctx, gate.Request{})
			if err != nil {
				return err
			}
			ticket.Release()
		}
		return nil
	})
	permits := semaphore.NewWeighted(int64(g.Stats().Permits.Limit))
	rival = idleSide(f, func() error {
		for range idleBatch {
			if err := permits.Acquire(f.ctx, 1); err != nil {
				return err
			}
			permits.Release(1)
		}
		return nil
	})
	return ours, rival, nil
}

func idleSide(f *fixture, job func() error) side {
	return side{check: job, measure: func() (sample, error) {
		c, err := f.repeat(job)
		return sample{c.seconds * 1e9 / idleBatch, map[string]float64{"allocations": math.Round(100*c.allocations/idleBatch) / 100}}, err
	}}
}

// setUpDeep sets the dearest policy at depth against the cheapest with few
// waiters, so no one policy's ratio is worse than the one reported.
func setUpDeep(f *fixture) (ours, rival side, err error) {
	across := func(waiters, groups int, pick func(a, b float64) float64) side {
		measure := func() (s sample, err error) {
			for i, policy := range gate.Policies() {
				cost, err := grantCost(f, policy, waiters, groups)
				if err != nil {
					return s, fmt.Errorf("%s: %w", policy, err)
				}
				if i == 0 {
					s.figure = cost
				}
				s.figure = pick(s.figure, cost)
			}
			return s, nil
		}
		return side{measure: measure, check: func() error { _, err := measure(); return err }}
	}
	return across(f.sized(10_000), f.sized(1_000), math.Max), across(10, 10, math.Min), nil
}

// grantCost returns the nanoseconds per grant of one permit, where every task
// rejoins its group as it ends. It fails if any is refused.
func grantCost(f *fixture, policy gate.Policy, waiters, groups int) (float64, error) {
	g, err := gate.New(gate.Config{Policy: policy, Limits: gate.Limits{
		Permits: 1, MaxWaiters: waiters, Pools: map[string]gate.Pool{gate.DefaultPool: {MaxQueued: &waiters}},
	}})
	if err != nil {
		return 0, err
	}
	first, err := g.Acquire(f.ctx, gate.Request{Group: "first"})
	if err != nil {
		return 0, err
	}
	var left, refused atomic.Int64
	grants, finished := f.sized(50_000), make(chan struct{})
	left.Store(int64(grants))
	run := func(ctx context.Context, _ gate.Ticket) error {
		if left.Add(-1) == 0 {
			close(finished)
		}
		return ctx.Err()
	}
	for i := range waiters {
		req := gate.Request{Group: strconv.Itoa(i % groups)}
		var done func(context.Context, error)
		done = func(_ context.Context, err error) {
			if err == nil {
				g.Submit(f.ctx, req, run, done)
			} else if !errors.Is(err, gate.ErrClosed) {
				refused.Add(1)
			}
		}
		g.Submit(f.ctx, req, run, done)
	}

	start := time.Now()
	first.Release()
	<-finished
	elapsed := time.Since(start)
	g.Close()
	if err := g.Wait(f.ctx); err != nil {
		return 0, err
	}
	if n := refused.Load(); n > 0 {
		return 0, fmt.Errorf("%d requests were refused", n)
	}
	return float64(elapsed) / float64(grants), nil
}
