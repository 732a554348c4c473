package gate

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFreePermitIsGrantedWithoutQueueing(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		ticket := r.acquire()
		assert.Equal(t, 1, r.Stats().Permits.Inbound)
		ticket.Release()
		assert.Equal(t, PoolCounters{Arrived: 1, Admitted: 1, Completed: 1}, r.pool(DefaultPool).PoolCounters)
	})
}

func TestUncontendedGrantAllocatesNothing(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, r *rig) {
		ctx := t.Context()
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			ticket, _ := r.Acquire(ctx, Request{})
			ticket.Release()
		}))
		assert.EqualValues(t, 101, r.pool(DefaultPool).Completed)
	})
}

func TestPrioritiesAreStrictAndEachIsInOrderOfArrival(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		r.run(Request{})
		for _, n := range []string{"1", "2"} {
			for _, p := range []Priority{Low, Normal, High} {
				r.submit(Request{Priority: p, Label: p.String() + n}).requireWaiting(CausePermits)
			}
		}
		assert.Equal(t, []string{"high1", "high2", "normal1", "normal2", "low1", "low2"}, r.drain())
	})
}

func TestEveryPriorityRunsBesideOthers(t *testing.T) {
	for name, memory := range map[string]int64{"default memory": 0, "no memory limit": -1} {
		t.Run(name, func(t *testing.T) {
			withLimits(t, Limits{Memory: memory}, func(_ *testing.T, r *rig) {
				for _, p := range []Priority{Low, Normal, High, High, Normal, Low} {
					r.run(Request{Priority: p}).charge(mib)
				}
			})
		})
	}
}

func TestArrivalRightAfterAReleaseDoesNotOvertake(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1}, func(_ *testing.T, r *rig) {
		held, waiter := r.acquire(), r.submit(Request{})
		held.Release()
		r.submit(Request{}).requireWaiting(CausePermits)
		waiter.requireRunning()
	})
}

func TestPoolsShareOneBudget(t *testing.T) {
	withLimits(t, Limits{Permits: 2, Pools: map[string]Pool{"a": {}, "b": {}}}, func(t *testing.T, r *rig) {
		a := r.run(Request{Pool: "a"})
		r.run(Request{Pool: "b"})
		third := r.submit(Request{Pool: "b"})
		assert.Equal(t, Reason{Cause: CausePermits, Used: 2, Limit: 2}, third.requireWaiting(CausePermits))
		a.finish()
		third.requireRunning()
	})
}

func TestReleaseDuringAnAdmissionIsNotLost(t *testing.T) {
	for _, method := range []string{"Err", "Value", "Done"} {
		t.Run(method, func(t *testing.T) {
			withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
				held := r.acquire()
				require.NoError(t, requireReturned(t, inBackground(func() error {
					ticket, err := r.Acquire(pausingContext{t.Context(), method, held.Release}, Request{})
					ticket.Release()
					return err
				})))
			})
		})
	}
}

func TestBacklogInOnePoolDoesNotDelayAnother(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 3, Pools: map[string]Pool{"busy": {MaxRunning: new(1)}}}, func(_ *testing.T, r *rig) {
		r.submitMany(50, Request{Pool: "busy", Priority: High})[49].requireWaiting(CausePoolRunning)
		r.run(Request{Priority: High})
		r.run(Request{Priority: Low})
	})
}

func TestWaiterBoundRefusesOnlyTheArrival(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1, MaxWaiters: 3}, func(t *testing.T, r *rig) {
		r.submitMany(4, Request{})
		var refused error
		r.Submit(t.Context(), Request{}, doNothing, func(_ context.Context, err error) { refused = err })
		assert.Equal(t, Reason{Cause: CauseNodeQueue, Used: 3, Limit: 3}, requireRefusal(t, refused, ErrOverloaded, CauseNodeQueue).Reason)
		assert.EqualValues(t, 1, r.Stats().Overloaded)
		assert.Len(t, r.drain(), 3)
	})
}

func TestFullQueueDisplacesTheNewestOfTheLowest(t *testing.T) {
	for cause, limits := range map[Cause]Limits{
		CauseNodeQueue: {Permits: 1, MaxWaiters: 3},
		CausePoolQueue: {Permits: 1, Pools: defaultPoolOf(Pool{MaxQueued: new(3)})},
	} {
		t.Run(string(cause), func(t *testing.T) {
			underEveryPolicy(t, limits, func(t *testing.T, r *rig) {
				r.run(Request{})
				r.submit(Request{Priority: Low, Group: "a", Label: "older low"})
				newest := r.submit(Request{Priority: Low, Group: "b"})
				r.submit(Request{Label: "normal"})

				r.submit(Request{Priority: Low}).requireRefused(ErrOverloaded, cause)
				r.submit(Request{Priority: High, Label: "high"})
				newest.requireRefused(ErrOverloaded, CauseDisplaced)
				assert.EqualValues(t, 1, r.Stats().Displaced)
				assert.Equal(t, []string{"high", "normal", "older low"}, r.drain())
			})
		})
	}
}

func TestDeadContextIsRefusedBesideFreePermits(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := r.Acquire(ctx, Request{})
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, r.submitIn(ctx, Request{}).err, context.Canceled)
		assert.Empty(t, r.started)
		assert.EqualValues(t, 2, r.Stats().Cancelled)
	})
}

func TestCancelledWaitersLeaveAtOnceAndNothingBehind(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		r.run(Request{})
		ctx, cancel := context.WithCancel(t.Context())
		submitted := r.submitIn(ctx, Request{Group: "a"})
		acquired := inBackground(func() error { _, err := r.Acquire(ctx, Request{Group: "b"}); return err })
		cancel()
		require.ErrorIs(t, requireReturned(t, acquired), context.Canceled)
		require.ErrorIs(t, submitted.err, context.Canceled)
		assert.Len(t, r.Requests(), 1)
		assert.Zero(t, r.Stats().Groups)
	})
}

