package modeltest

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/internal/timeslice"
	"github.com/tablewire/tablewire/sched/gate"
)

// race runs handlers under limits that keep changing, and checks that they all end and give everything back.
func race(t *testing.T, policy gate.Policy, handle func(context.Context, dice, gate.Ticket)) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	limits := func(d dice) gate.Limits {
		l := d.limits(policy)
		l.Permits, l.TimeSlices, l.Memory, l.MaxWaiters, l.Workers.Count = 1+d.IntN(2), new(true), 16*page, 0, 16
		l.Pools = map[string]gate.Pool{gate.DefaultPool: {QueueTimeout: new(50 * time.Millisecond)}}
		l.Workloads.Window /= 1000
		return l
	}
	g := newGate(t, policy, limits(newDice(seed, producers)))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // ends a deadlock
	defer cancel()
	var ran atomic.Int64
	var group sync.WaitGroup
	for p := range producers {
		group.Go(func() {
			d := newDice(seed, uint64(p))
			for range 6 {
				if d.oneIn(8) {
					assert.NoError(t, g.SetLimits(limits(d)))
				}
				ticket, err := g.Acquire(ctx, gate.Request{Priority: pick(d, priorities...), Group: pick(d, "", "x", "y"), Parts: 3})
				if err == nil {
					ran.Add(1)
					handle(ticket.Context(ctx), d, ticket)
					ticket.Release()
				}
			}
		})
	}
	group.Wait()
	assert.NoError(t, ctx.Err(), "deadlock")
	assert.Positive(t, ran.Load())
	closeAndWait(t, g)
	assertEmpty(t, g)
}

// computeSlice lasts until a check has reached the gate.
func computeSlice(ctx context.Context) error {
	_ = gate.Checkpoint(ctx) // the first only starts the slice
	for began := time.Now(); time.Since(began) < timeslice.Length; {
		runtime.Gosched()
	}
	return gate.Checkpoint(ctx)
}

func TestStressGoroutinesOfOneRequestPauseTogether(t *testing.T) {
	underEveryPolicy(t, func(t *testing.T, policy gate.Policy) {
		race(t, policy, func(ctx context.Context, d dice, ticket gate.Ticket) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			var charged atomic.Int64
			seed := d.Uint64()
			_ = ticket.FanOut(ctx, 3, func(ctx context.Context, part int) error {
				d := newDice(seed, uint64(part))
				for range 4 {
					var err error
					switch n := d.IntN(30); {
					case n == 0:
						cancel()
					case n < 10:
						err = computeSlice(ctx)
					case n < 20:
						err = pick(d, ticket.Yield, ticket.YieldTurn)(ctx, pick(d, nil, func() error { dawdle(3); return nil }))
					default:
						var bytes int64
						bytes, err = ticket.AwaitCharge(ctx, page, 2*page)
						charged.Add(bytes)
					}
					assert.NotEqual(t, kindOf(errOther), kindOf(err), "%v", err)
					if err != nil {
						return err
					}
				}
				return nil
			})
			ticket.Refund(charged.Load())
		})
	})
}

func TestStressLockHeldAcrossChecks(t *testing.T) {
	underEveryPolicy(t, func(t *testing.T, policy gate.Policy) {
		var lock sync.Mutex
		race(t, policy, func(ctx context.Context, d dice, _ gate.Ticket) {
			if d.oneIn(2) {
				lock.Lock()
				defer lock.Unlock()
			}
			for range 3 {
				if computeSlice(ctx) != nil {
					return
				}
			}
		})
	})
}
