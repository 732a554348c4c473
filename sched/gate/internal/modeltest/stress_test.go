package modeltest

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tablewire/tablewire/sched/gate"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func underEveryPolicy(t *testing.T, test func(*testing.T, gate.Policy)) {
	for _, policy := range gate.Policies() {
		t.Run(string(policy), func(t *testing.T) { test(t, policy) })
	}
}

func newGate(t *testing.T, policy gate.Policy, limits gate.Limits) *gate.Gate {
	g, err := gate.New(gate.Config{Policy: policy, Limits: limits, TokenPeriod: time.Millisecond})
	require.NoError(t, err)
	return g
}

func closeAndWait(t *testing.T, g *gate.Gate) {
	g.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	assert.NoError(t, g.Wait(ctx))
}

// useStale makes every call on a ticket that has been released and refunded.
func useStale(t *testing.T, ticket gate.Ticket) {
	ticket.Stall(func(error) {})
	ticket.Unstall()
	ticket.Release()
	ticket.Refund(page)
	ticket.ReportBusyTime(time.Hour)
	_ = ticket.Yield(context.Background(), nil)
	_ = ticket.YieldTurn(context.Background(), nil)
	_, err := ticket.AwaitCharge(context.Background(), 1, page)
	assert.Error(t, err)
	assert.Error(t, ticket.Charge(1))
}

func TestStressKeepsWithinLimits(t *testing.T) {
	underEveryPolicy(t, func(t *testing.T, policy gate.Policy) {
		const permits, reserve, slots = 3, 2, 2
		l := newLoad(t, newGate(t, policy, gate.Limits{
			Permits: permits, CallbackReserve: new(reserve), MaxWaiters: 12, Memory: 32 * page,
			Workers: gate.Workers{Count: 10}, TimeSlices: new(false), // a borrowed permit is outside the limit
			Pools: map[string]gate.Pool{"a": {MaxRunning: new(slots)}, "b": {MaxMemory: new(int64(16 * page)), MaxQueued: new(3)}},
		}))
		l.run(func(dice) {
			stats := l.check()
			assert.LessOrEqual(t, stats.Permits.Inbound, permits)
			assert.LessOrEqual(t, stats.Permits.Inbound+stats.Permits.Callback, permits+reserve)
			assert.LessOrEqual(t, stats.Memory.InUseBytes, int64(32*page))
		})
		// Work that has waited a second to resume may hold the spare permit, which a busy machine can bring about.
		spare := min(1, l.slowResumes.Load())
		assert.LessOrEqual(t, l.inbound.peak(), permits+spare)
		assert.LessOrEqual(t, l.all.peak(), permits+reserve+spare)
		assert.LessOrEqual(t, l.inPoolA.peak(), int64(slots))
	})
}

func TestStressNewLimitsEpochsAndCloseUnderLoad(t *testing.T) {
	underEveryPolicy(t, func(t *testing.T, policy gate.Policy) {
		l := newLoad(t, newGate(t, policy, gate.Limits{}))
		var advancing sync.Mutex // or an epoch that was overtaken is rightly refused
		l.run(func(d dice) {
			limits := d.limits(policy)
			// With no reserve, handlers that wait for their callbacks may rightly stall for good.
			limits.CallbackReserve = new(1 + d.IntN(2))
			limits.Workloads.Window /= 1000
			if d.oneIn(4) {
				limits.Pools["a"] = gate.Pool{MaxRunning: new(1), QueueTimeout: new(100 * time.Microsecond)}
			}
			assert.NoError(t, l.gate.SetLimits(limits))
			if d.oneIn(8) {
				advancing.Lock()
				assert.NoError(t, l.gate.SetEpoch(l.gate.Epoch()+1))
				advancing.Unlock()
			}
			if l.made.Load() > producers*requestsEach*7/8 {
				l.gate.Close()
			}
			l.check()
		})
	})
}

func TestStressSubmitAgainstShutdown(t *testing.T) {
	underEveryPolicy(t, func(t *testing.T, policy gate.Policy) {
		for round := range 10 {
			g := newGate(t, policy, gate.Limits{Permits: 2, Workers: gate.Workers{Unlimited: true}})
			var stopped atomic.Bool
			var outcomes [producers][10]atomic.Int32
			var group sync.WaitGroup
			for p := range producers {
				group.Go(func() {
					for i := range outcomes[p] {
						var returned atomic.Bool
						g.Submit(t.Context(), gate.Request{Priority: priorities[i%3]}, func(context.Context, gate.Ticket) error {
							runtime.Gosched()
							assert.False(t, stopped.Load(), "a task ran after Wait")
							return nil
						}, func(_ context.Context, err error) {
							assert.False(t, returned.Load() && stopped.Load(), "an accepted task was settled after Wait")
							outcomes[p][i].Add(1)
							if err != nil {
								assert.ErrorIs(t, err, gate.ErrClosed)
							}
						})
						returned.Store(true)
						if p < 2 && i == round {
							group.Go(func() { closeAndWait(t, g); stopped.Store(true) })
						}
						runtime.Gosched()
					}
				})
			}
			group.Wait()
			for p := range outcomes {
				for i := range outcomes[p] {
					require.EqualValues(t, 1, outcomes[p][i].Load())
				}
			}
			assertEmpty(t, g)
		}
	})
}

func TestStressReleaseRacingArrival(t *testing.T) {
	underEveryPolicy(t, func(t *testing.T, policy gate.Policy) {
		g := newGate(t, policy, gate.Limits{Permits: 1, Workers: gate.Workers{Unlimited: true}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // ends a lost wake-up
		defer cancel()
		for round := range 120 {
			holder, err := g.Acquire(ctx, gate.Request{})
			require.NoError(t, err)
			var group sync.WaitGroup
			var waiterHasRun atomic.Bool
			hasWaiter := round%2 == 0
			if hasWaiter {
				group.Add(1)
				g.Submit(ctx, gate.Request{}, func(context.Context, gate.Ticket) error {
					waiterHasRun.Store(true)
					return nil
				}, func(context.Context, error) { group.Done() })
			}
			racers := []func(){holder.Release, holder.Release, func() {
				ticket, err := g.Acquire(ctx, gate.Request{Priority: priorities[1+round/2%2]})
				assert.NoError(t, err)
				assert.Equal(t, hasWaiter, waiterHasRun.Load(), "the arrival passed a waiter")
				ticket.Release()
			}}
			for i := range racers {
				group.Go(racers[(i+round)%len(racers)])
			}
			group.Wait()
		}
		closeAndWait(t, g)
		assertEmpty(t, g)
	})
}