func TestAcquireGivesBackAGrantThatCameTooLate(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		holder := r.run(Request{})
		ctx, cancel := context.WithCancel(t.Context())
		late := inBackground(func() error { _, err := r.Acquire(silentContext{ctx}, Request{}); return err })
		next := r.submit(Request{})
		cancel()
		holder.finish()
		require.ErrorIs(t, requireReturned(t, late), context.Canceled)
		next.requireRunning()
	})
}

func TestCancellingRunningWorkFreesNothingUntilItReturns(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(_ *testing.T, r *rig) {
		holder, waiter := r.run(Request{}), r.submit(Request{})
		holder.cancel()
		waiter.requireWaiting(CausePermits)
		holder.finish()
		waiter.requireRunning()
	})
}

func TestReleasedTicketCannotTouchItsSuccessor(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		first := r.acquire()
		first.Release()
		r.run(Request{}).charge(100)
		before := r.Requests()
		for _, stale := range []Ticket{first, {}} {
			stale.Release()
			stale.Refund(100)
			stale.Stall(func(error) {})
			require.Error(t, stale.Charge(1))
			require.NoError(t, stale.Yield(t.Context(), func() error { return nil }))
			assert.Equal(t, before, r.Requests())
		}
	})
}

func TestDoneHoldsThePermitAndMaySubmitARetry(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		var during []RequestInfo
		retried := make(chan error, 1)
		r.Submit(t.Context(), Request{}, doNothing, func(ctx context.Context, _ error) {
			r.Submit(ctx, Request{}, doNothing, func(_ context.Context, err error) { retried <- err })
			during = r.Requests()
		})
		require.NoError(t, requireReturned(t, retried))
		require.Len(t, during, 2)
		assert.Equal(t, []State{StateRunning, StateWaiting}, []State{during[0].State, during[1].State})
		assert.False(t, during[1].Callback)
	})
}

func TestTaskReleasesHoweverItEnds(t *testing.T) {
	failed := errors.New("failed")
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		outcomeOf := func(run func() error) error {
			outcome := make(chan error, 2)
			r.Submit(t.Context(), Request{}, func(context.Context, Ticket) error { return run() }, func(_ context.Context, err error) {
				outcome <- err
				runtime.Goexit()
			})
			return requireReturned(t, outcome)
		}
		require.ErrorIs(t, outcomeOf(func() error { return failed }), failed)

		var panicked *PanicError
		require.ErrorAs(t, outcomeOf(func() error { panic("secret") }), &panicked)
		assert.Equal(t, "secret", panicked.Value)
		assert.Contains(t, string(panicked.Stack), "permits_test.go")
		assert.NotContains(t, panicked.Error(), "secret")

		require.ErrorAs(t, outcomeOf(func() error { runtime.Goexit(); return nil }), &panicked)
		assert.Nil(t, panicked.Value)
	})
}

func TestDeepBacklogUnwindsOnAFlatStack(t *testing.T) {
	const waiters = 20_000
	limits := Limits{Permits: 1, MaxWaiters: waiters, Pools: defaultPoolOf(Pool{MaxQueued: new(waiters)})}
	for name, wrap := range map[string]func(context.Context) context.Context{
		"cancelled":     func(ctx context.Context) context.Context { return ctx },
		"dead at grant": func(ctx context.Context) context.Context { return silentContext{ctx} },
	} {
		t.Run(name, func(t *testing.T) {
			withLimits(t, limits, func(t *testing.T, r *rig) {
				holder := r.run(Request{})
				var cancels []context.CancelFunc
				var cancelled, deep atomic.Int64
				for range waiters {
					ctx, cancel := context.WithCancel(t.Context())
					cancels = append(cancels, cancel)
					r.Submit(wrap(ctx), Request{}, doNothing, func(_ context.Context, err error) {
						if errors.Is(err, context.Canceled) {
							cancelled.Add(1)
						}
						deep.Add(int64(runtime.Callers(20, make([]uintptr, 1))))
					})
				}
				for i, cancel := range cancels {
					cancel()
					if i%1000 == 0 {
						synctest.Wait() // the race detector allows only so many goroutines
					}
				}
				holder.finish()
				assert.EqualValues(t, waiters, cancelled.Load())
				assert.Zero(t, deep.Load())
				r.run(Request{})
			})
		})
	}
}

func TestSwitchedOffGateGrantsEverything(t *testing.T) {
	limits := Limits{Permits: 1, Memory: 1, Pools: defaultPoolOf(Pool{MaxRunning: new(0)})}
	for _, policy := range Policies() {
		withRig(t, Config{Off: true, Policy: policy, Limits: limits}, func(t *testing.T, r *rig) {
			var tasks sync.WaitGroup
			for p := range Priority(30) {
				tasks.Go(func() {
					ticket, err := r.Acquire(t.Context(), Request{Priority: p%3 - 1, Pool: "unknown", MemoryEstimate: mib, Secondary: true})
					assert.NoError(t, errors.Join(err, ticket.Charge(2*mib)))
					time.Sleep(time.Second)
					ticket.Refund(2 * mib)
					ticket.Release()
				})
			}
			synctest.Wait()
			assert.Equal(t, 30, r.Stats().Permits.Inbound, policy)
			tasks.Wait()
			r.Close()
			r.submit(Request{}).requireRefused(ErrClosed, CauseClosed)
		})
	}
}
