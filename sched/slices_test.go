package sched_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// rowTime is what one step of a handler's computing takes, on the fake clock.
const rowTime = 50 * time.Microsecond

// repeat calls step after each rowTime, for the given time.
func repeat(length time.Duration, step func() error) error {
	for range length / rowTime {
		time.Sleep(rowTime)
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func addRow(rows *datatable.Builder) func() error {
	return func() error {
		rows.Long(1)
		return rows.EndRow()
	}
}

func computing(length time.Duration) work {
	return func(_ context.Context, res *sched.Result) error { return repeat(length, addRow(res.Rows(numbers))) }
}

func sliced(permits int) gate.Limits { return gate.Limits{Permits: permits, TimeSlices: new(true)} }

func (n *node) requireAll(futures ...*sched.Future) {
	n.t.Helper()
	for _, f := range futures {
		_, err := outcome(n.t, f)
		require.NoError(n.t, err)
	}
}

func TestEveryWayToAnswerGivesWayToHigh(t *testing.T) {
	const length = 20 * time.Millisecond
	for name, low := range map[string]work{
		"Rows": computing(length),
		"AppendColumns": func(_ context.Context, res *sched.Result) error {
			return repeat(length, func() error { return res.Rows(numbers).AppendColumns(datatable.Values([]int64{1, 2})) })
		},
		"Parallel": func(_ context.Context, res *sched.Result) error {
			return res.Parallel(numbers, 2, func(_ context.Context, _ int, rows *datatable.Builder) error { return repeat(length, addRow(rows)) })
		},
		"Table": func(_ context.Context, res *sched.Result) error {
			buf, err := datatable.NewBuilder(context.Background(), numbers, datatable.Options{}).Finish()
			defer buf.Release()
			table, decodeErr := datatable.Decode(buf)
			defer table.Release()
			return errors.Join(err, decodeErr, repeat(length, func() error { return res.Table(table) }))
		},
		"Checkpoint": func(ctx context.Context, _ *sched.Result) error {
			return repeat(length, func() error { return sched.Checkpoint(ctx) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryPolicy(t, sliced(1), func(t *testing.T, n *node) {
				whole := n.start(t.Context(), sched.Request{Priority: sched.Low, Parts: 2}, low)
				for range 8 {
					time.Sleep(time.Millisecond + 33*time.Microsecond)
					assert.LessOrEqual(t, n.latency(sched.High), 250*time.Microsecond)
				}
				n.requireAll(whole)
			})
		})
	}
}

func TestTimeSlicesAreOnUnlessPermitsIsSet(t *testing.T) {
	for _, c := range []struct {
		policy gate.Policy
		limits gate.Limits
		on     bool
	}{
		{gate.FCFS, gate.Limits{}, true},
		{gate.FCFS, gate.Limits{TimeSlices: new(false)}, false},
		{gate.FCFS, gate.Limits{Permits: 1}, false},
		{gate.RoundRobin, gate.Limits{Permits: 1}, false},
		{gate.Fair, gate.Limits{Permits: 1}, true},
		{gate.Fair, gate.Limits{Permits: 1, TimeSlices: new(false)}, false},
	} {
		onPolicy(t, c.policy, c.limits, func(t *testing.T, n *node) {
			var low []*sched.Future
			for range n.Gate().Stats().Permits.Limit {
				low = append(low, n.start(t.Context(), sched.Request{Priority: sched.Low}, computing(10*time.Millisecond)))
			}
			time.Sleep(time.Millisecond)
			assert.Equal(t, c.on, n.latency(sched.High) < time.Millisecond, "%+v", c)
			n.requireAll(low...)
		})
	}
}

func TestPausedRequestStopsAllItsGoroutines(t *testing.T) {
	onPolicy(t, gate.FCFS, sliced(1), func(t *testing.T, n *node) {
		var rows atomic.Int64
		low := n.start(t.Context(), sched.Request{Priority: sched.Low, Parts: 2}, func(_ context.Context, res *sched.Result) error {
			return res.Parallel(numbers, 2, func(_ context.Context, _ int, b *datatable.Builder) error {
				return repeat(20*time.Millisecond, func() error { rows.Add(1); return addRow(b)() })
			})
		})
		time.Sleep(time.Millisecond)
		high := n.start(t.Context(), sched.Request{Priority: sched.High}, computing(20*time.Millisecond))
		time.Sleep(time.Millisecond)
		before := rows.Load()
		time.Sleep(15 * time.Millisecond)
		assert.Equal(t, before, rows.Load())
		n.requireAll(high, low)
	})
}

func TestSlicesKeepTheOrderOfFCFS(t *testing.T) {
	onPolicy(t, gate.FCFS, sliced(1), func(t *testing.T, n *node) {
		var running atomic.Int64
		var low []*sched.Future
		for range 4 {
			low = append(low, n.start(t.Context(), sched.Request{Priority: sched.Low}, func(ctx context.Context, res *sched.Result) error {
				assert.EqualValues(t, 1, running.Add(1))
				defer running.Add(-1)
				return computing(5*time.Millisecond)(ctx, res)
			}))
		}
		for range 15 {
			time.Sleep(time.Millisecond)
			n.latency(sched.High)
		}
		n.requireAll(low...)
	})
}

func TestCancellingAPausedRequestEndsIt(t *testing.T) {
	onEveryPolicy(t, sliced(1), func(t *testing.T, n *node) {
		gone := errors.New("the client left")
		ctx, cancel := context.WithCancelCause(t.Context())
		low := n.start(ctx, sched.Request{Priority: sched.Low}, computing(time.Hour))
		high := n.start(t.Context(), sched.Request{Priority: sched.High}, computing(50*time.Millisecond))
		time.Sleep(10 * time.Millisecond)
		cancel(gone)
		began := time.Now()
		_, err := outcome(t, low)
		require.ErrorIs(t, err, gone)
		assert.Zero(t, time.Since(began))
		n.requireAll(high)
	})
}

// A channel stands for the lock, since the fake clock does not move while a goroutine waits for a mutex.
func holding(lock chan struct{}, then work) work {
	return func(ctx context.Context, res *sched.Result) error {
		lock <- struct{}{}
		defer func() { <-lock }()
		return then(ctx, res)
	}
}

func TestOvertakerThatNeedsThePausedHandlersLockLosesMilliseconds(t *testing.T) {
	onEveryPolicy(t, sliced(1), func(t *testing.T, n *node) {
		lock := make(chan struct{}, 1)
		low := n.start(t.Context(), sched.Request{Priority: sched.Low}, holding(lock, computing(10*time.Millisecond)))
		time.Sleep(time.Millisecond)
		began := time.Now()
		n.requireAll(n.start(t.Context(), sched.Request{Priority: sched.High}, holding(lock, writing(10))))
		assert.Less(t, time.Since(began), 20*time.Millisecond)
		n.requireAll(low)
	})
}

func TestLockHolderIsRescuedFromAmongManyPaused(t *testing.T) {
	for holder := range 20 {
		onPolicy(t, gate.Fair, sliced(1), func(t *testing.T, n *node) {
			lock, wanted := make(chan struct{}, 1), make(chan struct{})
			ctx, cancel := context.WithCancel(t.Context())
			var low []*sched.Future
			for i := range 20 {
				job := computing(time.Hour)
				if i == holder {
					job = holding(lock, func(ctx context.Context, res *sched.Result) error {
						for ctx.Err() == nil {
							select {
							case <-wanted:
								return nil
							default:
								_ = computing(rowTime)(ctx, res)
							}
						}
						return ctx.Err()
					})
				}
				low = append(low, n.start(ctx, sched.Request{Priority: sched.Low}, job))
			}
			time.Sleep(100 * time.Millisecond)
			began := time.Now()
			n.requireAll(n.start(t.Context(), sched.Request{Priority: sched.High}, func(ctx context.Context, res *sched.Result) error {
				close(wanted)
				return holding(lock, writing(10))(ctx, res)
			}))
			assert.Less(t, time.Since(began), 100*time.Millisecond)
			cancel()
			for _, f := range low {
				_, _ = outcome(t, f)
			}
		})
	}
}

func TestHandlersThatAllShareALockFinish(t *testing.T) {
	onEveryPolicy(t, sliced(2), func(t *testing.T, n *node) {
		lock := make(chan struct{}, 1)
		began := time.Now()
		var futures []*sched.Future
		for i := range 30 {
			futures = append(futures, n.start(t.Context(), sched.Request{Priority: sched.Low + sched.Priority(i/10)}, holding(lock, computing(5*time.Millisecond))))
			time.Sleep(time.Millisecond)
		}
		n.requireAll(futures...)
		assert.Less(t, time.Since(began), 500*time.Millisecond)
	})
}

func TestPausedHandlersAreBounded(t *testing.T) {
	for groups, want := range map[int]int{1: 4 + 1, 40: 8 + 1} {
		limits := sliced(1)
		limits.MaxPaused = 8
		onPolicy(t, gate.Fair, limits, func(t *testing.T, n *node) {
			var begun, most atomic.Int64
			var futures []*sched.Future
			for i := range 40 {
				futures = append(futures, n.startIn(t.Context(), string(rune('A'+i%groups)), sched.Request{}, func(ctx context.Context, res *sched.Result) error {
					most.Store(max(most.Load(), begun.Add(1)))
					defer begun.Add(-1)
					return computing(60*time.Millisecond)(ctx, res)
				}))
			}
			n.requireAll(futures...)
			assert.EqualValues(t, want, most.Load(), "%d groups: the paused, and the one that runs", groups)
		})
	}
}

func TestCheckpointOutsideARequestOnlyReportsTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, sched.Checkpoint(ctx))
	cancel()
	require.ErrorIs(t, sched.Checkpoint(ctx), context.Canceled)
}

func TestBuilderInsideAYieldTakesNoPermit(t *testing.T) {
	onEveryPolicy(t, sliced(1), func(t *testing.T, n *node) {
		waiting := n.start(t.Context(), sched.Request{}, func(ctx context.Context, res *sched.Result) error {
			return res.Yield(func() error { return computing(10*time.Millisecond)(ctx, res) })
		})
		time.Sleep(5 * time.Millisecond)
		synctest.Wait()
		assert.Zero(t, n.Gate().Stats().Permits.Inbound)
		n.requireAll(waiting)
	})
}

func TestLockTakenForEachRowCostsLittleThroughput(t *testing.T) {
	const length = 300 * time.Millisecond
	for _, policy := range []gate.Policy{gate.FCFS, gate.Fair} {
		onPolicy(t, policy, sliced(1), func(t *testing.T, n *node) {
			lock := make(chan struct{}, 1)
			locking := func(length time.Duration) work {
				return func(ctx context.Context, res *sched.Result) error {
					for range length / rowTime {
						if err := holding(lock, computing(rowTime))(ctx, res); err != nil {
							return err
						}
					}
					return nil
				}
			}
			began := time.Now()
			var low []*sched.Future
			for range 3 {
				low = append(low, n.start(t.Context(), sched.Request{Priority: sched.Low}, locking(length)))
			}
			var waited time.Duration
			for range 100 {
				time.Sleep(5 * time.Millisecond)
				asked := time.Now()
				n.requireAll(n.start(t.Context(), sched.Request{Priority: sched.High}, locking(10*rowTime)))
				waited += time.Since(asked)
				assert.True(t, n.takesTurns() || n.Gate().Stats().Permits.Lent <= 1, "under fcfs no more begin")
			}
			n.requireAll(low...)
			assert.Less(t, waited/100, 4*time.Millisecond)
			assert.Less(t, time.Since(began), 3*length*5/4)
		})
	}
}
